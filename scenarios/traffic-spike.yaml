# Traffic triples in an instant. The HPA asks for pods within seconds, and they then wait for new nodes.
# To see what spare capacity buys and costs, as a buffer or as placeholder pods of low priority:
#   karpsim sweep traffic-spike --vary 'capacitybuffer/spare:spec.replicas=0,10,20' --seeds 8
#   karpsim sweep traffic-spike --vary 'deployment/placeholder:spec.replicas=0,10,20' --seeds 8
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: traffic-spike}
spec:
  description: How long a service is short of pods when its traffic triples.
  duration: 1h
  warmUp: 5m
  karpenter: {featureGates: {CapacityBuffer: true}}
  timeline:
    - {at: 5m, load: {target: deployment/shop, cpu: 6}}
    - {at: 15m, load: {target: deployment/shop, cpu: 18}}
    - {at: 30m, load: {target: deployment/shop, cpu: 6, over: 10m}}
  expect:
    verdict: converged
    findings: []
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
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: spare}
spec:
  scalableRef: {apiGroup: apps, kind: Deployment, name: shop}
  replicas: 0
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: placeholder}
value: -10
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: placeholder}
spec:
  replicas: 0
  selector: {matchLabels: {app: placeholder}}
  template:
    metadata:
      labels: {app: placeholder}
    spec:
      priorityClassName: placeholder
      terminationGracePeriodSeconds: 0
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources: {requests: {cpu: 1, memory: 1Gi}}
