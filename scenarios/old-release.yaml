# Karpenter reads a pod's own `resources` only from 1.8. Try --set karpenter.version=1.8, or `karpsim mend old-release`.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: old-release}
spec:
  description: Karpenter 1.7 overlooks pod-level requests, and launches a node that is too small.
  karpenter: {version: "1.7"}
  expect:
    verdict: stuck
    findings: [unschedulable-pod, not-in-release]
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
      resources: {requests: {cpu: 3, memory: 2Gi}}
      containers:
        - {name: main, image: example.com/shop:1}
