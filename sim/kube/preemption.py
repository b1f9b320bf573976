"""Making room for a pod by deleting pods of lower priority."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sim.kube.eviction import disruptions_allowed
from sim.kube.filters import Filter, PodDelta
from sim.kube.scheduler import KubeScheduler
from sim.state.cluster import Cluster
from sim.state.records import LivePod, PdbState, StateNode


class Preemption(NamedTuple):
    """A way to make room for a pod: a node, and the pods to delete from it."""

    node: StateNode
    victims: list[LivePod]
    """Highest priority first."""
    broken_budgets: int

    @property
    def harm(self) -> tuple[int, ...]:
        priorities = [victim.shape.priority for victim in self.victims]
        weight = sum(priority + 2**31 for priority in priorities)
        return self.broken_budgets, priorities[0], weight, len(priorities), -_importance(self.victims[0])[1]


def preempt(scheduler: KubeScheduler, pod: LivePod, nominated: Sequence[LivePod] = ()) -> Preemption | None:
    cluster, outranked = scheduler.cluster, 0
    for priority, pod_counts in cluster.pod_counts.by_priority.items():
        if priority < pod.shape.priority:
            outranked |= pod_counts.more_than(0)
    if not pod.shape.preempts or not outranked:
        return None
    filters, promised = list(scheduler.filters(pod)), scheduler.promised(pod, nominated)
    nodes = cluster.nodes.of(outranked & scheduler.eligible(pod))
    offset = scheduler.random.draw("preempt", pod.key) % (len(nodes) or 1)
    enough, options = max(100, len(cluster.nodes.by_name) // 10), []
    for node in nodes[offset:] + nodes[:offset]:
        if option := _on_node(cluster, pod, node, filters, promised.get(node, [])):
            options.append(option)
            if len(options) >= enough and any(not option.broken_budgets for option in options):
                break
    return min(options, key=lambda option: option.harm, default=None)


def _importance(pod: LivePod) -> tuple[int, int]:
    return -pod.shape.priority, pod.bound_ms or 0


def _on_node(
    cluster: Cluster, pod: LivePod, node: StateNode, filters: list[Filter], waiting: list[LivePod]
) -> Preemption | None:
    """Take every lesser pod off, then put back each that still leaves room."""

    def fits_without(removed: list[LivePod]) -> bool:
        return all(test.allows(node, PodDelta(removed, waiting)) for test in filters)

    victims = sorted((p for p in node.pods.values() if p.shape.priority < pod.shape.priority), key=_importance)
    if not fits_without(victims):
        return None
    guarded = _beyond_budget(cluster, victims)
    for spared in [*guarded, *(victim for victim in victims if victim not in guarded)]:
        others = [victim for victim in victims if victim is not spared]
        if fits_without(others):
            victims = others
    return Preemption(node, victims, sum(victim in guarded for victim in victims)) if victims else None


def _beyond_budget(cluster: Cluster, pods: list[LivePod]) -> list[LivePod]:
    taken, found = Counter[PdbState](), []
    for pod in pods:
        pdbs = cluster.pdb_index.selecting(pod.shape)
        taken.update(pdbs)
        if any(taken[pdb] > disruptions_allowed(cluster, pdb) for pdb in pdbs):
            found.append(pod)
    return found
