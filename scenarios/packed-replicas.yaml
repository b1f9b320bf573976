# Karpenter packs all three replicas onto one node, and nothing makes a drain wait for their replacements, as there is
# no PDB.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: packed-replicas}
spec:
  description: A routine drift that takes a whole service down.
  timeline:
    - {at: 10m, drift: {nodePool: general}}
  expect:
    verdict: converged
    workloads.deployment/default/shop.lowestReady: 0
    findings: [workload-down]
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
      labels: {app: shop}
      annotations: {karpsim/start-time: 90s}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 500m, memory: 1Gi}}
