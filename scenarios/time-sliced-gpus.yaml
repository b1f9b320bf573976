# The running node advertises its one GPU as four. Karpenter does not learn that, so for four more pods it launches
# four nodes where one would do, and removes three of them later.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: time-sliced-gpus}
spec:
  description: GPUs are time-sliced, and Karpenter still sizes new nodes for whole ones.
  timeline:
    - {at: 5m, scale: {target: deployment/inference, replicas: 8}}
  expect: {verdict: converged, findings: [misjudged-size], pods.running: 8, nodes.launched: 4}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [g5.xlarge]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: gpu-1
  labels:
    karpenter.sh/nodepool: gpu
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: g5.xlarge
    topology.kubernetes.io/zone: us-east-1a
status:
  providerID: aws:///us-east-1a/i-00000000000000001
  conditions: [{type: Initialized, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels:
    karpenter.sh/nodepool: gpu
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/registered: "true"
    karpenter.sh/initialized: "true"
    node.kubernetes.io/instance-type: g5.xlarge
    topology.kubernetes.io/zone: us-east-1a
spec: {providerID: "aws:///us-east-1a/i-00000000000000001"}
status:
  capacity: {cpu: 4, memory: 15800Mi, pods: 58, nvidia.com/gpu: 4}
  allocatable: {cpu: 3920m, memory: 14800Mi, pods: 58, nvidia.com/gpu: 4}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec:
  replicas: 4
  selector: {matchLabels: {app: inference}}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
        - name: main
          image: example.com/inference:1
          resources: {limits: {cpu: 500m, memory: 2Gi, nvidia.com/gpu: 1}}
