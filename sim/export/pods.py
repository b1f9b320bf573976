"""Pods and their controllers as they stand, as `kubectl get` would show them."""

from collections.abc import Iterator

from msgspec.structs import replace

from sim.export import fields
from sim.export.autoscalers import autoscaler_manifests
from sim.export.fields import Calendar, Manifest, document, given
from sim.export.shapes import pod_parts
from sim.export.workloads import api_version, mounts, workload_manifest
from sim.inputs.kinds.rollouts import PAUSE_REASONS, SCALE_DOWN_DEADLINE
from sim.model.pods import PodShape, RequiredNodeAffinity
from sim.model.rollouts import RolloutPlan
from sim.model.selectors import Expression, NodeTerm
from sim.model.workloads import Workload
from sim.state.records import LivePod, WorkloadState

_HASH_LABELS = {"deployment": "pod-template-hash", "rollout": "rollouts-pod-template-hash"}


def workload_manifests(workload: WorkloadState, spec: Workload, calendar: Calendar) -> Iterator[Manifest]:
    batch = spec.batch and replace(spec.batch, succeeded=workload.succeeded, finished=workload.finished)
    replicas = None if spec.traits.per_node else workload.replicas
    now = replace(spec, replicas=replicas, revision=workload.revision, batch=batch)
    manifest = workload_manifest(now, marked=True)
    if not batch:  # a status shows the reader that it came from a cluster, and which of the pods are up to date
        manifest["status"] = {"replicas": workload.active, "readyReplicas": workload.ready}
        names_revision = bool(spec.traits.revision_label) and not spec.traits.owns_replica_sets
        manifest["status"] |= given(updateRevision=names_revision and workload.revision)
    if workload.stable_revision:
        progress = {"stableRS": workload.stable_revision, "currentStepIndex": workload.rollout_step}
        manifest["status"] |= {"currentPodHash": workload.revision} | progress | _pause(workload, spec, calendar)
    yield manifest
    yield from autoscaler_manifests(now)
    if spec.traits.owns_replica_sets:
        yield from _replica_sets(workload, now, calendar)


def _pause(workload: WorkloadState, spec: Workload, calendar: Calendar) -> Manifest:
    plan, step = spec.plan or RolloutPlan(), workload.rollout_step
    if workload.stable_revision == workload.revision or step >= len(plan.steps) or plan.steps[step].kind != "pause":
        return {}
    reason = PAUSE_REASONS["blueGreen" if plan.blue_green else "canary"]
    condition = {"reason": reason, "startTime": calendar.time(workload.step_since_ms)}
    return {"controllerPause": True, "pauseConditions": [condition]}


def _replica_sets(workload: WorkloadState, spec: Workload, calendar: Calendar) -> Iterator[Manifest]:
    """One for each revision that has pods. That of the newest has its owner's template."""
    samples = {pod.spec.revision: pod.shape for pod in workload.pods.values()}
    for name, sample in samples.items():
        shape = spec.template if name == spec.revision else sample
        own = given(**{spec.traits.revision_label: sample.labels.get(spec.traits.revision_label)})
        shape = replace(shape, labels=shape.labels.plus(own), controller_selector=sample.controller_selector)
        replicas = workload.revisions[name].replicas
        made = replace(spec, name=f"{spec.name}-{name}", kind="ReplicaSet", template=shape, revision=name)
        manifest = workload_manifest(replace(made, replicas=replicas), marked=True)
        manifest["metadata"]["ownerReferences"] = fields.owned_by(api_version(spec.kind), spec.kind, spec.name)
        if (at_ms := workload.revisions[name].scale_down_ms) and name not in (spec.revision, workload.stable_revision):
            manifest["metadata"]["annotations"] = {SCALE_DOWN_DEADLINE: calendar.time(at_ms)}
        yield manifest | {"status": {"replicas": replicas}}


def pod_manifest(pod: LivePod, calendar: Calendar) -> Manifest:
    shape, owner_name = _with_owner(pod)
    parts = pod_parts(_pinned(shape, pod.spec.pinned_to))
    owners = owner_name and fields.owned_by(api_version(shape.controller), shape.controller, owner_name)
    metadata = parts["metadata"] | given(
        uid=pod.spec.uid,
        creationTimestamp=calendar.time(pod.spec.created_ms),
        deletionTimestamp=calendar.time(pod.deleting_ms),
        ownerReferences=owners,
    )
    node_name = pod.node.node.name if pod.node and pod.node.node else pod.spec.node
    spec = given(nodeName=node_name) | parts["spec"] | given(volumes=mounts(pod.spec.volumes))
    return document("v1", "Pod", pod.key, metadata, spec=spec, status=_status(pod, calendar))


def _status(pod: LivePod, calendar: Calendar) -> Manifest:
    conditions = []
    if pod.unschedulable:
        conditions.append(calendar.condition("PodScheduled", False, reason="Unschedulable"))
    if pod.ready is not None:
        conditions.append(calendar.condition("Ready", pod.ready, pod.ready_since_ms if pod.ready else None))
    return given(
        phase="Pending" if pod.phase_pending else "Running",
        startTime=calendar.time(pod.bound_ms),
        nominatedNodeName=pod.nominated_to,
        conditions=conditions,
    )


def _with_owner(pod: LivePod) -> tuple[PodShape, str]:
    """Its shape, and the name of its direct owner. A ReplicaSet that is absent is known by a label of its pods."""
    kind = pod.spec.owner.partition("/")[0]
    shape = pod.shape
    name = pod.spec.owner.rpartition("/")[2]
    if shape.controller != "ReplicaSet" or kind not in _HASH_LABELS:
        return shape, name
    if pod.workload and pod.workload.spec:
        return shape, f"{name}-{pod.spec.revision}"
    suffix = shape.labels.get(_HASH_LABELS[kind], "0")
    return replace(shape, labels=shape.labels.plus({_HASH_LABELS[kind]: suffix})), f"{name}-{suffix}"


def _pinned(shape: PodShape, node_name: str) -> PodShape:
    """With the affinity by which a DaemonSet sends a pod to its node."""
    if not node_name:
        return shape
    pin = (Expression("metadata.name", "In", (node_name,)),)
    terms = tuple(NodeTerm(term.expressions, pin) for term in shape.node_rule.terms or [NodeTerm()])
    return replace(shape, node_rule=RequiredNodeAffinity(shape.node_rule.labels, terms))
