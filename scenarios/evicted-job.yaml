# A service leaves a large node, and consolidation moves the two-hour Job that remains onto a smaller one. The Job
# starts again from nothing.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: evicted-job}
spec:
  description: Consolidation throws away an hour of a Job.
  runTime: {job: 2h}
  timeline:
    - {at: 1h, scale: {target: deployment/shop, replicas: 0}}
  expect:
    verdict: converged
    findings: [work-lost]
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
  replicas: 4
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 3, memory: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: backfill}
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      labels: {app: backfill}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/backfill:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
