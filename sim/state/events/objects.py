"""Events of the objects that users apply, and of the controllers of pods."""

from typing import Any

from msgspec.structs import replace

from sim.model.buffers import CapacityBuffer
from sim.model.objects import Object
from sim.model.overlays import NodeOverlay
from sim.model.pods import PodShape
from sim.model.pools import NodeClass, NodePool
from sim.model.quotas import ResourceQuota
from sim.model.selectors import Selector
from sim.model.taints import DAEMON_TOLERATIONS
from sim.model.timeline import AnyObject
from sim.model.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Namespace, Pdb, Service, Workload
from sim.state.buffers import BufferState
from sim.state.cluster import Cluster
from sim.state.events.base import Event, WorkloadEvent
from sim.state.quotas import QuotaState
from sim.state.records import PdbState, Revision, WorkloadState


class ShapeDefined(Event, frozen=True):
    """Spells out, once, a pod shape that later pods name by its id."""

    shape: PodShape

    @property
    def subject(self) -> str:
        return f"shape/{self.shape.id}"

    def fold(self, cluster: Cluster) -> None:
        cluster.intern(self.shape)


class ObjectApplied(Event, frozen=True):
    """An object, such as a NodePool or a Deployment, was created or replaced."""

    object: AnyObject

    @property
    def subject(self) -> str:
        return self.object.key

    def fold(self, cluster: Cluster) -> None:
        applied = self.object
        if applied.key in cluster.objects:
            _withdraw(cluster, cluster.objects[applied.key])
        cluster.objects[applied.key] = applied
        match applied:
            case Workload():
                _apply_workload(cluster, applied)
            case Namespace():
                cluster.set_namespace(applied)
            case Pdb():
                _add_pdb(cluster, applied)
            case CapacityBuffer():
                _add_buffer(cluster, applied)
            case ResourceQuota():
                _add_quota(cluster, applied)
            case Service():
                cluster.service_index.add(applied, _selector_of(applied))
            case _:
                _table_of(cluster, applied)[applied.name] = applied
        _note_change(cluster, applied)


class ObjectDeleted(Event, frozen=True):
    """An object, such as a NodePool or a Deployment, was deleted."""

    key: str

    @property
    def subject(self) -> str:
        return self.key

    def fold(self, cluster: Cluster) -> None:
        deleted = cluster.objects.pop(self.key)
        _withdraw(cluster, deleted)
        _note_change(cluster, deleted)
        if isinstance(deleted, Workload):
            workload = cluster.changed_workload(self.key)
            workload.spec, workload.deleted = None, True
            cluster.daemon_sets.pop(self.key, None)
            for revision in workload.revisions.values():
                revision.replicas = 0


class WorkloadScaled(WorkloadEvent, frozen=True):
    """The workload's count of replicas was changed."""

    replicas: int
    by: str = ""
    """The key of the autoscaler that changed it, if one did."""
    reason: str = ""
    """The metric that decided the count, or another cause in a few words."""

    def fold(self, cluster: Cluster) -> None:
        workload = cluster.changed_workload(self.workload)
        workload.replicas = self.replicas
        workload.note_readiness()


class WorkloadRestarted(WorkloadEvent, frozen=True):
    """The workload has a new revision of the same template, as after `kubectl rollout restart`."""

    revision: str

    def fold(self, cluster: Cluster) -> None:
        workload = cluster.workloads[self.workload]
        assert workload.spec
        _revise(cluster, workload, workload.spec, self.revision)


class ReplicaSetScaled(WorkloadEvent, frozen=True):
    """A Deployment has resized the ReplicaSet of one revision."""

    revision: str
    replicas: int

    def fold(self, cluster: Cluster) -> None:
        cluster.workloads[self.workload].revisions[self.revision].replicas = self.replicas


class JobFinished(WorkloadEvent, frozen=True):
    """The Job has completed or failed."""

    succeeded: bool

    def fold(self, cluster: Cluster) -> None:
        cluster.workloads[self.workload].finished = True


def _table_of(cluster: Cluster, found: Object) -> dict[str, Any]:
    tables: dict[type, dict[str, Any]] = {
        NodePool: cluster.pools,
        NodeClass: cluster.node_classes,
        NodeOverlay: cluster.overlays,
        PersistentVolume: cluster.volumes,
        PersistentVolumeClaim: cluster.volume_claims,
        StorageClass: cluster.storage_classes,
        Pdb: cluster.pdbs,
        CapacityBuffer: cluster.buffers,
    }
    return tables.get(type(found), {})


def _selector_of(service: Service) -> Selector | None:
    return Selector(service.selector) if service.selector else None


def _withdraw(cluster: Cluster, found: Object) -> None:
    if isinstance(found, Pdb):
        cluster.pdb_index.remove(cluster.pdbs[found.name], found.selector)
    elif isinstance(found, ResourceQuota):
        del cluster.quotas[found.namespace][found.name]
    elif isinstance(found, Service):
        cluster.service_index.remove(found, _selector_of(found))
    _table_of(cluster, found).pop(found.name, None)


def _note_change(cluster: Cluster, found: Object) -> None:
    versions = cluster.versions
    versions.pools += isinstance(found, NodePool | NodeClass | NodeOverlay)
    versions.pdbs += isinstance(found, Pdb)
    versions.storage += isinstance(found, PersistentVolume | PersistentVolumeClaim | StorageClass)
    versions.daemon_sets += found.key in cluster.daemon_sets
    if isinstance(found, NodePool | NodeOverlay) or (cluster.overlays and isinstance(found, NodeClass)):
        cluster.mark_unconsolidated()


def _add_pdb(cluster: Cluster, pdb: Pdb) -> None:
    state = cluster.pdbs[pdb.name] = PdbState(pdb)
    cluster.pdb_index.add(state, pdb.selector)
    for pod in cluster.pods.values():
        if state in cluster.pdb_index.selecting(pod.shape):
            state.join(pod)


def _add_buffer(cluster: Cluster, spec: CapacityBuffer) -> None:
    buffer = cluster.buffers[spec.name] = BufferState(spec, cluster.intern(spec.template) if spec.template else None)
    buffer.resize(buffer.wanted_size(cluster.workloads), cluster.seq)


def _add_quota(cluster: Cluster, spec: ResourceQuota) -> None:
    quota = cluster.quotas.setdefault(spec.namespace, {})[spec.name] = QuotaState(spec)
    for pod in (pod for pod in cluster.pods.values() if pod.shape.namespace == spec.namespace):
        shape, owner = pod.shape, pod.workload and pod.workload.spec
        if shape.admission is None and owner:  # it was created before the namespace had a quota
            shape = replace(shape, admission=owner.template.admission)
        quota.charge(pod.key, shape)


def _apply_workload(cluster: Cluster, spec: Workload) -> None:
    workload = cluster.changed_workload(spec.key)
    earlier = workload.spec
    unstated = workload.replicas if earlier else 1
    wanted = unstated if spec.replicas is None else spec.replicas
    workload.replicas = spec.bounded(wanted)
    workload.spec, workload.deleted = spec, False
    if spec.batch and not earlier:
        workload.succeeded, workload.failed, workload.finished = spec.batch.succeeded, 0, spec.batch.finished
    if spec.traits.per_node:
        cluster.daemon_sets[spec.key] = workload
    if not earlier or earlier.revision != spec.revision:
        _revise(cluster, workload, spec, spec.revision)
    elif (earlier.template.requests, earlier.template.admission) != (spec.template.requests, spec.template.admission):
        # A LimitRange or a ResourceQuota has changed. That rolls no pods, and applies to those made from now on.
        workload.revisions[workload.revision].shape = cluster.intern(_shape_of(spec, workload.revision))


def _revise(cluster: Cluster, workload: WorkloadState, spec: Workload, name: str) -> None:
    if name in workload.revisions:
        workload.revisions[name] = workload.revisions.pop(name)  # a rollback makes it the newest
    else:
        workload.revisions[name] = Revision(name, cluster.intern(_shape_of(spec, name)))
    workload.revision, workload.last_event = name, cluster.seq


def _shape_of(spec: Workload, revision: str) -> PodShape:
    """The template with what its controller adds. One copied from a live pod has that already."""
    shape, label = spec.template, spec.traits.revision_label
    if spec.traits.per_node:
        added = (toleration for toleration in DAEMON_TOLERATIONS if toleration not in shape.tolerations)
        shape = replace(shape, tolerations=(*shape.tolerations, *added))
    if not label or (revision == spec.revision and label in shape.labels):
        return shape
    selector = shape.controller_selector
    if selector and spec.traits.owns_replica_sets:
        shape = replace(shape, controller_selector=replace(selector, labels=selector.labels.plus({label: revision})))
    return shape.labelled({label: revision})
