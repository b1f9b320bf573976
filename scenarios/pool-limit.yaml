# A service grows beyond what the limits of its pool allow.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: pool-limit}
spec:
  description: Pods that wait behind a NodePool's CPU limit.
  timeline:
    - {at: 10m, scale: {target: deployment/shop, replicas: 20}}
  expect:
    verdict: stuck
    nodes.cpu: "<= 32"
    findings: [unschedulable-pod]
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
  limits: {cpu: 32}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 3, memory: 1Gi}}
