# A node expires and starts to drain, but the PDB of its only database pod never allows an eviction, and the pool has
# no terminationGracePeriod. The node keeps the pool's one slot of budget, so the later drift of the other nodes never
# starts either.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: endless-drain}
spec:
  description: One drain that never ends, and the drift that waits behind it.
  duration: 100m
  timeline:
    - {at: 50m, scale: {target: deployment/shop, replicas: 2}}
    - {at: 70m, drift: {nodePool: general}}
  expect:
    verdict: stuck
    findings: [blocked-drain, blocked-drift]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: 1h
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i, r6i]}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m, budgets: [{nodes: "1"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: main
          image: example.com/db:1
          resources: {requests: {cpu: 1500m, memory: 1Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: db}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: shop}}
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 3, memory: 1Gi}}
