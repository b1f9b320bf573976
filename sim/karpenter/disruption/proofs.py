"""Proofs that a consolidation simulation would find nothing.

Whatever does not fit on the other nodes must share the one replacement. So if no cheaper type holds a lower bound on
that remainder, the node cannot go.
"""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from sim.karpenter.context import Karpenter
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.scheduling.templates import Template
from sim.model.labels import SPOT
from sim.model.pods import PodShape
from sim.model.resources import Amounts, add_into, less, total_of
from sim.model.values import Resources
from sim.state.records import LivePod

_FEW_NODES = 12
"""Beyond this many possible destinations, adding up their room costs more than it proves."""


Leftovers = list[list[LivePod]]
"""Sets of a node's pods. Of each set, at least one pod finds no room on the other nodes."""


class Remainder(NamedTuple):
    """At least this much must go on the replacement, which is one of these types of some template."""

    requests: dict[str, int]
    types: tuple[int, ...]


class Proofs:
    def __init__(self, karpenter: Karpenter, reach: Reach) -> None:
        self.karpenter = karpenter
        self.fleet = karpenter.fleet
        self.reach = reach
        self.templates = karpenter.supply.templates
        self._overflowing: dict[tuple[object, ...], Amounts] = {}
        self._cheaper: dict[tuple[str, tuple[str, str, str]], list[tuple[int, int]]] = {}

    def forget_nodes(self) -> None:
        self._overflowing = {}

    def forget_limits(self) -> None:
        self._cheaper = {}

    def nothing(self) -> Remainder:
        return Remainder({}, tuple(template.types for template in self.templates))

    def with_homeless(self, remainder: Remainder, shape: PodShape, count: int) -> Remainder:
        add_into(remainder.requests, shape.requests, count)
        return Remainder(remainder.requests, tuple(map(and_, remainder.types, self.reach.types(shape))))

    def holding(self, remainder: Remainder) -> Iterator[int]:
        for template, types in zip(self.templates, remainder.types, strict=True):
            yield types and types & template.holding({}, remainder.requests)

    def examine(self, candidate: Candidate, destinations: int) -> Leftovers | None:
        """None if the node cannot go."""
        homeless, leftovers, placeable = self.nothing(), Leftovers(), []
        for shape, pods in candidate.by_shape.items():
            nodes = self.reach.nodes(shape) & destinations
            if not nodes:
                homeless = self.with_homeless(homeless, shape, len(pods))
                leftovers += [[pod] for pod in pods]
            elif nodes.bit_count() <= _FEW_NODES:
                placeable.append((nodes, pods))
        if leftovers and not self._has_cheaper_type(candidate, homeless):
            return None
        for rivals, overflow in self._overflows(placeable):
            kinds = {self.reach.types(pod.shape) for pod in rivals}
            either = kinds.pop() if len(kinds) == 1 else tuple(reduce(or_, types) for types in zip(*kinds, strict=True))
            remainder = Remainder(total_of([overflow, homeless.requests]), tuple(map(and_, homeless.types, either)))
            if not self._has_cheaper_type(candidate, remainder):
                return None
            leftovers.append(rivals)
        return leftovers

    def leftovers(self, candidate: Candidate, destinations: int) -> Iterator[list[LivePod]]:
        """The same sets as `examine` gives, whatever a replacement would cost, and only as far as they are read."""
        placeable = []
        for shape, pods in candidate.by_shape.items():
            nodes = self.reach.nodes(shape) & destinations
            if not nodes:
                yield from ([pod] for pod in pods)
            elif nodes.bit_count() <= _FEW_NODES:
                placeable.append((nodes, pods))
        yield from (rivals for rivals, _ in self._overflows(placeable))

    def _overflows(self, placeable: list[tuple[int, list[LivePod]]]) -> Iterator[tuple[list[LivePod], Amounts]]:
        """Pods with few places to go compete for them. Take those with the fewest, then more and more."""
        nodes, rivals = 0, list[LivePod]()
        placeable.sort(key=lambda entry: entry[0].bit_count())
        for index, (more, pods) in enumerate(placeable):
            nodes |= more
            rivals = rivals + pods
            if nodes.bit_count() > _FEW_NODES:
                return
            widens = index + 1 == len(placeable) or placeable[index + 1][0] & ~nodes
            if widens and len(rivals) > nodes.bit_count():
                case = (nodes, *[pod.shape.requests for pod in rivals])
                if case not in self._overflowing:
                    self._overflowing[case] = self._overflow([pod.shape.requests for pod in rivals], nodes)
                if self._overflowing[case]:
                    yield rivals, self._overflowing[case]

    def _overflow(self, requests: list[Resources], nodes: int) -> dict[str, int]:
        """The least that cannot fit, by the number of pods that could and by the sum of the room."""
        frees = [self.fleet.room.free[node.slot] for node in self.karpenter.cluster.nodes.of(nodes)]
        sizes = {name: sorted([one.get(name, 0) for one in requests]) for name in requests[0]}
        sizes = {name: amounts for name, amounts in sizes.items() if amounts[0]}
        places = sum([min([free[name] // amounts[0] for name, amounts in sizes.items()]) for free in frees])
        found = {
            name: max(sum(amounts[: max(0, len(requests) - places)]), sum(amounts) - sum([f[name] for f in frees]))
            for name, amounts in sizes.items()
        }
        return {name: amount for name, amount in found.items() if amount > 0}

    def _has_cheaper_type(self, candidate: Candidate, remainder: Remainder) -> bool:
        node = candidate.node
        case = (node.pool, node.offering)
        if case not in self._cheaper:
            self._cheaper[case] = [self._cheaper_types(candidate, template) for template in self.templates]
        for template, types, (spot, other) in zip(self.templates, remainder.types, self._cheaper[case], strict=True):
            if types & (spot | other):
                types &= template.holding({}, remainder.requests)
                if types & other or (types & spot).bit_count() >= (
                    SPOT_TO_SPOT_TYPES if node.offering[2] == SPOT else 1
                ):
                    return True
        return False

    def _cheaper_types(self, candidate: Candidate, template: Template) -> tuple[int, int]:
        """Those that the pool's limits allow and that are anywhere cheaper: as spot, and otherwise."""
        headroom = less(template.pool.limits, self.fleet.usage.get(template.pool.name, {}))
        if template.pool is candidate.pool:
            freed = self.fleet.hosts[candidate.node].capacity
            headroom = {name: left + freed.get(name, 0) for name, left in headroom.items()}
        allowed, spot, other = template.table.within(headroom), 0, 0
        for outlet in template.table.outlets_for(template.requirements):
            cheaper = allowed & template.market.available[outlet] & ~outlet.prices.at_least(candidate.price)
            spot, other = (spot | cheaper, other) if outlet.capacity_type == SPOT else (spot, other | cheaper)
        barred = candidate.node.offering[2] == SPOT and not self.karpenter.settings.spot_to_spot
        return 0 if barred else spot, other
