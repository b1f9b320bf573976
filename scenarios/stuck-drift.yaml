# Four pinned pods run two and two. Another team adds a pool in two other zones, and nothing happens, until a new AMI
# drifts the first pool. In every drift simulation the new zones hold the spread's minimum at 0, so no node is ever
# replaced. Try it with --set karpenter.topologyDomains=reachable.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: stuck-drift}
spec:
  description: An AMI roll that never finishes, because of a pool that its pods cannot use.
  cloud: {zones: [us-east-1a, us-east-1b, us-east-1c, us-east-1d]}
  timeline:
    - at: 5m
      apply:
        - apiVersion: karpenter.sh/v1
          kind: NodePool
          metadata: {name: batch}
          spec:
            template:
              spec:
                nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
                requirements:
                  - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                  - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
                  - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
                  - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c, us-east-1d]}
            disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 30s}
    - {at: 10m, drift: {nodePool: monitoring}}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: example}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: monitoring}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a, us-east-1b]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 30s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics}
spec:
  replicas: 4
  selector: {matchLabels: {app: metrics}}
  template:
    metadata:
      labels: {app: metrics}
    spec:
      nodeSelector: {karpenter.sh/nodepool: monitoring}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: metrics}}
      containers:
        - name: main
          image: example.com/metrics:1
          resources: {requests: {cpu: 3, memory: 2Gi}}
