"""Runs the partial simulations of one instant, and shares the steps that they have in common."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain

from sim.karpenter.accelerators.cost_bounds import CheaperTypes
from sim.karpenter.accelerators.partial_simulation.context import PartialSimulationContext
from sim.karpenter.accelerators.partial_simulation.replacement import Replacements
from sim.karpenter.accelerators.partial_simulation.simulation import PartialSimulation
from sim.karpenter.accelerators.partial_simulation.topology_limits import Removal
from sim.karpenter.accelerators.pod_summary import PodSummary
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.queue import queue_order
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class PartialSimulator:
    """Most steps go the same way whichever node is removed, so they are taken once and shared.

    A candidate follows the shared steps, first of the background pods and then of pods like its own, until it comes to
    one that its removal might change. From there it goes on alone.
    """

    def __init__(
        self, replacements: Replacements, background: list[LivePod], within_consolidate_after: NodeSet
    ) -> None:
        self._replacements = replacements
        self._placements = placements = replacements.bounds.placements
        self._within_consolidate_after = within_consolidate_after
        self._pod_data = placements.karpenter.pod_data
        self.background = background
        self._queue = sorted(background, key=queue_order)
        self._sort_keys = list(map(queue_order, self._queue))
        self._pod_data.learn({pod.shape for pod in background})
        self._learn_rewritten(background)
        self._version = -1
        self._prefixes: dict[int, PartialSimulation] = {}

    def simulate(self, candidates: list[Candidate], cheaper: CheaperTypes | None) -> PartialSimulation:
        """It goes no further than a certain failure. `cheaper` is None for drift, which has no such limit."""
        summaries = [self._placements.summaries.of(candidate) for candidate in candidates]
        has_every_volume = all(map(self._learn, summaries))
        if self._version != self._pod_data.constraints.version:
            self._start_afresh()
        if not has_every_volume:
            return self._prefixes[0]  # the scheduler does not take a pod with a missing volume out of the counts
        own, removed = summaries[0].queue, summaries[0].node
        if len(summaries) > 1:
            own = sorted([pod for summary in summaries for pod in summary.queue], key=queue_order)
            removed = sum([summary.node for summary in summaries])
        start = bisect_left(self._sort_keys, queue_order(own[0])) if own else 0
        shared = self._prefixes.get(start) or self._prefix(start)
        if shared.depends_on & removed:
            shared, start = self._prefixes[0], 0
        pods = self._merged_with_background(own, start) if start < len(self._queue) else iter(own)
        for pod in pods:
            if shared.has_stopped or (shared.unplaced and shared.has_failed(cheaper)):
                break
            following = shared.shared_step(pod, removed)
            if following is None:
                return shared.fork(Removal(removed, summaries, cheaper)).place(chain([pod], pods))
            shared = following
        return shared

    def _learn(self, summary: PodSummary) -> bool:
        """Index the constraints of a candidate's pods. Returns whether all their volumes exist."""
        if summary.learned_by is not self._pod_data:
            self._pod_data.learn(summary.shapes)
            summary.learned_by = self._pod_data
        if not summary.volumes:
            return True
        self._learn_rewritten(summary.queue)
        return all(map(self._placements.karpenter.volume_alternatives, summary.volumes))

    def _learn_rewritten(self, pods: list[LivePod]) -> None:
        """A spread that an earlier release narrows to a volume's zone may define the group of other pods too."""
        karpenter = self._placements.karpenter
        if not karpenter.cluster.behavior.volumes_narrow_only_nodes:
            self._pod_data.learn({karpenter.shape_as_read(pod) for pod in pods if pod.spec.volumes})

    def _start_afresh(self) -> None:
        """The shared steps were taken without counting pods for a constraint that has only now been seen."""
        context = PartialSimulationContext(self._placements, self._queue, self._within_consolidate_after)
        self._prefixes = {0: PartialSimulation(context, self._replacements.empty())}
        self._version = self._pod_data.constraints.version

    def _prefix(self, length: int) -> PartialSimulation:
        """The simulation of that many background pods, with no candidate."""
        start = max(shorter for shorter in self._prefixes if shorter < length)
        self._prefixes[length] = self._prefixes[start].fork(None).place(self._queue[start:length])
        return self._prefixes[length]

    def _merged_with_background(self, own: list[LivePod], start: int) -> Iterator[LivePod]:
        for pod in own:
            end = bisect_left(self._sort_keys, queue_order(pod), start)
            if end > start:
                yield from self._queue[start:end]
                start = end
            yield pod
        yield from self._queue[start:]
