# One object of each kind, with most of the fields that karpsim reads.
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: every-kind}
spec:
  include: []
  traces: []
  seed: 2
  duration: 1h
  karpenter: {version: "1.12", featureGates: {ReservedCapacity: false}}
  cloud: {spot: {discount: 50%}}
  timing: {ready: 1s..2s}
  expect: {verdict: converged, findings: [churn], pods.pending: 0}
  timeline:
    - {at: 1m, scale: {target: deployment/web, replicas: 4}}
    - {at: 2m, patch: {target: nodepool/general, merge: {spec: {weight: 10}}}}
    - {at: 3m, apply: [{kind: Namespace, metadata: {name: later}}]}
    - {at: 4m, every: 10m, until: 20m, interrupt: {kind: spot, share: 40%, zone: a, nodePool: general}}
    - {at: 5m, outage: {zone: a, for: 1m, capacityType: spot, kill: true}}
    - {at: 6m, label: {node: one, add: {a: b}, remove: [c]}}
    - {at: 7m, deletePod: {target: deployment/web, count: 1}}
    - {at: 8m, delete: {target: hpa/web}}
---
apiVersion: karpsim/v1
kind: InstanceCatalog
metadata: {name: small}
spec:
  nodePools: [general]
  instanceTypes:
    - name: large
      requirements: [{key: size, operator: In, values: [large]}]
      capacity: {cpu: 2}
      overhead: {cpu: 70m}
      offerings: [{zone: a, capacityType: reserved, price: 0.1, reservation: {id: r, capacity: 1}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general, annotations: {karpenter.sh/nodepool-hash: "1"}}
spec:
  limits: {cpu: 10}
  disruption: {consolidateAfter: 1m, budgets: [{nodes: 10%, schedule: "@daily", duration: 1h, reasons: [Empty]}]}
  template:
    metadata: {labels: {a: b}, annotations: {a: b}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: size, operator: Gt, values: ["1"], minValues: 1}]
      taints: [{key: a, value: b, effect: NoSchedule}]
      kubelet: {maxPods: 10, evictionHard: {memory.available: 5%}, kubeReserved: {cpu: 1}}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  blockDeviceMappings: [{deviceName: a, rootVolume: true, ebs: {volumeSize: 50Gi}}]
status:
  subnets: [{id: subnet-1, zone: a}]
  capacityReservations: [{id: r, instanceType: large, availabilityZone: a, availableInstanceCount: 1}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: one, labels: {karpenter.sh/nodepool: general}, annotations: {karpenter.sh/nodepool-hash: "1"}}
spec: {expireAfter: 1h, resources: {requests: {cpu: 1}}}
status:
  providerID: aws:///a/i-1
  conditions: [{type: Drifted, status: "True", reason: AMIDrift, lastTransitionTime: "2026-01-05T00:00:00Z"}]
---
kind: Node
metadata: {name: one, creationTimestamp: "2026-01-05T00:00:00Z"}
spec: {providerID: "aws:///a/i-1", unschedulable: true}
status: {allocatable: {cpu: 2}}
---
kind: CSINode
metadata: {name: one}
spec: {drivers: [{name: ebs, allocatable: {count: 2}}]}
---
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1}}
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  template:
    metadata: {labels: {app: web}, annotations: {controller.kubernetes.io/pod-deletion-cost: "1"}}
    spec:
      priorityClassName: high
      runtimeClassName: kata
      hostNetwork: true
      nodeSelector: {a: b}
      tolerations: [{key: a, operator: Exists, tolerationSeconds: 5}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, labelSelector: {}, matchLabelKeys: [app]}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaces: [a], labelSelector: {}}]
      volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, ephemeral: {volumeClaimTemplate: {}}}]
      initContainers: [{name: side, restartPolicy: Always, readinessProbe: {initialDelaySeconds: 1}}]
      containers: [{name: main, image: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}]
---
kind: Pod
metadata:
  name: web-abc-1
  uid: "1"
  labels: {app: web, pod-template-hash: abc}
  ownerReferences: [{kind: ReplicaSet, name: web-abc, controller: true}]
spec:
  nodeName: one
  volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]
status:
  phase: Running
  conditions:
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-05T00:00:00Z"}
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-05T00:00:09Z"}
---
kind: Pod
metadata: {name: agent, ownerReferences: [{kind: DaemonSet, name: agent}]}
spec:
  containers: [{name: main}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [one]}]}]
---
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 1 * * *
  timeZone: UTC
  jobTemplate:
    spec:
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
      template: {spec: {containers: [{image: "karpenter/controller:1.2.0"}]}}
---
{kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {minReplicas: 2, maxReplicas: 4, scaleTargetRef: {kind: Deployment, name: web}}}
---
{kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}}
---
{kind: PriorityClass, metadata: {name: high}, value: 10, globalDefault: true}
---
{kind: RuntimeClass, metadata: {name: kata}, overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {a: b}}}
---
{kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
---
{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, storageClassName: gp3}}
---
{kind: PersistentVolume, metadata: {name: disk}, spec: {csi: {driver: ebs}}}
---
{kind: StorageClass, metadata: {name: gp3}, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]}
---
{settings: {clusterName: a, reservedENIs: "1"}, controller: {env: [{name: FEATURE_GATES, value: NodeRepair=false}]}}
