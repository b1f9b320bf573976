# Karpenter has no interruption queue, which is its Helm chart's default, so it never hears the two-minute warning.
# The node is not drained, and its pods are lost with the instance. Compare with
# --set karpenter.interruptionQueue=true.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: no-interruption-queue}
spec:
  description: A spot node is reclaimed, and Karpenter has no queue to hear of it.
  karpenter: {interruptionQueue: false}
  timeline:
    - {at: 15m, interrupt: {kind: spot, count: 1}}
  expect: {verdict: converged, findings: [no-interruption-queue], pods.evicted: 0, pods.lost: ">= 1"}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: spot}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 4
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: main
          image: example.com/checkout:1
          resources: {requests: {cpu: 1500m, memory: 2Gi}}
