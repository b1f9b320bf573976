"""The manifest of any object that a user applies."""

from collections.abc import Callable, Iterable
from typing import Any

from sim.export import fields
from sim.export.autoscalers import autoscaler_manifests, quota_manifest
from sim.export.buffers import buffer_manifest, pod_template_manifests
from sim.export.fields import Calendar, Manifest, document, given
from sim.export.pools import node_class_manifest, overlay_manifest, pool_manifest
from sim.export.shapes import priority_classes
from sim.export.workloads import claim_spec, workload_manifest
from sim.model.buffers import CapacityBuffer
from sim.model.labels import ZONE
from sim.model.objects import Object
from sim.model.overlays import NodeOverlay
from sim.model.pools import NodeClass, NodePool
from sim.model.quotas import ResourceQuota
from sim.model.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Namespace, Pdb, Service, Workload

_FROM_THE_EPOCH = Calendar()


def manifests_of(objects: Iterable[Object]) -> list[Manifest]:
    """With the PriorityClasses and autoscalers that the model keeps inside its workloads."""
    every = list(objects)
    workloads = [found for found in every if isinstance(found, Workload)]
    autoscalers = [one for workload in workloads for one in autoscaler_manifests(workload)]
    return [
        *priority_classes(workload.template for workload in workloads),
        *pod_template_manifests(every),
        *map(manifest_of, every),
        *autoscalers,
    ]


def manifest_of(found: Object, calendar: Calendar = _FROM_THE_EPOCH) -> Manifest:
    """The calendar dates a deletion that is under way."""
    if write := _PLAIN_WRITERS.get(type(found)):
        return write(found)
    match found:
        case NodePool():
            return pool_manifest(found, calendar)
        case NodeClass():
            return node_class_manifest(found)
        case NodeOverlay():
            return overlay_manifest(found)
        case Workload():
            return workload_manifest(found)
        case Service():
            return document("v1", "Service", found.name, spec=given(selector=dict(found.selector), clusterIP="None"))
        case Namespace():
            return document("v1", "Namespace", found.name, given(labels=dict(found.labels)))
        case PersistentVolume():
            return _volume(found, calendar)
        case PersistentVolumeClaim():
            return _volume_claim(found, calendar)
    raise TypeError(f"no manifest is known for {found.key}")


def _pdb(pdb: Pdb) -> Manifest:
    spec = fields.selector("selector", pdb.selector) | given(
        minAvailable=pdb.min_available,
        maxUnavailable=pdb.max_unavailable,
        unhealthyPodEvictionPolicy=pdb.always_evicts_unhealthy and "AlwaysAllow",
    )
    status = given(disruptionsAllowed=pdb.given_allowed or None, expectedPods=pdb.given_expected)
    return document("policy/v1", "PodDisruptionBudget", pdb.name, spec=spec, status=status)


def _volume(volume: PersistentVolume, calendar: Calendar) -> Manifest:
    terms = given(nodeSelectorTerms=list(map(fields.node_term, volume.terms)))
    spec = given(
        capacity={"storage": "1Gi"},
        accessModes=["ReadWriteOnce"],
        csi=volume.driver and {"driver": volume.driver, "volumeHandle": volume.name},
        local=volume.local and {"path": "/mnt"},
        nodeAffinity=given(required=terms),
    )
    labels = bool(volume.zones) and {ZONE: "__".join(volume.zones)}
    metadata = given(labels=labels, deletionTimestamp=volume.deleting and calendar.time(0))
    return document("v1", "PersistentVolume", volume.name, metadata, spec=spec)


def _volume_claim(claim: PersistentVolumeClaim, calendar: Calendar) -> Manifest:
    annotations = claim.bind_completed and {"pv.kubernetes.io/bind-completed": "yes"}
    metadata = given(annotations=annotations, deletionTimestamp=claim.deleting and calendar.time(0))
    spec = claim_spec(claim.storage_class) | given(volumeName=claim.volume)
    return document("v1", "PersistentVolumeClaim", claim.name, metadata, spec=spec, status=given(phase=_phase(claim)))


def _phase(claim: PersistentVolumeClaim) -> str:
    if claim.lost:
        return "Lost"
    if claim.bind_completed:
        return "Bound"
    return "Pending" if claim.volume else ""


def _storage_class(found: StorageClass) -> Manifest:
    topologies = [
        {"matchLabelExpressions": [{"key": e.key, "values": list(e.values)} for e in term.expressions]}
        for term in found.terms
    ]
    return document(
        "storage.k8s.io/v1",
        "StorageClass",
        found.name,
        given(annotations=found.default and {"storageclass.kubernetes.io/is-default-class": "true"}),
        provisioner=found.driver,
        volumeBindingMode="WaitForFirstConsumer" if found.waits_for_pod else "Immediate",
        allowedTopologies=topologies,
    )


_PLAIN_WRITERS: dict[type, Callable[[Any], Manifest]] = {
    CapacityBuffer: buffer_manifest,
    Pdb: _pdb,
    ResourceQuota: quota_manifest,
    StorageClass: _storage_class,
}
"""For the kinds that need nothing but the object."""
