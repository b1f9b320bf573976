"""The place where the disruption methods let an accelerator skip simulations."""

from collections.abc import Iterable

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.simulate import Simulator
from sim.state.masks import NodeSet


class CandidatePruner:
    """May rule out the candidates whose simulation is certain to find nothing. This base class rules out none.

    One instance lasts for a whole run.
    """

    def begin_search(self, simulator: Simulator) -> None:
        """Called before the other methods, each time that a disruption method looks for a command."""

    def undecided(self, nodes: NodeSet) -> NodeSet:
        """The nodes that single-node consolidation has not already been shown to leave alone."""
        return nodes

    def cannot_consolidate(self, candidate: Candidate) -> bool:
        """Asked only of the nodes that `undecided` gave in this search."""
        return False

    def cannot_consolidate_together(self, candidates: list[Candidate]) -> bool:
        return False

    def cannot_drift(self, candidate: Candidate) -> bool:
        """Whether the simulation is certain to put one of the candidate's pods on an uninitialized node."""
        return False

    def first_hopeless_prefix(self, candidates: Iterable[Candidate]) -> int | None:
        """The length from which no prefix of the candidates can be consolidated, if that is known."""
        return None
