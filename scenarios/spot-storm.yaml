# Half of the spot nodes get their two-minute notice together. Replacements launch at once, but the PDB lets one pod
# move at a time and each takes a minute to start, so most go down with their instances.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: spot-storm}
spec:
  description: Spot capacity is reclaimed faster than a PDB lets pods move.
  cloud: {zones: [us-east-1a, us-east-1b, us-east-1c]}
  timing: {podStart: 1m}
  timeline:
    - {at: 15m, interrupt: {kind: spot, share: 50%}}
  expect: {verdict: converged, pods.running: 12, pods.lost: ">= 1"}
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
  replicas: 12
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: checkout}}
      containers:
        - name: main
          image: example.com/checkout:1
          resources: {requests: {cpu: 1500m, memory: 2Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: checkout}}
