"""Shortcuts that spare consolidation its simulations. They never change which command it finds.

First fit is not monotone, so a node is skipped only on proof that it cannot go, or when all that its last
simulation read is unchanged.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.proofs import Proofs
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.rehearsal import Rehearsals
from sim.karpenter.disruption.roster import Roster
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.scheduling.fleet import Look
from sim.model.pods import PodShape
from sim.model.resources import Amounts, fits
from sim.state.records import LivePod, StateNode


class Holders(dict[PodShape, int]):
    """For each shape, the nodes whose verdict rests on where its pods could go."""

    def note(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        for shape in shapes:
            self[shape] = self.get(shape, 0) | node.bit


class Offer(NamedTuple):
    """All that decides which pods a destination takes."""

    look: Look
    free: Amounts
    pods: frozenset[LivePod]

    def is_within(self, other: "Offer") -> bool:
        return self.look == other.look and self.pods >= other.pods and fits(self.free, other.free)


class Screen:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.karpenter = roster.karpenter
        self.fleet = roster.karpenter.fleet
        self.cluster = roster.cluster
        self._supply: object = None
        self._headrooms: list[dict[str, int] | None] = []
        """For each template. None while its limits have no say."""
        self._disproved = 0
        """Nodes that cannot go. More room for their pods, or more headroom, reopens them."""
        self._unproved = 0
        """Nodes on which the proofs have failed. They are not tried again while the same nodes are starting."""
        self._starting = 0
        self._unrehearsable = 0
        """Nodes that have needed the solver since they last changed. They are rehearsed only while some node starts."""
        self._proof_holders = Holders()
        self._offers: dict[int, Offer] = {}
        self._failed = 0
        """Nodes whose simulation found nothing. Any change to what it read reopens them."""
        self._failed_far = 0
        """Of those, the ones that any change at all reopens."""
        self._surroundings = (0, 0)
        self._failure_holders = Holders()
        self._reach_at_failure: dict[PodShape, int] = {}

    @property
    def _destinations(self) -> int:
        """A pod planned onto a node that is still starting counts as failed."""
        return self.fleet.everyone & ~self.fleet.starting & ~self.roster.shielded

    def undecided(self, among: int, simulator: Simulator) -> int:
        self._catch_up()
        return among & ~self._disproved & ~(0 if simulator.pending or simulator.displaced else self._failed)

    def sure_to_fail(self, simulator: Simulator) -> Callable[[Candidate], bool]:
        """A test, good for this instant, for candidates that single-node consolidation would leave."""
        if not self.fleet.starting or self._starting != self.fleet.starting:
            self._unproved, self._starting = 0, self.fleet.starting
        rehearsals = functools.cache(lambda: Rehearsals(self._reach, simulator, self.roster.shielded))
        return lambda candidate: self._disprove(candidate) or self._fails_rehearsal(candidate, rehearsals(), simulator)

    def _disprove(self, candidate: Candidate) -> bool:
        node = candidate.node
        if node.bit & self._unproved:
            return False
        grounds = self._proofs.grounds_against(candidate, self._destinations & ~node.bit)
        if grounds:
            self._disproved |= node.bit
            self._proof_holders.note(node, grounds)
        else:
            self._unproved |= node.bit
        return bool(grounds)

    def _fails_rehearsal(self, candidate: Candidate, rehearsals: Rehearsals, simulator: Simulator) -> bool:
        if self.fleet.starting and rehearsals.traps_at_once(candidate):
            return True
        if not self.fleet.starting and candidate.node.bit & self._unrehearsable:
            return False
        rehearsal = rehearsals.without(candidate)
        if rehearsal.took_starting_node or self._proofs.are_too_costly(candidate, rehearsal.leftovers):
            self.note_failure(candidate.node, simulator)
            return True
        self._unrehearsable |= candidate.node.bit
        return False

    def drift_trap(self, simulator: Simulator) -> Callable[[Candidate], bool]:
        """A test for candidates whose drift simulation would fail on a starting node. Drift knows no shields."""
        if not self.fleet.starting:
            return lambda _: False
        self._catch_up()
        rehearsals = Rehearsals(self._reach, simulator)
        return lambda candidate: rehearsals.traps_at_once(candidate) or rehearsals.without(candidate).took_starting_node

    def note_failure(self, node: StateNode, simulator: Simulator) -> None:
        if simulator.pending or simulator.displaced:
            return
        candidate = self.roster.candidates[node]
        if candidate.pool.policy != "Balanced" and not any(pod.spec.volumes for pod in candidate.movable):
            shapes = {shape: self._reach.nodes(shape) for shape in candidate.cargo.shapes}
            self._failed |= node.bit
            if any(map(self._reach.reads_beyond_node, shapes)):
                self._failed_far |= node.bit
            self._failure_holders.note(node, shapes)
            self._reach_at_failure.update(shapes)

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
            self._supply, self._reach = self.karpenter.supply, Reach(self.karpenter)
            self._proofs, self._headrooms = Proofs(self.karpenter, self._reach), self._find_headrooms()
            self._failed = self._disproved = 0
            self._proof_holders.clear()
        if changed:
            self._reach.forget_nodes()
            self._proofs.forget_nodes()
        self._notice_limits()
        self._notice_surroundings()
        if changed:
            self._reopen_proofs(changed)
            self._reopen_failures(changed)

    def _find_headrooms(self) -> list[dict[str, int] | None]:
        """A limit that leaves room for two of the pool's largest type has no say."""
        headrooms = [(template, self.fleet.headroom(template.pool)) for template in self.karpenter.supply.templates]
        return [None if template.affords(2, headroom) else headroom for template, headroom in headrooms]

    def _notice_limits(self) -> None:
        before, self._headrooms = self._headrooms, self._find_headrooms()
        if before != self._headrooms:
            self._failed = 0
            self._proofs.forget_limits()
            if any(map(_has_grown, before, self._headrooms)):
                self._disproved = 0
                self._proof_holders.clear()

    def _notice_surroundings(self) -> None:
        """A new affinity term may reach beyond its node, and a volume may move a node across its attach limit."""
        surroundings = (len(self.cluster.tallies.carriers), self.cluster.storage_changes)
        if surroundings != self._surroundings:
            self._surroundings, self._failed = surroundings, 0

    def _reopen_proofs(self, changed: int) -> None:
        self._disproved &= ~changed
        self._unrehearsable &= ~changed
        grown = self._grown(changed)
        if not grown:
            return
        for shape, holders in list(self._proof_holders.items()):
            if not holders & self._disproved or self._reach.meets(shape, grown):
                self._disproved &= ~self._proof_holders.pop(shape)

    def _grown(self, changed: int) -> int:
        """The destinations that may take a pod now that they would have refused before."""
        grown, destinations = 0, self._destinations & self.fleet.room.everyone
        for node in self.cluster.nodes.of(changed):
            before = self._offers.pop(node.slot, None)
            if node.bit & destinations:
                staying = frozenset(pod for pod in node.pods.values() if pod.active)
                now = self._offers[node.slot] = Offer(
                    self.fleet.hosts[node].look, self.fleet.room.free[node.slot], staying
                )
                if before is None or not now.is_within(before):
                    grown |= node.bit
        return grown

    def _reopen_failures(self, changed: int) -> None:
        self._failed &= ~(changed | self._failed_far)
        self._failed_far = 0
        for shape, holders in list(self._failure_holders.items()):
            if not holders & self._failed or (self._reach_at_failure[shape] | self._reach.nodes(shape)) & changed:
                self._failed &= ~holders
                del self._failure_holders[shape], self._reach_at_failure[shape]


def _has_grown(before: dict[str, int] | None, after: dict[str, int] | None) -> bool:
    return before is not None and (after is None or any(after[name] > left for name, left in before.items()))
