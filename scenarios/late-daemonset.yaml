# A DaemonSet arrives after the nodes were sized. Karpenter never replaces a node to make room for one, and its
# priority is too low to preempt anything.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: late-daemonset}
spec:
  description: A new DaemonSet that fits on none of the existing nodes.
  timeline:
    - at: 10m
      apply:
        - apiVersion: apps/v1
          kind: DaemonSet
          metadata: {name: logs}
          spec:
            selector: {matchLabels: {app: logs}}
            template:
              metadata:
                labels: {app: logs}
              spec:
                containers:
                  - name: main
                    image: example.com/logs:1
                    resources: {requests: {cpu: 500m, memory: 256Mi}}
  expect:
    verdict: stuck
    pods.pending: 3
    findings: [daemonset-no-room]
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
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: shop}}
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1800m, memory: 1Gi}}
