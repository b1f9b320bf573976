"""Which pods Karpenter plans for, and which it may move."""

from collections.abc import Iterable
from typing import NamedTuple

from sim.karpenter.context import KarpenterContext
from sim.karpenter.validity import why_ignored
from sim.model.units import FOREVER
from sim.model.workload_kinds import traits_of
from sim.state.cluster import Cluster
from sim.state.records import LivePod, PdbState, StateNode


class BackgroundPods(NamedTuple):
    """The pods that need a node in any case. Provisioning places them, and so does every disruption simulation."""

    pending: list[LivePod]
    """With the virtual pods of capacity buffers."""
    displaced: list[LivePod]
    """The pods of the nodes that are marked for deletion."""
    ignored: dict[LivePod, str]
    """The pending pods that Karpenter does not plan for, and why."""


def background_pods(karpenter: KarpenterContext) -> BackgroundPods:
    cluster, provider = karpenter.cluster, karpenter.provider
    found = BackgroundPods([], movable_pods(cluster, cluster.nodes.marked_for_deletion.values()), {})
    for pod in filter(is_provisionable, cluster.unbound.values()):
        if fault := why_ignored(cluster, pod, provider.cloud):
            found.ignored[pod] = fault
        else:
            found.pending.append(pod)
    found.pending.extend(virtual_pods(karpenter))
    return found


def virtual_pods(karpenter: KarpenterContext) -> list[LivePod]:
    buffers = karpenter.cluster.buffers.values() if karpenter.settings.capacity_buffer else ()
    return [pod for buffer in buffers for pod in buffer.pods]


def is_provisionable(pod: LivePod) -> bool:
    return pod.unschedulable and not pod.nominated_to and not pod.shape.is_node_bound


def is_reschedulable(pod: LivePod) -> bool:
    """A StatefulSet's pod is replaced only once it is gone, so it is planned for while it terminates."""
    return not pod.shape.is_node_bound and (pod.deleting_ms is None or traits_of(pod.shape.controller).stable_names)


def is_protected(cluster: Cluster, pod: LivePod) -> bool:
    if not pod.shape.protected_ms or not pod.active or cluster.now_ms >= pod.protected_until_ms:
        return False
    return pod.shape.protected_ms >= FOREVER or cluster.behavior.reads_do_not_disrupt_durations


def guarding_pdbs(cluster: Cluster, pod: LivePod) -> list[PdbState]:
    """The PDBs that Karpenter expects to have a say in the pod's eviction."""
    pdbs = cluster.pdb_index.selecting(pod.shape)
    if not pdbs or not pod.active or pod.shape.ignores_drain or is_protected(cluster, pod):
        return []
    if len(pdbs) > 1 and cluster.behavior.overlapping_pdbs_block:
        return pdbs
    return pdbs if pod.ready is not False else [pdb for pdb in pdbs if not pdb.spec.always_evicts_unhealthy]


def can_move_now(cluster: Cluster, pod: LivePod) -> bool:
    """Karpenter plans no capacity for a pod that it does not expect ever to evict."""
    if not cluster.behavior.skips_unevictable_pods:
        return is_reschedulable(pod)
    if not is_reschedulable(pod) or is_protected(cluster, pod):
        return False
    pdbs = guarding_pdbs(cluster, pod)
    if len(pdbs) > 1:
        return not cluster.behavior.overlapping_pdbs_block and not any(pdb.spec.never_allows for pdb in pdbs)
    return not pdbs or not pdbs[0].spec.never_allows


def movable_pods(cluster: Cluster, nodes: Iterable[StateNode]) -> list[LivePod]:
    return [pod for node in nodes for pod in node.pods.values() if can_move_now(cluster, pod)]
