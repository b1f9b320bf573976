# A buffer keeps room for half as many pods again. The service grows into that room without waiting for a node,
# and the pool's limit then stops the buffer from being refilled.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: capacity-buffer}
spec:
  description: A capacity buffer that absorbs a spike, and cannot be refilled.
  karpenter: {featureGates: {CapacityBuffer: true}}
  timeline:
    - {at: 10m, scale: {target: deployment/shop, replicas: 12}}
  expect:
    verdict: converged
    findings: [missing-capacity]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: 16}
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
  replicas: 8
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: spare}
spec:
  scalableRef: {apiGroup: apps, kind: Deployment, name: shop}
  percentage: 50
