"""Shortcuts that spare consolidation its simulations. They never change which command it finds.

First fit is not monotone, so a node is skipped only on proof that it cannot go, or when all that its last
simulation read is unchanged.
"""

from collections.abc import Iterable

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.proofs import Leftovers, Proofs, shapes_of
from sim.karpenter.disruption.reach import Reach, is_bounded
from sim.karpenter.disruption.roster import Roster
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.disruption.traps import Traps
from sim.model.pods import PodShape
from sim.model.resources import CPU, less
from sim.state.records import StateNode


class Holders(dict[PodShape, int]):
    """For each shape, the nodes whose verdict rests on where its pods could go."""

    def note(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        for shape in shapes:
            self[shape] = self.get(shape, 0) | node.bit


class Screen:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.karpenter = roster.karpenter
        self.fleet = roster.karpenter.fleet
        self.cluster = roster.cluster
        self._supply: object = None
        self._headrooms: list[dict[str, int] | None] = []
        self._examined = 0
        """Nodes that the proofs were tried on. More room for their pods, or more headroom, reopens them."""
        self._disproved = 0
        self._leftovers: dict[int, Leftovers] = {}
        self._proof_holders = Holders()
        self._failed = 0
        """Nodes whose simulation found nothing. Any change to what it read reopens them."""
        self._failed_far = 0
        """Of those, the ones that any change at all reopens."""
        self._failure_holders = Holders()
        self._reach_at_failure: dict[PodShape, int] = {}

    @property
    def _destinations(self) -> int:
        """A pod planned onto a node that is still starting counts as failed."""
        return self.fleet.everyone & ~self.fleet.starting & ~self.roster.shielded

    def worth_simulating(self, among: int, simulator: Simulator) -> int:
        self._catch_up()
        destinations = self._destinations
        for node in self.cluster.nodes.of(among & ~self._examined):
            candidate = self.roster.candidates[node]
            shapes = shapes_of(candidate.movable)
            self._proof_holders.note(node, shapes)
            leftovers = self._proofs.examine(candidate, shapes, destinations & ~node.bit)
            self._disproved |= node.bit * (leftovers is None)
            self._leftovers[node.slot] = leftovers or []
        self._examined |= among
        among &= ~self._disproved & ~(0 if simulator.pending or simulator.displaced else self._failed)
        if among.bit_count() < 2 or not self.fleet.starting:
            return among
        traps, candidates = Traps(self._reach, simulator, self.roster.shielded), self.roster.candidates
        nodes = self.cluster.nodes.of(among)
        return sum([node.bit for node in nodes if not traps.catch(candidates[node], self._leftovers[node.slot])])

    def note_failure(self, node: StateNode, simulator: Simulator) -> None:
        self._examined &= ~node.bit  # there may be less room now than when the proofs were tried
        candidate = self.roster.candidates[node]
        plain = candidate.pool.policy != "Balanced" and not any(pod.spec.volumes for pod in candidate.movable)
        if plain and not simulator.pending and not simulator.displaced:
            shapes = {pod.shape: self._reach.nodes(pod.shape) for pod in candidate.movable}
            self._failed |= node.bit
            self._failed_far |= node.bit * any(map(self._reach.reads_beyond_node, shapes))
            self._failure_holders.note(node, shapes)
            self._reach_at_failure.update(shapes)

    def first_hopeless_prefix(self, listed: Iterable[Candidate]) -> int | None:
        """The length from which the pods with nowhere else to go overflow every type."""
        self._catch_up()
        remainder, destinations = self._proofs.nothing(), self._destinations
        for length, candidate in enumerate(listed, start=1):
            destinations &= ~candidate.node.bit
            homeless = [pod for pod in candidate.movable if not self._reach.nodes(pod.shape) & destinations]
            for pod in filter(is_bounded, homeless):
                remainder = self._proofs.with_homeless(remainder, pod.shape, 1)
            if homeless and remainder.requests and not any(self._proofs.holding(remainder)):
                return length
        return None

    def _catch_up(self) -> None:
        changed, self.roster.changed = self.roster.changed, 0
        if self.karpenter.supply is not self._supply:
            self._supply, self._reach = self.karpenter.supply, Reach(self.karpenter)
            self._proofs, self._headrooms = Proofs(self.karpenter, self._reach), []
        if changed:
            self._reach.forget_nodes()
        self._notice_limits()
        if changed:
            self._reopen_proofs(changed)
            self._reopen_failures(changed)

    def _notice_limits(self) -> None:
        """A limit that leaves room for two of the pool's largest type has no say."""
        before, self._headrooms = self._headrooms, []
        for template in self.karpenter.supply.templates:
            headroom = less(template.pool.limits, self.fleet.usage.get(template.pool.name, {}))
            ample = template.table.within({name: left // 2 - 1 for name, left in headroom.items()})
            self._headrooms.append(headroom if template.types & ~ample else None)
        if before != self._headrooms or not before:
            self._failed = 0
            if len(before) != len(self._headrooms) or not before or any(map(_has_grown, before, self._headrooms)):
                self._examined = self._disproved = 0
                self._proof_holders.clear()
            self._proofs.forget_limits()

    def _reopen_proofs(self, changed: int) -> None:
        reopened, grown = changed, changed & self._destinations & self.fleet.room.everyone
        if grown:
            most = max(self.fleet.room.free[node.slot].get(CPU, 0) for node in self.cluster.nodes.of(grown))
            for shape, holders in self._proof_holders.items():
                if shape.requests.get(CPU, 0) <= most and self._reach.nodes(shape) & grown:
                    reopened |= holders
                    self._proof_holders[shape] = 0
        self._examined &= ~reopened
        self._disproved &= ~reopened

    def _reopen_failures(self, changed: int) -> None:
        self._failed &= ~(changed | self._failed_far)
        self._failed_far = 0
        for shape, holders in list(self._failure_holders.items()):
            if not holders & self._failed or (self._reach_at_failure[shape] | self._reach.nodes(shape)) & changed:
                self._failed &= ~holders
                del self._failure_holders[shape], self._reach_at_failure[shape]


def _has_grown(before: dict[str, int] | None, after: dict[str, int] | None) -> bool:
    return before is not None and (after is None or any(after[name] > left for name, left in before.items()))
