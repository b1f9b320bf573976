# The pool gains a requirement that its node's instance type meets. But an older Karpenter made the NodeClaim, and
# did not give it that label, so the node drifts and is replaced by one just like it.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: missing-label}
spec:
  description: A new requirement drifts a node only because its NodeClaim lacks the label.
  expect: {verdict: converged, findings: [needless-drift], disruptions.drifted: 1}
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}
        - {key: karpenter.k8s.aws/instance-capability-flex, operator: In, values: ["false"]}
  disruption: {consolidateAfter: Never}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: general-1
  labels:
    karpenter.sh/nodepool: general
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/registered: "true"
    karpenter.sh/initialized: "true"
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
status:
  providerID: aws:///us-east-1a/i-00000000000000001
  nodeName: node-1
  conditions: [{type: Launched, status: "True"}, {type: Registered, status: "True"}, {type: Initialized, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels:
    karpenter.sh/nodepool: general
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/registered: "true"
    karpenter.sh/initialized: "true"
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
spec: {providerID: "aws:///us-east-1a/i-00000000000000001"}
status:
  allocatable: {cpu: 1930m, memory: 6900Mi, pods: "29"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: main, image: "example.com/web:1", resources: {requests: {cpu: 500m}}}]
