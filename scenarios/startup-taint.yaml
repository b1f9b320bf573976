# The EFS driver should remove its startup taint, but it does not tolerate the pool's other taint, so it never runs.
# Karpenter waits for the node to initialize, and launches no other.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: startup-taint}
spec:
  description: A startup taint is never removed, so pods wait for ever beside an idle node.
  expect: {verdict: stuck, findings: [never-initialized], nodes.launched: 1}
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}
      taints: [{key: team, value: data, effect: NoSchedule}]
      startupTaints: [{key: efs.csi.aws.com/agent-not-ready, effect: NoExecute}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: efs-csi-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: efs-csi-node}}
  template:
    metadata:
      labels: {app: efs-csi-node}
    spec:
      tolerations: [{key: efs.csi.aws.com/agent-not-ready, operator: Exists}]
      containers:
        - name: main
          image: example.com/efs-csi-node:1
          resources: {requests: {cpu: 50m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notebook}
spec:
  replicas: 2
  selector: {matchLabels: {app: notebook}}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      tolerations: [{key: team, operator: Exists}]
      containers:
        - name: main
          image: example.com/notebook:1
          resources: {requests: {cpu: 1, memory: 2Gi}}
