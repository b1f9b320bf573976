# A made-up day of a shop: services follow the customers, batch work comes at night, two teams deploy, an AMI rolls
# out after lunch, and spot instances are reclaimed now and then.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: working-day}
spec:
  description: A day of twelve workloads on two pools, with rollouts, a drift and spot interruptions.
  start: 2026-01-05T00:00:00Z
  duration: 24h
  cloud:
    zones: [us-east-1a, us-east-1b, us-east-1c]
    spot: {discount: 60%, interruptionsPerMonth: 20%}
  expect: {verdict: converged, pods.pending: 0, nodes.drifted: 0}
  timeline:
    - {at: 1h, scale: {target: deployment/encoder, replicas: 30}}
    - {at: 3h, interrupt: {kind: spot, count: 1}}
    - {at: 4h30m, scale: {target: deployment/encoder, replicas: 0}}
    - {at: 6h, scale: {target: deployment/web, replicas: 18}}
    - {at: 6h5m, scale: {target: deployment/api, replicas: 12}}
    - {at: 6h10m, scale: {target: deployment/search, replicas: 6}}
    - {at: 6h15m, scale: {target: deployment/cart, replicas: 9}}
    - {at: 7h, scale: {target: deployment/web, replicas: 30}}
    - {at: 7h5m, scale: {target: deployment/api, replicas: 20}}
    - {at: 7h10m, scale: {target: deployment/search, replicas: 10}}
    - {at: 7h15m, scale: {target: deployment/cart, replicas: 15}}
    - {at: 8h, scale: {target: deployment/web, replicas: 48}}
    - {at: 8h5m, scale: {target: deployment/api, replicas: 32}}
    - {at: 8h10m, scale: {target: deployment/search, replicas: 16}}
    - {at: 8h15m, scale: {target: deployment/cart, replicas: 24}}
    - {at: 8h30m, scale: {target: deployment/ci-runner, replicas: 12}}
    - {at: 9h, scale: {target: deployment/mailer, replicas: 20}}
    - {at: 9h30m, scale: {target: deployment/mailer, replicas: 2}}
    - {at: 10h, scale: {target: deployment/web, replicas: 60}}
    - {at: 10h5m, scale: {target: deployment/api, replicas: 40}}
    - {at: 10h10m, scale: {target: deployment/search, replicas: 20}}
    - {at: 10h15m, scale: {target: deployment/cart, replicas: 30}}
    - {at: 11h, restart: {target: deployment/web}}
    - {at: 12h, scale: {target: deployment/web, replicas: 72}}
    - {at: 12h5m, scale: {target: deployment/api, replicas: 48}}
    - {at: 12h10m, scale: {target: deployment/search, replicas: 24}}
    - {at: 12h15m, scale: {target: deployment/cart, replicas: 36}}
    - {at: 13h30m, drift: {nodePool: services}}
    - {at: 14h, scale: {target: deployment/web, replicas: 60}}
    - {at: 14h5m, scale: {target: deployment/api, replicas: 40}}
    - {at: 14h10m, scale: {target: deployment/search, replicas: 20}}
    - {at: 14h15m, scale: {target: deployment/cart, replicas: 30}}
    - {at: 15h30m, restart: {target: deployment/api}}
    - {at: 17h, scale: {target: deployment/web, replicas: 78}}
    - {at: 17h5m, scale: {target: deployment/api, replicas: 52}}
    - {at: 17h10m, scale: {target: deployment/search, replicas: 26}}
    - {at: 17h15m, scale: {target: deployment/cart, replicas: 39}}
    - {at: 18h30m, scale: {target: deployment/ci-runner, replicas: 0}}
    - {at: 19h, scale: {target: deployment/web, replicas: 54}}
    - {at: 19h5m, scale: {target: deployment/api, replicas: 36}}
    - {at: 19h10m, scale: {target: deployment/search, replicas: 18}}
    - {at: 19h15m, scale: {target: deployment/cart, replicas: 27}}
    - {at: 21h, scale: {target: deployment/web, replicas: 30}}
    - {at: 21h5m, scale: {target: deployment/api, replicas: 20}}
    - {at: 21h10m, scale: {target: deployment/search, replicas: 10}}
    - {at: 21h15m, scale: {target: deployment/cart, replicas: 15}}
    - {at: 22h, scale: {target: deployment/web, replicas: 12}}
    - {at: 22h5m, scale: {target: deployment/api, replicas: 8}}
    - {at: 22h10m, scale: {target: deployment/search, replicas: 4}}
    - {at: 22h15m, scale: {target: deployment/cart, replicas: 6}}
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
metadata: {name: services}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8", "16"]}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 15m}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: batch}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      taints: [{key: example.com/batch, effect: NoSchedule}]
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 12
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 2
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
      containers:
        - name: main
          image: example.com/web:1
          resources: {requests: {cpu: 500m, memory: 768Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec:
  maxUnavailable: 20%
  selector: {matchLabels: {app: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 8
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: api}}
      containers:
        - name: main
          image: example.com/api:1
          resources: {requests: {cpu: 1, memory: 2Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 25%
  selector: {matchLabels: {app: api}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  replicas: 4
  selector: {matchLabels: {app: search}}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: main
          image: example.com/search:1
          resources: {requests: {cpu: 2, memory: 6Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: search}
spec:
  maxUnavailable: 25%
  selector: {matchLabels: {app: search}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 6
  selector: {matchLabels: {app: cart}}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - name: main
          image: example.com/cart:1
          resources: {requests: {cpu: 250m, memory: 512Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cart}
spec:
  maxUnavailable: 25%
  selector: {matchLabels: {app: cart}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  replicas: 3
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: cache}}
      containers:
        - name: main
          image: example.com/cache:1
          resources: {requests: {cpu: 500m, memory: 4Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: cache}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  replicas: 2
  selector: {matchLabels: {app: mailer}}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: main
          image: example.com/mailer:1
          resources: {requests: {cpu: 200m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder}
spec:
  replicas: 0
  selector: {matchLabels: {app: encoder}}
  template:
    metadata:
      labels: {app: encoder}
    spec:
      nodeSelector: {karpenter.sh/nodepool: batch}
      tolerations: [{key: example.com/batch, operator: Exists}]
      containers:
        - name: main
          image: example.com/encoder:1
          resources: {requests: {cpu: 4, memory: 6Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ci-runner}
spec:
  replicas: 0
  selector: {matchLabels: {app: ci-runner}}
  template:
    metadata:
      labels: {app: ci-runner}
    spec:
      nodeSelector: {karpenter.sh/nodepool: batch}
      tolerations: [{key: example.com/batch, operator: Exists}]
      containers:
        - name: main
          image: example.com/ci-runner:1
          resources: {requests: {cpu: 2, memory: 8Gi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders-db}
spec:
  replicas: 3
  serviceName: orders-db
  selector: {matchLabels: {app: orders-db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}
  template:
    metadata:
      labels: {app: orders-db}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: orders-db}}
      containers:
        - name: main
          image: example.com/orders-db:1
          resources: {requests: {cpu: 2, memory: 8Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orders-db}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: orders-db}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: reports}
spec:
  schedule: "15 */4 * * *"
  jobTemplate:
    spec:
      parallelism: 4
      completions: 4
      template:
        metadata:
          annotations: {karpsim/run-time: 20m, karpenter.sh/do-not-disrupt: "true"}
        spec:
          restartPolicy: Never
          nodeSelector: {karpenter.sh/nodepool: batch}
          tolerations: [{key: example.com/batch, operator: Exists}]
          containers:
            - name: main
              image: example.com/reports:1
              resources: {requests: {cpu: 2, memory: 4Gi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata:
      labels: {app: network}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: main
          image: example.com/network:1
          resources: {requests: {cpu: 50m, memory: 64Mi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata:
      labels: {app: logs}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: main
          image: example.com/logs:1
          resources: {requests: {cpu: 100m, memory: 128Mi}}
