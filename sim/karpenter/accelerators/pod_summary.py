"""A candidate's movable pods, in the forms that the accelerators read."""

from collections import Counter
from collections.abc import Hashable
from functools import cache, cached_property

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.queue import queue_order
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet
from sim.state.records import LivePod
from sim.state.selection import PodQuery


class PodSummary:
    """The movable pods of one candidate. Each view is made when it is first read."""

    def __init__(self, summaries: "PodSummaries", candidate: Candidate) -> None:
        self._summaries = summaries
        self.node: NodeSet = candidate.node.bit
        self.pods = candidate.pods
        self.learned_by: object = None
        """The cache of pod data that has seen all of its shapes."""
        self._moving: dict[PodQuery, int] = {}

    @cached_property
    def queue(self) -> list[LivePod]:
        """The pods in the order in which the scheduler takes them."""
        return sorted(self.pods.movable, key=queue_order)

    @cached_property
    def shapes(self) -> set[PodShape]:
        return {pod.shape for pod in self.pods.movable}

    @cached_property
    def counts(self) -> tuple[tuple[PodShape, int], ...]:
        """The pods that a cost bound can reason about, counted by their representatives, the largest first.

        A pod that has not started may go to a node within `consolidateAfter`, and the scheduler may forget the limit
        on each node of a pod with volumes, so both are left out.
        """
        started = (pod for pod in self.queue if not pod.phase_pending)
        shapes = [pod.shape for pod in started if not (pod.spec.volumes and _is_limited_per_node(pod.shape))]
        return tuple(Counter(map(self._summaries.representative, shapes)).items())

    @cached_property
    def volumes(self) -> list[tuple[str, ...]]:
        return [pod.spec.volumes for pod in self.pods.movable if pod.spec.volumes]

    def count_moving(self, query: PodQuery) -> int:
        """How many pods the node's removal takes out of a topology group, provided that all their volumes exist."""
        count = self._moving.get(query)
        if count is None:
            shapes = self.shapes.intersection(self._summaries.cluster.pod_counts.shapes_matching(query))
            count = self._moving[query] = len([pod for pod in self.pods.movable if pod.shape in shapes and pod.active])
        return count


class PodSummaries:
    """Keeps each candidate's summary for as long as its pods stay the same."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._by_slot: dict[int, PodSummary] = {}
        self._representatives: dict[Hashable, PodShape] = {}
        self.representative = cache(self._representative)

    def of(self, candidate: Candidate) -> PodSummary:
        summary = self._by_slot.get(candidate.node.slot)
        if summary is None or summary.pods is not candidate.pods:
            summary = self._by_slot[candidate.node.slot] = PodSummary(self, candidate)
        return summary

    def _representative(self, shape: PodShape) -> PodShape:
        """The first shape seen that, once fully relaxed, suits exactly the same nodes and instance types."""
        if _is_limited_per_node(shape):
            return shape
        needs = (shape.requests, shape.node_rule, shape.preferred_nodes, shape.tolerations)
        return self._representatives.setdefault(needs, shape)


def _is_limited_per_node(shape: PodShape) -> bool:
    keys = [s.key for s in shape.spreads if s.hard] + [term.key for term in shape.pod_terms if not term.weight]
    return HOSTNAME in keys
