# A savings plan covers the m5 family, and a NodeOverlay tells Karpenter so: it moves the service to m5, although m6a
# has the lower list price. A second overlay at the same weight touches the same prices, so Karpenter ignores it.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: node-overlay}
spec:
  description: A NodeOverlay that moves a service to another family, and one that is ignored.
  karpenter: {featureGates: {NodeOverlay: true}}
  timeline:
    - at: 10m
      apply:
        - apiVersion: karpenter.sh/v1alpha1
          kind: NodeOverlay
          metadata: {name: savings-plan}
          spec:
            requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [m5]}]
            priceAdjustment: "-30%"
  expect:
    verdict: converged
    findings: [ignored-overlay]
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: licence}
spec:
  requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
  priceAdjustment: "+0.01"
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.xlarge, m6a.xlarge]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
