# The only budget forbids disruption in office hours. Outside its window there is no budget at all, not the default of
# 10%, so a drift at night takes nodes as fast as it can.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: budget-gap}
spec:
  description: A budget with a schedule, and no limit outside it.
  timeline:
    - {at: 10m, drift: {nodePool: general}}
  expect:
    verdict: converged
    nodes.peakDisrupting: ">= 2"
    findings: [budget-gap]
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
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 1m
    budgets:
      - {nodes: "0", schedule: 0 8 * * mon-fri, duration: 10h}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 8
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
          resources: {requests: {cpu: 1, memory: 1Gi}}
