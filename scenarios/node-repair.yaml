# One node's kernel fails, and Karpenter replaces it after 30 minutes. Later two of the five fail together, which is
# more than the 20% that node repair allows, so neither is repaired.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: node-repair}
spec:
  description: Node repair replaces one unhealthy node, and then holds off when two fail at once.
  karpenter: {featureGates: {NodeRepair: true}}
  timeline:
    - {at: 10m, unhealthy: {condition: KernelReady}}
    - {at: 1h, unhealthy: {condition: NetworkingReady, count: 2}}
  expect: {verdict: converged, findings: [blocked-repair], disruptions.unhealthy: 1}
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.large]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 5
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: main
          image: example.com/api:1
          resources: {requests: {cpu: 1500m, memory: 2Gi}}
