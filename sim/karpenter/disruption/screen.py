"""Shortcuts that spare drift and consolidation their simulations. They never change which command is found.

A node is skipped on an earlier verdict that still stands, on a proof that it cannot go, or when its rehearsal fails.
"""

import functools
from collections.abc import Callable, Iterable

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.proofs import CostBounds
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.disruption.rehearsal import PartialSimulations
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.disruption.verdicts import BoundCache, FailureCache


class Screen:
    def __init__(self, roster: CandidateIndex) -> None:
        self.roster = roster
        self.karpenter = roster.karpenter
        self.fleet = roster.karpenter.fleet
        self.cluster = roster.cluster
        self._supply: object = None
        self._headrooms: list[dict[str, int] | None] = []
        """For each template. None while its limits have no say."""
        self._unproved = 0
        """Nodes on which the proofs have failed. They are not tried again while the same nodes are starting."""
        self._starting = 0
        self._unrehearsable = 0
        """Nodes that have needed the solver since they last changed. They are rehearsed only while some node starts."""

    @property
    def _destinations(self) -> int:
        """A pod planned onto a node that is still starting counts as failed."""
        return self.fleet.everyone & ~self.fleet.starting & ~self.roster.shielded

    def undecided(self, among: int, simulator: Simulator) -> int:
        self._catch_up()
        return among & ~self._disproved.nodes & ~(0 if simulator.has_crowd else self._failed.nodes)

    def sure_to_fail(self, simulator: Simulator) -> Callable[[Candidate], bool]:
        """A test, good for this instant, for candidates that single-node consolidation would leave."""
        if not self.fleet.starting or self._starting != self.fleet.starting:
            self._unproved, self._starting = 0, self.fleet.starting
        rehearsals = functools.cache(lambda: PartialSimulations(self._reach, simulator, self.roster.shielded))
        return lambda candidate: self._disprove(candidate) or self._fails_rehearsal(candidate, rehearsals(), simulator)

    def _disprove(self, candidate: Candidate) -> bool:
        node = candidate.node
        if node.bit & self._unproved:
            return False
        grounds = self._proofs.grounds_against(candidate, self._destinations & ~node.bit)
        if grounds:
            self._disproved.add(node, grounds)
        else:
            self._unproved |= node.bit
        return bool(grounds)

    def _fails_rehearsal(self, candidate: Candidate, rehearsals: PartialSimulations, simulator: Simulator) -> bool:
        if not self.fleet.starting and candidate.node.bit & self._unrehearsable:
            return False
        rehearsal = rehearsals.without(candidate)
        if rehearsal.took_starting_node or self._proofs.are_too_costly(candidate, rehearsal.leftovers):
            self.note_failure(candidate, simulator)
            return True
        self._unrehearsable |= candidate.node.bit
        return False

    def drift_trap(self, simulator: Simulator) -> Callable[[Candidate], bool]:
        """A test for candidates whose drift simulation would fail on a starting node. Drift knows no shields."""
        if not self.fleet.starting:
            return lambda _: False
        self._catch_up()
        rehearsals = PartialSimulations(self._reach, simulator)
        return lambda candidate: rehearsals.without(candidate).took_starting_node

    def note_failure(self, candidate: Candidate, simulator: Simulator) -> None:
        if not simulator.has_crowd:
            self._failed.note(candidate)

    def first_hopeless_prefix(self, listed: Iterable[Candidate]) -> int | None:
        """The length from which the pods with nowhere else to go overflow every type."""
        self._catch_up()
        remainder, destinations = self._proofs.nothing(), self._destinations
        for length, candidate in enumerate(listed, start=1):
            destinations &= ~candidate.node.bit
            homeless = [shape for shape in candidate.cargo.counts if not self._reach.nodes(shape) & destinations]
            for shape in homeless:
                remainder = self._proofs.with_homeless(remainder, shape, candidate.cargo.counts[shape])
            if homeless and not any(self._proofs.holding(remainder)):
                return length
        return None

    def _catch_up(self) -> None:
        changed, self.roster.changed = self.roster.changed, 0
        if self.karpenter.supply is not self._supply:
            self._supply, self._reach = self.karpenter.supply, PlacementBounds(self.karpenter)
            self._proofs, self._headrooms = CostBounds(self.karpenter, self._reach), self._find_headrooms()
            self._disproved, self._failed = BoundCache(self._reach), FailureCache(self._reach)
        if changed:
            self._reach.forget_nodes()
            self._proofs.forget_nodes()
            self._unrehearsable &= ~changed
            self._disproved.reopen(changed, self._destinations)
        self._failed.reopen(changed)
        self._notice_limits()

    def _find_headrooms(self) -> list[dict[str, int] | None]:
        """A limit that leaves room for two of the pool's largest type has no say."""
        headrooms = [(template, self.fleet.headroom(template.pool)) for template in self.karpenter.supply.templates]
        return [None if template.affords(2, headroom) else headroom for template, headroom in headrooms]

    def _notice_limits(self) -> None:
        before, self._headrooms = self._headrooms, self._find_headrooms()
        if before != self._headrooms:
            self._failed.clear()
            self._proofs.forget_limits()
            if any(map(_has_grown, before, self._headrooms)):
                self._disproved.clear()


def _has_grown(before: dict[str, int] | None, after: dict[str, int] | None) -> bool:
    return before is not None and (after is None or any(after[name] > left for name, left in before.items()))
