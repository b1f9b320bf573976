# The pool lists a zone in which the cluster has no subnet. Karpenter takes the domains of a spread from what pools
# list, so that zone holds the minimum at 0.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: phantom-zone}
spec:
  description: A zone spread that waits for a zone where nothing can launch.
  cloud: {zones: [us-east-1a, us-east-1b]}
  expect:
    verdict: stuck
    pods.pending: 3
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
        - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a, us-east-1b, us-east-1c]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 5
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
