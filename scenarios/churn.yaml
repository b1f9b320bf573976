# A neighbour comes and goes every half hour. With a short consolidateAfter, each swing lets Karpenter save a few cents
# by moving the same long-lived pods again.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: churn}
spec:
  description: A service that is evicted every half hour to save cents.
  timeline:
    - {at: 15m, every: 30m, until: 4h, scale: {target: deployment/reports, replicas: 1}}
    - {at: 30m, every: 30m, until: 4h, scale: {target: deployment/reports, replicas: 0}}
  expect:
    verdict: converged
    findings: [churn]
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
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 300m, memory: 512Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports}
spec:
  replicas: 0
  selector: {matchLabels: {app: reports}}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
        - name: main
          image: example.com/reports:1
          resources: {requests: {cpu: 2500m, memory: 1Gi}}
