# The node class has only an amd64 image, and the pool also allows arm64. Consolidation plans a cheaper arm64 node,
# which can never launch. Until its NodeClaim times out, Karpenter launches nothing else.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: missing-image}
spec:
  description: A cheaper replacement that no image suits.
  duration: 15m
  expect:
    findings: [failing-launch]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiFamily: AL2023
  amiSelectorTerms: [{id: ami-00000000000000001}]
status:
  amis:
    - id: ami-00000000000000001
      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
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
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i, m6g]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
