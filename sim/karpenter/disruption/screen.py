"""Shortcuts that spare consolidation its simulations. They never change which command it finds.

First fit is not monotone, so a node is skipped only on proof that it cannot go, or when all that its last
simulation read is unchanged. The proof: pods that fit on no other node must share the one replacement, and no
type that holds them is cheaper.
"""

from collections import Counter
from collections.abc import Iterable

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.disruption.roster import Roster
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.scheduling.templates import Template
from sim.karpenter.scheduling.wishes import EVERY_NODE, SPREAD, Wish
from sim.model.labels import HOSTNAME, SPOT
from sim.model.pods import PodShape
from sim.model.resources import add_into, less
from sim.model.taints import untolerated
from sim.state.records import LivePod, StateNode


class Screen:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.karpenter = roster.karpenter
        self.cluster = roster.cluster
        self._supply: object = None
        self._within_limits: object = None
        self._disproved = 0
        """Nodes that cannot go. More room for their pods, or more types to choose from, reopens them."""
        self._failed = 0
        """Nodes whose simulation found nothing. Any change to what it read reopens them."""
        self._counts_zones = 0
        """Of those, the ones whose simulation read counts over domains other than hostnames."""
        self._reach: dict[PodShape, int] = {}
        """For each shape, a superset of the nodes that would take a pod of it."""
        self._holders: dict[PodShape, int] = {}
        """For each shape, the skipped nodes that hold a pod of it."""
        self._types_for: dict[PodShape, list[int]] = {}

    def worth_simulating(self, among: int, simulator: Simulator) -> int:
        self._catch_up()
        verdicts: dict[object, bool] = {}
        for node in self.cluster.nodes.of(among & ~self._disproved & ~self._failed):
            candidate = self.roster.candidates[node]
            homeless = self._homeless(candidate.movable, node.bit)
            case = (node.pool, node.offering, *homeless.items())
            if case not in verdicts:
                verdicts[case] = bool(homeless) and not self._has_cheaper_type(candidate, homeless)
            if verdicts[case]:
                self._disproved |= node.bit
                self._depend(node, homeless)
        crowd = simulator.pending or simulator.displaced
        return among & ~self._disproved & ~(0 if crowd else self._failed)

    def note_failure(self, node: StateNode, simulator: Simulator) -> None:
        candidate = self.roster.candidates[node]
        pods = candidate.movable
        plain = candidate.pool.policy != "Balanced" and not any(pod.spec.volumes for pod in pods)
        if plain and not simulator.pending and not simulator.displaced:
            shapes = dict.fromkeys(pod.shape for pod in pods)
            self._failed |= node.bit
            self._counts_zones |= node.bit * any(map(self._reads_far_counts, shapes))
            self._depend(node, shapes)

    def first_hopeless_prefix(self, listed: list[Candidate]) -> int:
        """The length from which the pods with nowhere else to go overflow every type."""
        self._catch_up()
        homeless, gone = Counter[PodShape](), 0
        for length, candidate in enumerate(listed, start=1):
            gone |= candidate.node.bit
            more = Counter(
                pod.shape for pod in candidate.movable if _is_placed(pod) and not self._reach_of(pod.shape) & ~gone
            )
            homeless += more
            if more and not any(types for _, types in self._holding(homeless)):
                return length
        return len(listed) + 1

    def _depend(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        for shape in shapes:
            self._reach_of(shape)
            self._holders[shape] = self._holders.get(shape, 0) | node.bit

    def _catch_up(self) -> None:
        changed, self.roster.changed = self.roster.changed, 0
        supply, limits = self.karpenter.supply, self._types_within_limits()
        if supply is not self._supply:
            self._supply, self._types_for, self._reach, self._holders = supply, {}, {}, {}
            self._disproved = self._failed = 0
        if limits != self._within_limits:
            self._within_limits, self._disproved, self._failed = limits, 0, 0
        if not changed:
            return
        self._disproved &= ~changed
        self._failed &= ~(changed | self._counts_zones)
        self._counts_zones = 0
        earlier, self._reach = self._reach, {}
        for shape, holders in self._holders.items():
            now = self._reach_of(shape)
            if now & changed:
                self._disproved &= ~holders
            if (now | earlier[shape]) & changed:
                self._failed &= ~holders
        skipped = self._disproved | self._failed
        self._holders = {shape: kept for shape, holders in self._holders.items() if (kept := holders & skipped)}

    def _types_within_limits(self) -> object:
        """Compares equal for as long as limits leave each candidate's simulation the same types to start from."""
        found = []
        for template in self.karpenter.supply.templates:
            headroom = less(template.pool.limits, self.karpenter.fleet.usage.get(template.pool.name, {}))
            ample = template.types & template.table.within({name: left // 2 - 1 for name, left in headroom.items()})
            found.append(None if ample == template.types else headroom)
        return found

    def _reach_of(self, shape: PodShape) -> int:
        reach = self._reach.get(shape)
        if reach is None:
            fleet = self.karpenter.fleet
            reach = fleet.room.fitting(shape.requests)
            if reach:
                steps, suiting = self.karpenter.wishes[shape].steps, 0
                for wish in steps:
                    suiting |= fleet.suiting(wish, None)
                reach &= suiting & ~self._capped(steps[-1])
            self._reach[shape] = reach
        return reach

    def _capped(self, wish: Wish) -> int:
        """The nodes that a rule which is never relaxed already closes to the pod."""
        closed, present = 0, self.cluster.nodes.present
        for rule in wish.rules:
            if (
                rule.key == HOSTNAME
                and rule.query.selector
                and rule.nodes == EVERY_NODE
                and rule.kind != "pod affinity"
            ):
                most = rule.max_skew - rule.query.matches(wish.shape) if rule.kind == SPREAD else 0
                closed |= self.cluster.tallies.of(rule.query).more_than(most) & present
        return closed

    def _reads_far_counts(self, shape: PodShape) -> bool:
        terms = [*shape.pod_terms, *self.cluster.tallies.carried_terms.selecting(shape)]
        return any(t.key != HOSTNAME or not t.anti for t in terms) or any(s.key != HOSTNAME for s in shape.spreads)

    def _homeless(self, pods: list[LivePod], own: int) -> dict[PodShape, int]:
        """How many pods of each shape are sure to find no other node."""
        found = {}
        for shape, count in Counter([pod.shape for pod in pods if _is_placed(pod)]).items():
            reach = self._reach_of(shape) & ~own & ~self.roster.shielded
            if reach.bit_count() < count and (left := count - self._places(shape, reach)) > 0:
                found[shape] = left
        return found

    def _places(self, shape: PodShape, reach: int) -> int:
        free = self.karpenter.fleet.room.free
        return sum(
            min(free[node.slot][name] // amount for name, amount in shape.requests.items())
            for node in self.cluster.nodes.of(reach)
        )

    def _holding(self, pods: dict[PodShape, int]) -> Iterable[tuple[Template, int]]:
        """For each pool, a superset of the types that could hold all of these pods."""
        total: dict[str, int] = {}
        for shape, count in pods.items():
            add_into(total, shape.requests, count)
        for index, template in enumerate(self.karpenter.supply.templates):
            types = template.types
            for shape in pods:
                types &= self._types_of(shape)[index]
            yield template, types and types & template.holding({}, total)

    def _types_of(self, shape: PodShape) -> list[int]:
        if shape not in self._types_for:
            steps = self.karpenter.wishes[shape].steps
            self._types_for[shape] = [_types_in(template, steps) for template in self.karpenter.supply.templates]
        return self._types_for[shape]

    def _has_cheaper_type(self, candidate: Candidate, pods: dict[PodShape, int]) -> bool:
        fleet, gate = self.karpenter.fleet, self.karpenter.settings.spot_to_spot
        from_spot = candidate.node.offering[2] == SPOT
        for template, types in self._holding(pods):
            if not types:
                continue
            headroom = less(template.pool.limits, fleet.usage.get(template.pool.name, {}))
            if template.pool.name == candidate.pool.name:
                headroom = {
                    name: left + fleet.hosts[candidate.node].capacity.get(name, 0) for name, left in headroom.items()
                }
            types &= template.table.within(headroom)
            spot = other = 0
            for outlet in template.table.outlets_for(template.requirements):
                cheaper = types & template.market.available[outlet] & ~outlet.prices.at_least(candidate.price)
                spot, other = (spot | cheaper, other) if outlet.capacity_type == SPOT else (spot, other | cheaper)
            if other or (spot.bit_count() >= SPOT_TO_SPOT_TYPES and gate if from_spot else spot):
                return True
        return False


def _is_placed(pod: LivePod) -> bool:
    """The proof leaves out a pod that may ignore shields, or whose rules the solver may forget for a missing volume."""
    return not pod.phase_pending and not pod.spec.volumes


def _types_in(template: Template, steps: list[Wish]) -> int:
    types = 0
    for wish in steps:
        if not untolerated(template.pool.taints, wish.tolerations) and template.requirements.intersects(
            wish.requirements
        ):
            types |= template.table.intersecting(wish.requirements)
    return types
