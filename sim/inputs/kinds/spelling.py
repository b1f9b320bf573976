"""Finds misspelt fields. Reading one as missing would simulate something other than what its author meant."""

from sim.inputs.diagnostics import suggestion
from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.placement import PREFERRED, REQUIRED

_OBJECT = "apiVersion kind metadata:Metadata status"
_CONTROLLER = "selector:Selector template:Template minReadySeconds"
_TYPES = {
    # Each type lists its fields. Those that are checked in turn name their own type.
    "Metadata": """name generateName namespace labels annotations uid resourceVersion generation creationTimestamp
        deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields selfLink""",
    "NodePool": f"{_OBJECT} spec:PoolSpec",
    "PoolSpec": "template:NodeTemplate disruption:Disruption limits:Amounts weight replicas",
    "NodeTemplate": "metadata:Metadata spec:NodeSpec",
    "NodeSpec": """requirements:Requirement taints:Taint startupTaints:Taint nodeClassRef:ClassRef expireAfter
        terminationGracePeriod kubelet:Kubelet resources""",
    "ClassRef": "group kind name apiVersion",
    "Requirement": "key operator values minValues",
    "Taint": "key value effect timeAdded",
    "Disruption": "consolidationPolicy consolidateAfter budgets:Budget expireAfter",
    "Budget": "nodes reasons schedule duration",
    "EC2NodeClass": f"{_OBJECT} spec:ClassSpec",
    "ClassSpec": """amiFamily amiSelectorTerms subnetSelectorTerms securityGroupSelectorTerms role instanceProfile
        capacityReservationSelectorTerms placementGroupSelector userData tags kubelet:Kubelet context ipPrefixCount
        blockDeviceMappings:Mapping instanceStorePolicy detailedMonitoring metadataOptions associatePublicIPAddress
        networkInterfaces connectionTracking cpuOptions enclaveOptions""",
    "Mapping": "deviceName rootVolume ebs:Ebs",
    "Ebs": """volumeSize volumeType iops throughput encrypted kmsKeyID deleteOnTermination snapshotID
        volumeInitializationRate""",
    "Kubelet": """maxPods podsPerCore kubeReserved systemReserved evictionHard evictionSoft evictionSoftGracePeriod
        evictionMaxPodGracePeriod clusterDNS imageGCHighThresholdPercent imageGCLowThresholdPercent cpuCFSQuota""",
    "Deployment": f"{_OBJECT} spec:DeploymentSpec",
    "DeploymentSpec": f"{_CONTROLLER} replicas strategy:Strategy revisionHistoryLimit paused progressDeadlineSeconds",
    "ReplicaSet": f"{_OBJECT} spec:ReplicaSetSpec",
    "ReplicaSetSpec": f"{_CONTROLLER} replicas",
    "StatefulSet": f"{_OBJECT} spec:StatefulSetSpec",
    "StatefulSetSpec": f"""{_CONTROLLER} replicas updateStrategy:Strategy revisionHistoryLimit serviceName ordinals
        volumeClaimTemplates podManagementPolicy persistentVolumeClaimRetentionPolicy""",
    "DaemonSet": f"{_OBJECT} spec:DaemonSetSpec",
    "DaemonSetSpec": f"{_CONTROLLER} updateStrategy:Strategy revisionHistoryLimit",
    "Strategy": "type rollingUpdate:Rolling",
    "Rolling": "maxSurge maxUnavailable partition",
    "Job": f"{_OBJECT} spec:JobSpec",
    "JobSpec": """selector template:Template parallelism completions activeDeadlineSeconds podFailurePolicy suspend
        successPolicy backoffLimit backoffLimitPerIndex maxFailedIndexes manualSelector ttlSecondsAfterFinished
        completionMode podReplacementPolicy managedBy""",
    "CronJob": f"{_OBJECT} spec:CronJobSpec",
    "CronJobSpec": """schedule timeZone startingDeadlineSeconds concurrencyPolicy suspend jobTemplate:Job
        successfulJobsHistoryLimit failedJobsHistoryLimit""",
    "PodDisruptionBudget": f"{_OBJECT} spec:PdbSpec",
    "PdbSpec": "selector:Selector minAvailable maxUnavailable unhealthyPodEvictionPolicy",
    "HorizontalPodAutoscaler": f"{_OBJECT} spec:HpaSpec",
    "HpaSpec": "scaleTargetRef minReplicas maxReplicas metrics behavior targetCPUUtilizationPercentage",
    "Rollout": f"{_OBJECT} spec:RolloutSpec",
    "RolloutSpec": f"""{_CONTROLLER} replicas strategy:RolloutStrategy workloadRef revisionHistoryLimit paused analysis
        progressDeadlineSeconds progressDeadlineAbort restartAt rollbackWindow""",
    "RolloutStrategy": "canary:Canary blueGreen:BlueGreen",
    "Canary": """steps maxSurge maxUnavailable trafficRouting canaryService stableService analysis antiAffinity pingPong
        canaryMetadata stableMetadata scaleDownDelaySeconds scaleDownDelayRevisionLimit abortScaleDownDelaySeconds
        dynamicStableScale minPodsPerReplicaSet replicaProgressThreshold""",
    "BlueGreen": """activeService previewService previewReplicaCount autoPromotionEnabled autoPromotionSeconds
        maxUnavailable scaleDownDelaySeconds scaleDownDelayRevisionLimit abortScaleDownDelaySeconds antiAffinity
        prePromotionAnalysis postPromotionAnalysis previewMetadata activeMetadata""",
    "ScaledObject": f"{_OBJECT} spec:ScaledObjectSpec",
    "ScaledObjectSpec": """scaleTargetRef pollingInterval cooldownPeriod initialCooldownPeriod idleReplicaCount
        minReplicaCount maxReplicaCount advanced triggers:Trigger fallback""",
    "ScaledJob": f"{_OBJECT} spec:ScaledJobSpec",
    "ScaledJobSpec": """jobTargetRef:JobSpec pollingInterval minReplicaCount maxReplicaCount scalingStrategy rollout
        rolloutStrategy triggers:Trigger successfulJobsHistoryLimit failedJobsHistoryLimit envSourceContainerName""",
    "Trigger": "type name metadata metricType authenticationRef useCachedMetrics",
    "LimitRange": f"{_OBJECT} spec:LimitRangeSpec",
    "LimitRangeSpec": "limits:LimitRangeItem",
    "LimitRangeItem": "type min max default defaultRequest maxLimitRequestRatio",
    "ResourceQuota": f"{_OBJECT} spec:QuotaSpec",
    "QuotaSpec": "hard scopes scopeSelector",
    "CapacityBuffer": f"{_OBJECT} spec:BufferSpec",
    "BufferSpec": "provisioningStrategy podTemplateRef scalableRef replicas percentage limits:Amounts",
    "PodTemplate": f"{_OBJECT} template:Template",
    "Pod": f"{_OBJECT} spec:PodSpec",
    "Template": "metadata:Metadata spec:PodSpec",
    "PodSpec": """containers:Container initContainers:Container ephemeralContainers volumes restartPolicy nodeSelector
        terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy dnsConfig serviceAccountName serviceAccount os
        automountServiceAccountToken nodeName hostNetwork hostPID hostIPC hostUsers hostAliases shareProcessNamespace
        securityContext imagePullSecrets hostname hostnameOverride subdomain setHostnameAsFQDN affinity:Affinity
        schedulerName tolerations:Toleration priorityClassName priority preemptionPolicy readinessGates overhead
        runtimeClassName enableServiceLinks topologySpreadConstraints:Spread schedulingGates resourceClaims
        resources:Resources""",
    "Container": """name image command args workingDir ports:Port envFrom env resources:Resources resizePolicy tty
        restartPolicy restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe:Probe startupProbe
        lifecycle terminationMessagePath terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce""",
    "Port": "name containerPort hostPort hostIP protocol",
    "Probe": """exec httpGet tcpSocket grpc initialDelaySeconds timeoutSeconds periodSeconds successThreshold
        failureThreshold terminationGracePeriodSeconds""",
    "Resources": "requests:Amounts limits:Amounts claims",
    "Amounts": "cpu memory ephemeral-storage pods nodes",
    "Toleration": "key operator value effect tolerationSeconds",
    "Spread": """maxSkew topologyKey whenUnsatisfiable labelSelector:Selector minDomains nodeAffinityPolicy
        nodeTaintsPolicy matchLabelKeys""",
    "Selector": "matchLabels matchExpressions:Expression",
    "Expression": "key operator values",
    "Affinity": "nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAffinity",
    "NodeAffinity": f"{REQUIRED}:NodeTerms {PREFERRED}:WeightedNodeTerm",
    "NodeTerms": "nodeSelectorTerms:NodeTerm",
    "WeightedNodeTerm": "weight preference:NodeTerm",
    "NodeTerm": "matchExpressions:Expression matchFields:Expression",
    "PodAffinity": f"{REQUIRED}:PodTerm {PREFERRED}:WeightedPodTerm",
    "WeightedPodTerm": "weight podAffinityTerm:PodTerm",
    "PodTerm": """topologyKey labelSelector:Selector namespaces namespaceSelector:Selector matchLabelKeys
        mismatchLabelKeys""",
}


def _types_by_field(fields: str) -> dict[str, str]:
    """The type is empty for a field that is not checked in turn."""
    return {name: kind for name, _, kind in (entry.partition(":") for entry in fields.split())}


_FIELDS = {name: _types_by_field(fields) for name, fields in _TYPES.items()}


def check_spelling(document: Document) -> None:
    """The API server has checked what it stored, but a pool is often copied from a dump and then edited."""
    if document.kind in _FIELDS and (document.kind == "NodePool" or document.origin.edits or not document.stored):
        _check(document, _FIELDS[document.kind])


def _check(field: Field, known: dict[str, str]) -> None:
    if isinstance(field.value, list):
        for item in field:
            _check(item, known)
    elif isinstance(field.value, dict):
        for name in field.value:
            if name not in known:
                _report(field[name], name, known)
            elif known[name]:
                _check(field[name], _FIELDS[known[name]])


def _report(field: Field, name: str, known: dict[str, str]) -> None:
    is_resource = known is _FIELDS["Amounts"]
    if is_resource and ("/" in name or name.startswith("hugepages-")):
        return
    if field.from_command_line:
        raise field.unknown(known)
    field.warn(f"{'no node has such a resource' if is_resource else 'unknown field, ignored'}{suggestion(name, known)}")
