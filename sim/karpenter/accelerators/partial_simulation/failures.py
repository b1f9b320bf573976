"""Keeps partial simulations, and the failures that they found, for as long as they hold."""

from sim.karpenter.accelerators.partial_simulation.context import LastingFacts
from sim.karpenter.accelerators.partial_simulation.simulator import PartialSimulator
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.replacement_types import ReplacementTypes
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.simulate import Simulator
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class KnownFailures:
    """Many events, such as a pod becoming Ready or a PDB closing, change nothing for the other candidates.

    Make a new instance when the templates or the pod data are rebuilt.
    """

    def __init__(self, index: CandidateIndex, placements: PlacementBounds, types: ReplacementTypes) -> None:
        self._index = index
        self._types = types
        self._facts = LastingFacts(placements, types)
        self._read_from: object = None
        self._forget()

    def _forget(self) -> None:
        self.nodes: NodeSet = 0
        """The candidates that cannot be consolidated alone."""
        self._cannot_drift: NodeSet = 0
        self.together: dict[tuple[Candidate, ...], bool] = {}
        """Whether these candidates are known not to be consolidated together."""
        self._background: list[LivePod] | None = None
        self._simulators: dict[NodeSet, PartialSimulator] = {}

    def refresh(self, simulator: Simulator, changed: NodeSet) -> None:
        index, self._simulator = self._index, simulator
        sources, earlier = (index.karpenter.version, index.within_consolidate_after), self._background
        if sources != self._read_from or (earlier is not None and earlier != simulator.pods_with([])):
            self._read_from = sources
            self._forget()
        self.nodes &= ~changed
        self._cannot_drift &= ~changed

    def cannot_consolidate(self, candidate: Candidate) -> bool:
        if has_failed := self.fails([candidate]):
            self.nodes |= candidate.node.bit
        return has_failed

    def cannot_drift(self, candidate: Candidate) -> bool:
        bit = candidate.node.bit
        if not bit & self._cannot_drift and self._partial(0).simulate([candidate], None).took_uninitialized_node:
            self._cannot_drift |= bit
        return bool(bit & self._cannot_drift)

    def fails(self, candidates: list[Candidate]) -> bool:
        cheaper = self._types.cheaper_than(*candidates)
        return self._partial(self._index.within_consolidate_after).simulate(candidates, cheaper).has_failed(cheaper)

    def _partial(self, within_consolidate_after: NodeSet) -> PartialSimulator:
        found = self._simulators.get(within_consolidate_after)
        if found is None:
            self._background = self._simulator.pods_with([])
            found = PartialSimulator(self._facts, self._background, within_consolidate_after)
            self._simulators[within_consolidate_after] = found
        return found
