# The node class admits 110 pods, which needs prefix delegation, and aws-node has that off. An m6i.large has addresses
# for 27 pods, so the others are bound to it and never start.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: too-few-addresses}
spec:
  description: maxPods is higher than the number of IP addresses that a node has.
  expect: {verdict: stuck, findings: [no-pod-address], pods.running: 27}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
  kubelet: {maxPods: 110}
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
kind: DaemonSet
metadata: {name: aws-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: aws-node}}
  template:
    metadata:
      labels: {app: aws-node}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: main
          image: example.com/aws-node:1
          resources: {requests: {cpu: 25m}}
          env: [{name: ENABLE_PREFIX_DELEGATION, value: "false"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: preview}
spec:
  replicas: 40
  selector: {matchLabels: {app: preview}}
  template:
    metadata:
      labels: {app: preview}
    spec:
      containers:
        - name: main
          image: example.com/preview:1
          resources: {requests: {cpu: 20m, memory: 64Mi}}
