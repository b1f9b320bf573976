"""Runs the partial simulations of one instant, and shares the steps that they have in common."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

from sim.karpenter.accelerators.partial_simulation.context import LastingFacts, PartialSimulationContext
from sim.karpenter.accelerators.partial_simulation.simulation import PartialSimulation
from sim.karpenter.accelerators.pod_summary import KindQueue, PodKind
from sim.karpenter.accelerators.replacement_types import CheaperTypes
from sim.karpenter.disruption.candidates import Candidate
from sim.state.masks import NodeSet
from sim.state.records import LivePod

_order, _kind = itemgetter(0), itemgetter(1)


class PartialSimulator:
    """Most steps go the same way whichever node is removed, so they are taken once and shared.

    A candidate follows the shared steps, first of the background pods and then of pods like its own, until it comes to
    one that its removal might change. From there it goes on alone.
    """

    def __init__(self, facts: LastingFacts, background: list[LivePod], within_consolidate_after: NodeSet) -> None:
        self._facts = facts
        self._karpenter = facts.karpenter
        self._summaries = facts.placements.summaries
        self._constraints = facts.karpenter.pod_data.constraints
        self._within_consolidate_after = within_consolidate_after
        self._background = background
        queue = self._summaries.queue_of(background)
        self._orders, self._kinds = list(map(_order, queue)), list(map(_kind, queue))
        self._learn_volumes([pod for pod in background if pod.spec.volumes])
        self._version = -1
        self._prefixes: dict[int, PartialSimulation] = {}

    def simulate(self, candidates: list[Candidate], cheaper: CheaperTypes | None) -> PartialSimulation:
        """It goes no further than a certain failure. `cheaper` is None for drift, which has no such limit."""
        summaries = list(map(self._summaries.of, candidates))
        own = summaries[0]
        queue, removed, with_volumes = own.queue, own.node, own.with_volumes
        if len(summaries) > 1:
            queue = sorted([entry for one in summaries for entry in one.queue], key=_order)
            removed = sum([one.node for one in summaries])
            with_volumes = [pod for one in summaries for pod in one.with_volumes]
        has_every_volume = not with_volumes or self._learn_volumes(with_volumes)
        if self._version != self._constraints.version:
            self._start_afresh()
        if not has_every_volume:
            return self._prefixes[0]  # the scheduler does not take a pod with a missing volume out of the counts
        shared, pods = self._start_of(queue, removed)
        for pod in pods:
            if shared.has_stopped or (shared.unplaced and shared.has_failed(cheaper)):
                break
            following = shared.following.get(pod) or shared.shared_step(pod, removed)
            if following is None or following.depends_on & removed:
                return shared.without(summaries, removed, cheaper).place(chain([pod], pods))
            shared = following
        return shared

    def _learn_volumes(self, pods: list[LivePod]) -> bool:
        """Returns whether all their volumes exist.

        A spread that an earlier release narrows to a volume's zone may define the group of other pods too.
        """
        karpenter = self._karpenter
        for pod in () if karpenter.cluster.behavior.volumes_narrow_only_nodes else pods:
            karpenter.pod_data.__getitem__(karpenter.shape_as_read(pod))
        return all(karpenter.volume_alternatives(pod.spec.volumes) for pod in pods)

    def _start_afresh(self) -> None:
        """The shared steps were taken without counting pods for a constraint that has only now been seen."""
        context = PartialSimulationContext(self._facts, self._background, self._within_consolidate_after)
        self._prefixes = {0: PartialSimulation(context, self._facts.replacements.empty())}
        self._version = self._constraints.version

    def _start_of(self, own: KindQueue, removed: NodeSet) -> tuple[PartialSimulation, Iterator[PodKind]]:
        """The simulation of the background pods that come before the candidates' own, and the pods that follow."""
        start = bisect_left(self._orders, own[0][0]) if own else 0
        shared = self._prefixes.get(start) or self._prefix(start)
        if shared.depends_on & removed:
            shared, start = self._prefixes[0], 0
        return shared, self._merged(own, start) if start < len(self._kinds) else map(_kind, own)

    def _prefix(self, length: int) -> PartialSimulation:
        """The simulation of that many background pods, with no candidate."""
        start = max([shorter for shorter in self._prefixes if shorter < length])
        self._prefixes[length] = self._prefixes[start].copy().place(self._kinds[start:length])
        return self._prefixes[length]

    def _merged(self, own: KindQueue, start: int) -> Iterator[PodKind]:
        orders, kinds, end = self._orders, self._kinds, len(self._kinds)
        for order, kind in own:
            while start < end and orders[start] < order:
                yield kinds[start]
                start += 1
            yield kind
        yield from kinds[start:]
