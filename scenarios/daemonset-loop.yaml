# The DaemonSet selects on the hostname, which a node gets only after Karpenter has sized it. So Karpenter leaves no
# room, the agent takes what was meant for the pod, and the node is removed as empty while the next is launched.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: daemonset-loop}
spec:
  description: Nodes that are launched and removed for ever, for a pod that never fits.
  expect:
    verdict: oscillating
    pods.running: 0
    findings: [launch-loop]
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
  limits: {cpu: 12}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
      containers:
        - name: main
          image: example.com/agent:1
          resources: {requests: {cpu: 1200m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 3200m, memory: 1Gi}}
