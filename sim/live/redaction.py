"""What a recording keeps of an object: only the fields listed here, so that a new field cannot leak a secret."""

from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.inputs.kinds import keda
from sim.inputs.kinds.class_hash import with_private_digested
from sim.inputs.kinds.revisions import DAEMON_SET_GENERATION, REDACTED_FROM, RESTARTED, digest, template_hash
from sim.inputs.kinds.rollouts import SCALE_DOWN_DEADLINE
from sim.inputs.kinds.shapes import DELETION_COST
from sim.inputs.kinds.volumes import VOLUME_ANNOTATIONS
from sim.model.plain import Json
from sim.model.pod_network import CNI_NAME, VARIABLES

Keep = dict[str, "Keep | None"]
"""The fields to keep, each whole (None) or in part."""

_ANNOTATION_PREFIXES = ("karpenter.sh/", "karpenter.k8s.aws/ec2nodeclass-hash", "karpsim/", keda.ANNOTATION_PREFIX)
_ANNOTATIONS = (RESTARTED, DELETION_COST, DAEMON_SET_GENERATION, SCALE_DOWN_DEADLINE, *VOLUME_ANNOTATIONS)


def _keep(whole: str = "", **parts: Keep) -> Keep:
    return dict.fromkeys(whole.split()) | parts


_METADATA = _keep(
    "name namespace uid generation labels annotations creationTimestamp deletionTimestamp deletionGracePeriodSeconds",
    ownerReferences=_keep("apiVersion kind name controller"),
)
_CONTAINER = _keep("name image resources ports restartPolicy", readinessProbe=_keep("initialDelaySeconds"))
_CLAIM = _keep(metadata=_METADATA, spec=_keep("storageClassName volumeName accessModes resources"))
_POD_SPEC = _keep(
    """nodeName nodeSelector affinity tolerations topologySpreadConstraints priority priorityClassName preemptionPolicy
    runtimeClassName overhead resources resourceClaims schedulerName schedulingGates restartPolicy hostNetwork
    terminationGracePeriodSeconds activeDeadlineSeconds""",
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    volumes=_keep("name persistentVolumeClaim", hostPath=_keep("path"), ephemeral=_keep(volumeClaimTemplate=_CLAIM)),
)
_WORKLOAD_SPEC = _keep(
    """replicas selector strategy updateStrategy minReadySeconds paused podManagementPolicy ordinals parallelism
    completions backoffLimit backoffLimitPerIndex podFailurePolicy successPolicy activeDeadlineSeconds suspend""",
    template=_keep(metadata=_METADATA, spec=_POD_SPEC),
    volumeClaimTemplates=_CLAIM,
)
_ROLLOUT_STRATEGY = _keep(
    canary=_keep(
        "maxSurge maxUnavailable dynamicStableScale minPodsPerReplicaSet scaleDownDelaySeconds antiAffinity",
        trafficRouting=_keep("maxTrafficWeight"),
        analysis={},
        steps=_keep(
            "setWeight pause setCanaryScale",
            experiment=_keep("duration"),
            **{name: {} for name in ("analysis", "setHeaderRoute", "setMirrorRoute", "plugin")},
        ),
    ),
    blueGreen=_keep(
        "previewReplicaCount autoPromotionEnabled autoPromotionSeconds scaleDownDelaySeconds antiAffinity",
        prePromotionAnalysis={},
        postPromotionAnalysis={},
    ),
)
_KEDA_SPEC = _keep(
    """scaleTargetRef pollingInterval cooldownPeriod initialCooldownPeriod idleReplicaCount minReplicaCount
    maxReplicaCount advanced scalingStrategy""",
    jobTargetRef=_WORKLOAD_SPEC,
    triggers=_keep("type name metricType", metadata=_keep(" ".join(keda.TRIGGER_FIELDS))),
)
"""The other metadata of a trigger holds addresses and queries, and sometimes credentials."""
_SPECS: dict[str, Keep | None] = {
    **dict.fromkeys(("NodePool", "NodeClaim", "PodDisruptionBudget", "CSINode", "EC2NodeClass", "NodeClass")),
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"), _WORKLOAD_SPEC),
    "CronJob": _keep("schedule timeZone suspend concurrencyPolicy", jobTemplate=_keep(spec=_WORKLOAD_SPEC)),
    "NodeOverlay": _keep("requirements weight price priceAdjustment capacity"),
    "Pod": _POD_SPEC,
    "Node": _keep("providerID taints unschedulable"),
    "CapacityBuffer": _keep("podTemplateRef scalableRef replicas percentage limits"),
    "Service": _keep("selector"),
    "HorizontalPodAutoscaler": _keep("scaleTargetRef minReplicas maxReplicas metrics behavior"),
    "Rollout": _WORKLOAD_SPEC | _keep("workloadRef", strategy=_ROLLOUT_STRATEGY),
    **dict.fromkeys(("ScaledObject", "ScaledJob"), _KEDA_SPEC),
    "LimitRange": _keep("limits"),
    "ResourceQuota": _keep("hard scopes scopeSelector"),
    "PersistentVolumeClaim": _CLAIM["spec"],
    "PersistentVolume": _keep(
        "nodeAffinity storageClassName capacity accessModes",
        claimRef=_keep("namespace name"),
        csi=_keep("driver"),
        awsElasticBlockStore={},  # of these three, only the presence is read
        local={},
        hostPath={},
    ),
}
_OBJECT = _keep(
    """apiVersion kind value globalDefault preemptionPolicy overhead scheduling provisioner volumeBindingMode
    allowedTopologies""",
    metadata=_METADATA,
    template=_keep(metadata=_METADATA, spec=_POD_SPEC),  # of a PodTemplate
    status=_keep(
        """phase startTime completionTime nominatedNodeName capacity allocatable providerID nodeName lastPodEventTime
        imageID observedGeneration updateRevision succeeded disruptionsAllowed expectedPods
        currentPodHash stableRS currentStepIndex abort controllerPause lastActiveTime""",
        pauseConditions=_keep("reason startTime"),
        blueGreen=_keep("activeSelector scaleUpPreviewCheckPoint"),
        subnets=_keep("id zone zoneID"),
        securityGroups=_keep("id"),
        amis=_keep("id name requirements"),
        capacityReservations=_keep(
            "id instanceType availabilityZone availableInstanceCount reservationType interruptible state"
        ),
        conditions=_keep("type status reason lastTransitionTime"),
    ),
)


def redacted(whole: Json) -> Json:
    kind = whole["kind"]
    kept: Json = _kept(whole, _OBJECT | ({"spec": _SPECS[kind]} if kind in _SPECS else {}))
    if kind in ("EC2NodeClass", "NodeClass"):
        kept["spec"] = with_private_digested(kept.get("spec", {}))
    elif kind == "NodePool":
        kept["spec"] = _with_digests(kept.get("spec", {}))
    elif template := _template_of(kept):
        if kind == "DaemonSet" and whole["metadata"]["name"] == CNI_NAME:
            _keep_cni_settings(_template_of(whole), template)
        hashes = f"{_hash(_template_of(whole))}:{_hash(template)}"
        template.setdefault("metadata", {}).setdefault("annotations", {})[REDACTED_FROM] = hashes
    return kept


def _kept(value: Any, keep: Keep | None) -> Any:
    if keep is None or value is None:
        return value
    if isinstance(value, list):
        return [_kept(item, keep) for item in value]
    kept = {name: _kept(value[name], inner) for name, inner in keep.items() if name in value}
    if kept.get("annotations"):
        kept["annotations"] = {name: text for name, text in kept["annotations"].items() if _is_read(name)}
    return kept


def _keep_cni_settings(whole: Json, kept: Json) -> None:
    """Keeps the few variables that decide how many addresses pods have, unless one may be set elsewhere."""
    for container, copy in zip(whole["spec"]["containers"], kept["spec"]["containers"], strict=True):
        env = [variable for variable in container.get("env") or () if variable["name"] in VARIABLES]
        if not container.get("envFrom") and not any("valueFrom" in variable for variable in env):
            copy["env"] = env


def _is_read(annotation: str) -> bool:
    return annotation in _ANNOTATIONS or annotation.startswith(_ANNOTATION_PREFIXES)


def _with_digests(spec: Json) -> Json:
    """Any change to the annotations of a pool's template drifts its nodes, so each leaves a digest."""
    template = spec.get("template", {})
    metadata = template.get("metadata", {})
    given = metadata.get("annotations") or {}
    annotations = {name: text if _is_read(name) else digest(text) for name, text in given.items()}
    return spec | {"template": template | {"metadata": metadata | {"annotations": annotations}}}


def _template_of(workload: Json) -> Json:
    spec = workload.get("spec", {})
    template: Json = spec.get("jobTemplate", {}).get("spec", spec.get("jobTargetRef", spec)).get("template", {})
    return template


def _hash(template: Json) -> str:
    return template_hash(Field.without_text(template, "the cluster", Diagnostics()))
