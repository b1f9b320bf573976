"""Runs the partial simulations of one instant, and shares the steps that they have in common."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator

from sim.karpenter.accelerators.cost_bounds import CheaperTypes
from sim.karpenter.accelerators.partial_simulation.context import PartialSimulationContext
from sim.karpenter.accelerators.partial_simulation.replacement import Replacements
from sim.karpenter.accelerators.partial_simulation.simulation import PartialSimulation
from sim.karpenter.accelerators.partial_simulation.topology_limits import Removal
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.queue import queue_order
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class PartialSimulator:
    """The background pods that are ahead of a candidate's first pod mostly go the same way for every candidate.

    So each such prefix of the queue is placed once, and a candidate's simulation starts from a copy of it.
    """

    def __init__(
        self, replacements: Replacements, background: list[LivePod], within_consolidate_after: NodeSet
    ) -> None:
        self._replacements = replacements
        self._placements = placements = replacements.bounds.placements
        self._within_consolidate_after = within_consolidate_after
        self._pod_data = placements.karpenter.pod_data
        self._background = sorted(background, key=queue_order)
        self._sort_keys = list(map(queue_order, self._background))
        self._pod_data.learn({pod.shape for pod in background})
        self._learn_rewritten(background)
        self._version = -1
        self._prefixes: dict[int, PartialSimulation] = {}
        self._first_steps: dict[Hashable, PartialSimulation] = {}

    def simulate(self, candidate: Candidate, cheaper: CheaperTypes | None) -> PartialSimulation:
        """It goes no further than the candidate's last pod. `cheaper` is None for drift, which has no such limit."""
        summary, node = self._placements.summaries.of(candidate), candidate.node.bit
        self._pod_data.learn(summary.shapes)
        if summary.volumes:
            self._learn_rewritten(summary.queue)
        self._forget_if_constraints_changed()
        if not all(map(self._placements.karpenter.volume_alternatives, summary.volumes)):
            return self._prefixes[0]  # the scheduler does not take a pod with a missing volume out of the counts
        own = summary.queue
        start = bisect_left(self._sort_keys, queue_order(own[0])) if own else 0
        if self._prefix(start).depends_on & node:
            start = 0
        elif own and self._placements.karpenter.nodes.uninitialized:
            first_step = self._first_step(own[0], start)
            if first_step.took_uninitialized_node and not first_step.depends_on & node:
                return first_step
        return (
            self._prefixes[start].fork(Removal(node, summary, cheaper)).place(self._merged_with_background(own, start))
        )

    def _learn_rewritten(self, pods: list[LivePod]) -> None:
        """A spread that an earlier release narrows to a volume's zone may define the group of other pods too."""
        karpenter = self._placements.karpenter
        if not karpenter.cluster.behavior.volumes_narrow_only_nodes:
            self._pod_data.learn({karpenter.shape_as_read(pod) for pod in pods if pod.spec.volumes})

    def _forget_if_constraints_changed(self) -> None:
        """The shared steps were taken without counting pods for a constraint that has only now been seen."""
        if self._version != self._pod_data.constraints.version:
            context = PartialSimulationContext(self._placements, self._background, self._within_consolidate_after)
            self._prefixes, self._first_steps = {0: PartialSimulation(context, self._replacements.empty())}, {}
            self._version = self._pod_data.constraints.version

    def _prefix(self, length: int) -> PartialSimulation:
        """The simulation of that many background pods, with no candidate."""
        if length not in self._prefixes:
            start = max(shorter for shorter in self._prefixes if shorter < length)
            self._prefixes[length] = self._prefixes[start].fork(None).place(self._background[start:length])
        return self._prefixes[length]

    def _first_step(self, first: LivePod, start: int) -> PartialSimulation:
        """Where the first pod of any candidate would go if it were like this one. That often settles the matter."""
        case = (start, first.shape, first.phase_pending, first.spec.volumes)
        if case not in self._first_steps:
            self._first_steps[case] = self._prefixes[start].fork(None).place([first])
        return self._first_steps[case]

    def _merged_with_background(self, own: list[LivePod], start: int) -> Iterator[LivePod]:
        for pod in own:
            end = bisect_left(self._sort_keys, queue_order(pod), start)
            if end > start:
                yield from self._background[start:end]
                start = end
            yield pod
