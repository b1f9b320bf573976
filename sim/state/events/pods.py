"""Events in the life of a pod."""

from sim.model.pods import Pod
from sim.state.cluster import Cluster
from sim.state.events.base import Event, PodEvent
from sim.state.records import LivePod, Revision

INTENDED = frozenset({"scaled-down", "rolled-out", "departed", "owner-deleted", "node-gone", "removed"})
"""Reasons for deletion that leave no gap for the pod's owner to fill."""


class PodCreated(Event, frozen=True):
    """A pod was created, or was found in the input."""

    pod: Pod
    given: bool = False
    """It comes from the input, so its owner's revision already counts it as a replica."""

    @property
    def subject(self) -> str:
        return f"pod/{self.pod.key}"

    def subject_in(self, cluster: Cluster) -> LivePod | None:
        return cluster.pods.get(self.pod.key)

    def fold(self, cluster: Cluster) -> None:
        spec, shape = self.pod, cluster.shapes[self.pod.shape]
        pod = cluster.pods[spec.key] = LivePod(spec, shape, cluster.workload(spec.owner) if spec.owner else None)
        if node := cluster.nodes.by_name.get(spec.node):
            cluster.place(pod, node)
        elif not spec.node and pod.active:
            cluster.unbound[pod.key] = pod
        if spec.member:
            cluster.members[spec.member] = pod
        for pdb in cluster.pdb_index.selecting(shape):
            pdb.join(pod)
        self._join_owner(pod)
        cluster.changed_pod(pod.key)
        for quota in cluster.quotas.get(shape.namespace, {}).values() if cluster.quotas else ():
            quota.charge(pod.key, shape)
        if not shape.is_daemon:
            ledger = cluster.ledger
            ledger.pods_created += 1
            ledger.pods_live += 1
            ledger.pods_peak = max(ledger.pods_peak, ledger.pods_live)

    def _join_owner(self, pod: LivePod) -> None:
        workload, name = pod.workload, pod.spec.revision
        if workload is None:
            return
        workload.pods[pod.key] = pod
        workload.created += 1
        if name not in workload.revisions:
            workload.revisions = {name: Revision(name, pod.shape), **workload.revisions}
        if pod.active:
            workload.active += 1
            workload.ready += pod.healthy
            workload.revisions[name].pods[pod.key] = pod
            workload.revisions[name].replicas += self.given
            if self.given and workload.spec:
                workload.note_readiness()


class PodUnschedulable(PodEvent, frozen=True):
    """kube-scheduler found no node, which is what Karpenter waits for."""

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod).unschedulable = True


class PodNominated(PodEvent, frozen=True):
    """The pod has preempted others, and waits for them to leave this Node. An empty name ends the wait."""

    node_name: str

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod).nominated_to = self.node_name


class ProvisioningFailed(PodEvent, frozen=True):
    """Karpenter can plan no node for the pod. Logged when the reason changes; an empty one ends the failure."""

    reason: str

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod).refusal = self.reason


class PodBound(PodEvent, frozen=True):
    """kube-scheduler has bound the pod to a node."""

    node: str

    def fold(self, cluster: Cluster) -> None:
        pod, node = cluster.changed_pod(self.pod), cluster.nodes[self.node]
        del cluster.unbound[pod.key]
        pod.bound_ms, pod.ready, pod.unschedulable, pod.nominated_to, pod.refusal = cluster.now_ms, False, False, "", ""
        cluster.place(pod, node)
        node.note_pod_event(pod, cluster.now_ms)
        cluster.mark_unconsolidated()
        if not pod.shape.is_daemon:
            cluster.ledger.waits_ms[cluster.now_ms - max(0, pod.spec.created_ms)] += 1


class PodReady(PodEvent, frozen=True):
    """The pod has become Ready."""

    def fold(self, cluster: Cluster) -> None:
        pod = cluster.changed_pod(self.pod)
        pod.ready, pod.ready_since_ms, pod.phase_pending = True, cluster.now_ms, False
        cluster.count_health(pod, 1)


class PodNotReady(PodEvent, frozen=True):
    """The pod is no longer Ready."""

    def fold(self, cluster: Cluster) -> None:
        pod = cluster.changed_pod(self.pod)
        pod.ready = False
        cluster.count_health(pod, -1)


class ProtectionEnded(PodEvent, frozen=True):
    """The duration of the pod's do-not-disrupt annotation has run out."""

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod)


class EvictionBlocked(PodEvent, frozen=True):
    """A drain cannot evict the pod. Logged when the reason changes."""

    reason: str

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod).eviction_block = self.reason


class PodDeleting(PodEvent, frozen=True):
    """The pod is being deleted: its grace period begins, or is cut short."""

    reason: str
    """One of INTENDED, or evicted, preempted, tainted, deadline or deleted."""
    grace_ms: int

    def fold(self, cluster: Cluster) -> None:
        pod = cluster.changed_pod(self.pod)
        if pod.node:
            cluster.pod_counts.remove(pod, pod.node)
        if pod.active:
            _stop_counting(cluster, pod, self.reason)
        pod.deleting_ms, pod.active, pod.eviction_block = cluster.now_ms + self.grace_ms, False, ""
        if pod.node:
            cluster.pod_counts.add(pod, pod.node)


class PodEvicted(PodDeleting, frozen=True):
    """The eviction API granted the pod's deletion."""

    def fold(self, cluster: Cluster) -> None:
        super().fold(cluster)
        pod = cluster.pods[self.pod]
        cluster.ledger.pods_evicted += not pod.shape.is_daemon
        if pod.workload:
            pod.workload.evicted += 1


class PodRemoved(PodEvent, frozen=True):
    """The pod no longer exists."""

    def fold(self, cluster: Cluster) -> None:
        _remove(cluster, self.pod, "removed")
        cluster.mark_unconsolidated()


class PodLost(PodEvent, frozen=True):
    """The pod went down with its instance, without having been evicted or deleted."""

    def fold(self, cluster: Cluster) -> None:
        cluster.ledger.pods_lost += not _remove(cluster, self.pod, "lost").shape.is_daemon
        cluster.mark_unconsolidated()


class PodSucceeded(PodEvent, frozen=True):
    """The pod has run to completion, and no longer takes room on its node."""

    def fold(self, cluster: Cluster) -> None:
        pod = _remove(cluster, self.pod, "removed")
        if pod.workload:
            pod.workload.succeeded += 1
            pod.workload.failures_in_a_row = 0


def _stop_counting(cluster: Cluster, pod: LivePod, reason: str) -> None:
    cluster.retire(pod)
    pod.deletion_reason = reason
    if pod.node:
        pod.node.note_pod_event(pod, cluster.now_ms)
    job = pod.workload
    if job and job.spec and job.spec.batch and reason not in INTENDED:
        job.failed += reason == "deleted" or not job.spec.batch.ignores_disruption
        job.failures_in_a_row += 1
        job.last_failure_ms = cluster.now_ms


def _remove(cluster: Cluster, key: str, reason: str) -> LivePod:
    pod = cluster.changed_pod(key)
    for pdb in cluster.pdb_index.selecting(pod.shape):
        pdb.leave(pod)
    if pod.node:
        cluster.pod_counts.remove(pod, pod.node)
        pod.node.release(pod)
    if pod.active:
        _stop_counting(cluster, pod, reason)
    if pod.workload:
        del pod.workload.pods[key]
    for quota in cluster.quotas.get(pod.shape.namespace, {}).values() if cluster.quotas else ():
        quota.refund(key)
    del cluster.pods[key]
    cluster.ledger.pods_live -= not pod.shape.is_daemon
    return pod
