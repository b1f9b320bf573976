"""Why a pod was evicted or lost, and which field controls that."""

from typing import NamedTuple

from sim.analysis.findings.finding import BUDGETS, EXPIRE_AFTER, POOL_REQUIREMENTS, Cause, pod_field
from sim.analysis.phrases import called
from sim.state.cluster import Cluster
from sim.state.records import LivePod

_BY_NODE = {
    "drifted": "drift",
    "empty": "consolidation",
    "underutilized": "consolidation",
    "expired": "expiry",
    "scaled-down": "scale-down",
    "interrupted": "interruption",
    "unhealthy": "repair",
}
_BY_POD = {"deadline": "grace-period", "preempted": "preemption", "tainted": "taint", "deleted": "deletion"}

_WHAT_HAPPENED = {
    "drift": "drift replaced nodes of NodePool {pool}",
    "consolidation": "consolidation removed nodes of NodePool {pool}",
    "expiry": "nodes of NodePool {pool} reached their expireAfter, which ignores budgets and does not wait for a "
    "replacement",
    "interruption": "nodes of NodePool {pool} were interrupted, and drained before any replacement was ready",
    "reclaimed": "interrupted nodes of NodePool {pool} were reclaimed before their drain had ended",
    "grace-period": "the terminationGracePeriod of NodePool {pool} ran out, which overrides PDBs and do-not-disrupt",
    "repair": "unhealthy nodes of NodePool {pool} were deleted, without waiting for a replacement",
    "preemption": "pods of a higher priority preempted the pods",
    "taint": "a NoExecute taint removed the pods",
    "deletion": "the pods were deleted",
    "drain": "the pods' nodes were drained or deleted by hand",
    "scale-down": "static NodePool {pool} was scaled down, which ignores budgets",
    "pool-deleted": "NodePool {pool} was deleted, so all of its nodes were drained at once regardless of budgets",
    "undrained": (
        "the pods tolerate the taint karpenter.sh/disrupted, so they are never evicted. They stopped "
        "when their nodes in NodePool {pool} were terminated"
    ),
    "failure": "the pods' nodes failed with no warning",
}
POOL_FIELDS = {
    "expiry": EXPIRE_AFTER,
    "grace-period": "spec.template.spec.terminationGracePeriod",
    "consolidation": "spec.disruption",
    "drift": BUDGETS,
    "scale-down": "spec.replicas",
    "interruption": POOL_REQUIREMENTS,
    "reclaimed": POOL_REQUIREMENTS,
}


class EvictionCause(NamedTuple):
    """The disruption that removed a pod, voluntary or not, and the NodePool of its node."""

    kind: str
    pool: str

    def __str__(self) -> str:
        return _WHAT_HAPPENED[self.kind].format(pool=self.pool)

    @property
    def voluntary(self) -> bool:
        return self.kind in ("drift", "consolidation", "expiry", "drain", "pool-deleted", "scale-down")


def disruption_of(cluster: Cluster, pod: LivePod) -> EvictionCause:
    """The disruption behind a pod that has just been evicted, deleted, lost or marked not ready."""
    pool, node_reason = (pod.node.pool, pod.node.deletion_reason) if pod.node else ("", "")
    if pod.deletion_reason == "evicted":
        owner = cluster.pools.get(pool)
        orphaned = pod.node and pod.node.claim and (owner is None or owner.deleting)
        return EvictionCause(_BY_NODE.get(node_reason, "pool-deleted" if orphaned else "drain"), pool)
    if pod.deletion_reason == "deadline" and pod.node and pod.node.forced_ms is not None:
        return EvictionCause("repair", pool)
    unplanned = "reclaimed" if node_reason == "interrupted" else "failure"
    if node_reason and pod.shape.ignores_drain:
        unplanned = "undrained"
    return EvictionCause(_BY_POD.get(pod.deletion_reason, unplanned), pool)


def undrained(disruption: EvictionCause, owner: str) -> Cause:
    advice = f"Narrow the tolerations of {called(owner)}, so that they do not cover karpenter.sh/disrupted."
    facts = {"nodePool": disruption.pool}
    return Cause(disruption.kind, owner, pod_field(owner, "tolerations"), str(disruption), advice, facts)
