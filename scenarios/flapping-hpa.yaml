# Bursts come a little further apart than the HPA and Karpenter wait, and the largest is more than the HPA may serve.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: flapping-hpa}
spec:
  description: An HPA that has nodes launched and removed for every burst, and then reaches its maxReplicas.
  timeline:
    - {at: 5m, every: 20m, until: 65m, load: {target: deployment/shop, cpu: 18}}
    - {at: 10m, every: 20m, until: 70m, load: {target: deployment/shop, cpu: 6}}
    - {at: 85m, load: {target: deployment/shop, cpu: 40}}
  expect:
    verdict: converged
    findings: [autoscaler-held, autoscaler-flapping]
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
        - {key: node.kubernetes.io/instance-type, operator: In, values: [c6i.xlarge, c6i.2xlarge]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 10
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: main
          image: example.com/shop:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 10
  maxReplicas: 50
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
