# A team adds a PDB over all of its pods, beside the one that the service has. Each alone would allow an eviction, but
# the eviction API refuses a pod that is under two.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: overlapping-pdbs}
spec:
  description: A drift that never starts, because two PDBs select the same pods.
  timeline:
    - {at: 10m, drift: {nodePool: general}}
  expect:
    verdict: stuck
    nodes.drifted: 3
    pods.evicted: 0
    findings: [blocked-drift]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i, r6i]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop, team: retail}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: shop}}
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: shop}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: retail}
spec:
  maxUnavailable: 25%
  selector: {matchLabels: {team: retail}}
