# Forty small pods each have an EBS volume. Karpenter plans them onto one node, which can attach only 26 volumes, and
# launches a second node when the first has registered.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: attach-limit}
spec:
  description: Karpenter plans more volumes onto a node than it can attach.
  expect: {verdict: converged, findings: [attach-limit], pods.running: 40, nodes.running: 2}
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
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shard}
spec:
  replicas: 40
  selector: {matchLabels: {app: shard}}
  serviceName: shard
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
  template:
    metadata:
      labels: {app: shard}
    spec:
      containers:
        - name: main
          image: example.com/shard:1
          resources: {requests: {cpu: 50m, memory: 128Mi}}
