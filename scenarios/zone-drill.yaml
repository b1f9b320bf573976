# A zone is lost for an hour. Its pods are replaced after five minutes, but the hard spread lets them go nowhere else, so
# the service runs at two thirds until the zone is back.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: zone-drill}
spec:
  description: A hard spread keeps a service short for as long as a zone is lost.
  timeline:
    - {at: 20m, outage: {zone: us-east-1a, for: 1h, kill: true}}
  duration: 2h
  expect:
    verdict: converged
    workloads.deployment/default/shop.lowestReady: 4
    findings: [workload-short]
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
  replicas: 6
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
