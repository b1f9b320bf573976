# An instance fails its EC2 status checks. Karpenter deletes it after two minutes, with no feature gate, no
# interruption queue and no regard for PDBs.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: failed-status-check}
spec:
  description: Karpenter replaces an instance that fails its EC2 status checks.
  timeline:
    - {at: 10m, failStatusCheck: {count: 1}}
  expect: {verdict: converged, findings: [], disruptions.unhealthy: 1, pods.running: 5}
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
kind: Deployment
metadata: {name: api}
spec:
  replicas: 5
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: main
          image: example.com/api:1
          resources: {requests: {cpu: 1500m, memory: 2Gi}}
