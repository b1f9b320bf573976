# A hard spread should keep half of the pods off spot. But kube-scheduler counts only the values that it sees on nodes,
# and the one node is a spot node with room for all, so Karpenter is never asked. minDomains: 2 cures it.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: unseen-domains}
spec:
  description: A hard spread that holds on paper while every pod sits on spot.
  timeline:
    - {at: 5m, scale: {target: deployment/shop, replicas: 6}}
  expect:
    verdict: converged
    nodes.running: 1
    findings: [skewed-spread]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i, r6i]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  replicas: 1
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
        - name: main
          image: example.com/cache:1
          resources: {requests: {cpu: 2500m, memory: 1Gi}}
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
      topologySpreadConstraints:
        - topologyKey: karpenter.sh/capacity-type
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: shop}}
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 100m, memory: 128Mi}}
