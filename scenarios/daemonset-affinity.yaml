# The exporter must run beside a DaemonSet's agent, and does so happily until its node drifts. Karpenter's simulation
# does not count the DaemonSet pods of a new node, so the exporter seems to have nowhere to go.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: daemonset-affinity}
spec:
  description: A drift that is stopped by a pod affinity to a DaemonSet.
  timeline:
    - {at: 5m, scale: {target: deployment/exporter, replicas: 1}}
    - {at: 10m, drift: {nodePool: general}}
  expect:
    verdict: stuck
    nodes.drifted: 1
    findings: [blocked-drift]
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
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers:
        - name: main
          image: example.com/agent:1
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 500m, memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exporter}
spec:
  replicas: 0
  selector: {matchLabels: {app: exporter}}
  template:
    metadata:
      labels: {app: exporter}
    spec:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: agent}}
      containers:
        - name: main
          image: example.com/exporter:1
          resources: {requests: {cpu: 100m, memory: 64Mi}}
