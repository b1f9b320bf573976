# A daily curve on a pool that never consolidates, so the nodes of the peak stay all night.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: daily}
spec:
  start: 2026-01-05T00:00:00Z
  duration: 24h
  timeline:
    - {at: 7h, scale: {target: deployment/web, replicas: 12}}
    - {at: 9h, scale: {target: deployment/web, replicas: 24}}
    - {at: 12h, scale: {target: deployment/web, replicas: 10}}
    - {at: 15h, scale: {target: deployment/web, replicas: 3}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: 100}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6a]}
        - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8"]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: Never}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1, memory: 1Gi}}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
