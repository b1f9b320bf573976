# Pods that a quota refuses never exist, so none is pending and Karpenter sees nothing to do.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: full-quota}
spec:
  description: A Deployment that grows beyond its namespace's ResourceQuota.
  timeline:
    - {at: 10m, scale: {target: deployment/shop, replicas: 20}}
  expect:
    verdict: converged
    pods.running: 16
    findings: [pods-refused]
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [c6i.xlarge, c6i.2xlarge]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 10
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
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec:
  hard: {requests.cpu: 16}
