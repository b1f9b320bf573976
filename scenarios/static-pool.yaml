# A static pool is scaled up to its limits.nodes, which leaves no room for a replacement when a new AMI comes out.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: static-pool}
spec:
  description: A static NodePool at its node limit, whose drifted nodes are never replaced.
  karpenter: {featureGates: {StaticCapacity: true}}
  timeline:
    - {at: 10m, scale: {target: nodepool/fixed, replicas: 4}}
    - {at: 20m, drift: {}}
  expect:
    verdict: stuck
    nodes.drifted: 4
    findings: [blocked-drift]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: fixed}
spec:
  replicas: 2
  limits: {nodes: 4}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 4
  selector: {matchLabels: {app: gateway}}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      containers:
        - name: main
          image: example.com/gateway:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
