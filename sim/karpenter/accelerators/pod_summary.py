"""Pods, and each candidate's movable pods, in the forms that the accelerators read."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cache, cached_property
from operator import itemgetter

from sim.karpenter.accelerators.packed_amounts import Packer
from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.input import is_candidates_pod
from sim.karpenter.scheduling.queue import QueueOrder, queue_order
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.state.masks import NodeSet
from sim.state.records import LivePod
from sim.state.selection import PodQuery

ShapeCounts = tuple[tuple[PodShape, int], ...]


class PodKind:
    """Stands for all the pods that a disruption simulation treats alike. A pod with volumes is a kind of its own."""

    def __init__(self, summaries: "PodSummaries", pod: LivePod) -> None:
        self.pod = pod
        self.shape = shape = pod.shape
        self.data = summaries.karpenter.pod_data[shape]
        self.requests = summaries.packed_requests(shape)
        self.is_pending = pod.node is None
        self.is_candidates = is_candidates_pod(pod)
        self.has_started = not pod.phase_pending
        self.has_ports_or_volumes = bool(pod.spec.volumes or shape.ports)
        is_bounded = self.has_started and not (pod.spec.volumes and _is_limited_per_node(shape))
        self.representative = summaries.representative(shape) if is_bounded else None
        """None if a cost bound cannot reason about it. A pod that has not started may go to a node within
        `consolidateAfter`, and the scheduler may forget the limit on each node of a pod with volumes."""


KindQueue = list[tuple[QueueOrder, PodKind]]
"""Pods in the order in which the scheduler takes them."""


class PodSummary:
    """The movable pods of one candidate."""

    def __init__(self, summaries: "PodSummaries", candidate: Candidate) -> None:
        self._cluster = summaries.karpenter.cluster
        self.node: NodeSet = candidate.node.bit
        self.pods = candidate.pods
        self.queue = summaries.queue_of(self.pods.movable)
        self.with_volumes = [pod for pod in self.pods.movable if pod.spec.volumes]
        self._moving: dict[PodQuery, int] = {}

    @cached_property
    def counts(self) -> ShapeCounts:
        """The pods that a cost bound can reason about, counted by their representatives, the largest first."""
        return tuple(Counter([kind.representative for _, kind in self.queue if kind.representative]).items())

    def count_moving(self, query: PodQuery) -> int:
        """How many pods the node's removal takes out of a topology group, provided that all their volumes exist."""
        count = self._moving.get(query)
        if count is None:
            shapes = self._cluster.pod_counts.shapes_matching(query)
            count = self._moving[query] = len([pod for pod in self.pods.movable if pod.shape in shapes and pod.active])
        return count


class PodSummaries:
    """Keeps each candidate's summary while its pods stay the same. Make a new one when the pod data is rebuilt."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter
        self.packer = Packer()
        self.packed_requests = cache(lambda shape: self.packer.pack(shape.requests))
        self.representative = cache(self._representative)
        self._by_slot: dict[int, PodSummary] = {}
        self._kinds: dict[Hashable, PodKind] = {}
        self._representatives: dict[Hashable, PodShape] = {}

    def of(self, candidate: Candidate) -> PodSummary:
        summary = self._by_slot.get(candidate.node.slot)
        if summary is None or summary.pods is not candidate.pods:
            summary = self._by_slot[candidate.node.slot] = PodSummary(self, candidate)
        return summary

    def queue_of(self, pods: Iterable[LivePod]) -> KindQueue:
        return sorted([(queue_order(pod), self._kind_of(pod)) for pod in pods], key=itemgetter(0))

    def _kind_of(self, pod: LivePod) -> PodKind:
        if pod.spec.volumes:
            return PodKind(self, pod)
        key = (pod.shape, pod.phase_pending, pod.node and pod.node.marked_for_deletion)
        return self._kinds.get(key) or self._kinds.setdefault(key, PodKind(self, pod))

    def _representative(self, shape: PodShape) -> PodShape:
        """The first shape seen that, once fully relaxed, suits exactly the same nodes and instance types."""
        if _is_limited_per_node(shape):
            return shape
        needs = (shape.requests, shape.node_rule, shape.preferred_nodes, shape.tolerations)
        return self._representatives.setdefault(needs, shape)


def _is_limited_per_node(shape: PodShape) -> bool:
    keys = [s.key for s in shape.spreads if s.hard] + [term.key for term in shape.pod_terms if not term.weight]
    return HOSTNAME in keys
