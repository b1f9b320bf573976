# One zone runs out of capacity just before a service grows. It stays a domain of the spread, so the healthy zones may
# hold only one pod more than it does.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: zone-outage}
spec:
  description: An outage in one zone stops a service from growing in the others.
  timeline:
    - {at: 10m, outage: {zone: us-east-1b}}
    - {at: 15m, scale: {target: deployment/shop, replicas: 12}}
  expect:
    verdict: stuck
    pods.pending: 7
    findings: [phantom-domain]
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
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: shop}}
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 3, memory: 1Gi}}
