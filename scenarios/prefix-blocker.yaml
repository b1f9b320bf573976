# Two nodes of one pool would fit on one cheaper node. Multi-node consolidation tries only prefixes of one list of
# every pool's nodes, and the other pool's dear node sorts first and spoils them all.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: prefix-blocker}
spec:
  description: A merge that consolidation never tries.
  timeline:
    - {at: 5m, scale: {target: deployment/encoder, replicas: 2}}
  expect:
    verdict: converged
    nodes.running: 3
    findings: [missed-saving]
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
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m, budgets: [{nodes: 100%}]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: analytics}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i, r6i]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1m, budgets: [{nodes: 100%}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: olap}
spec:
  replicas: 1
  selector: {matchLabels: {app: olap}}
  template:
    metadata:
      labels: {app: olap}
    spec:
      nodeSelector: {karpenter.sh/nodepool: analytics}
      containers:
        - name: main
          image: example.com/olap:1
          resources: {requests: {cpu: 45, memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder}
spec:
  replicas: 1
  selector: {matchLabels: {app: encoder}}
  template:
    metadata:
      labels: {app: encoder}
    spec:
      nodeSelector: {karpenter.sh/nodepool: general}
      containers:
        - name: main
          image: example.com/encoder:1
          resources: {requests: {cpu: 18, memory: 1Gi}}
