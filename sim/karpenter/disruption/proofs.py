"""Proofs that a consolidation simulation would find nothing.

Whatever does not fit on the other nodes must share the one replacement. So if no cheaper type holds a lower bound on
that remainder, the node cannot go.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import lru_cache, reduce
from itertools import accumulate
from operator import and_, or_

from msgspec import Struct

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.labels import SPOT
from sim.model.pods import PodShape
from sim.model.resources import Amounts, add_into
from sim.state.records import LivePod

_REMEMBERED = 4096
_FEW_NODES = 12
"""Beyond this many possible destinations, adding up their room costs more than it proves."""


Rivals = tuple[tuple[PodShape, int], ...]
"""So many pods of each shape."""
Smallest = tuple[tuple[str, int], ...]


class Overflow(Struct):
    """At least this much must go on the replacement, which is one of these types of some template."""

    requests: dict[str, int]
    types: tuple[int, ...]


class CostBounds:
    def __init__(self, karpenter: KarpenterContext, reach: PlacementBounds) -> None:
        self.karpenter = karpenter
        self.fleet = karpenter.fleet
        self.reach = reach
        self.templates = karpenter.supply.templates
        self._every_type = tuple(template.types for template in self.templates)
        self._sizes = lru_cache(maxsize=_REMEMBERED)(_sizes)
        self._holding = lru_cache(maxsize=_REMEMBERED)(_types_holding)
        self._rooms: dict[tuple[int, Smallest], tuple[int, Amounts]] = {}
        self._cheaper: dict[Hashable, list[tuple[int, int]]] = {}

    def forget_nodes(self) -> None:
        self._rooms = {}

    def forget_limits(self) -> None:
        self._cheaper = {}

    def nothing(self) -> Overflow:
        return Overflow({}, self._every_type)

    def with_homeless(self, remainder: Overflow, shape: PodShape, count: int) -> Overflow:
        add_into(remainder.requests, shape.requests, count)
        return Overflow(remainder.requests, tuple(map(and_, remainder.types, self.reach.types(shape))))

    def holding(self, remainder: Overflow) -> Iterator[int]:
        for template, types in zip(self.templates, remainder.types, strict=True):
            yield types and types & self._holding(template, *remainder.requests.items())

    def grounds_against(self, candidate: Candidate, destinations: int) -> list[PodShape]:
        """The shapes whose lack of room shows that the node cannot go, in whatever order its pods are placed."""
        homeless, grounds, placeable = self.nothing(), [], []
        for shape, count in candidate.cargo.counts.items():
            nodes = self.reach.nodes(shape) & destinations
            if not nodes:
                homeless = self.with_homeless(homeless, shape, count)
                grounds.append(shape)
            elif nodes.bit_count() <= _FEW_NODES:
                placeable.append((nodes, shape, count))
        if grounds and not self._has_cheaper_type(candidate, homeless):
            return grounds
        for rivals, overflow in self._overflows(placeable):
            kinds = {self.reach.types(shape) for shape, _ in rivals}
            either = kinds.pop() if len(kinds) == 1 else tuple(reduce(or_, types) for types in zip(*kinds, strict=True))
            add_into(overflow, homeless.requests)
            if not self._has_cheaper_type(candidate, Overflow(overflow, tuple(map(and_, homeless.types, either)))):
                return grounds + [shape for shape, _ in rivals]
        return []

    def are_too_costly(self, candidate: Candidate, leftovers: list[LivePod]) -> bool:
        """Whether no cheaper node holds them. Pending pods are left out, as they may fail freely."""
        remainder, stand_in = self.nothing(), self.karpenter.wishes.stand_in
        for shape, count in Counter([stand_in(pod.shape) for pod in leftovers if pod.node]).items():
            remainder = self.with_homeless(remainder, shape, count)
        return bool(remainder.requests) and not self._has_cheaper_type(candidate, remainder)

    def _overflows(self, placeable: list[tuple[int, PodShape, int]]) -> Iterator[tuple[Rivals, dict[str, int]]]:
        """Pods with few places to go compete for them. Take those with the fewest, then more and more."""
        rivals: Rivals = ()
        nodes = pods = 0
        placeable.sort(key=lambda entry: entry[0].bit_count())
        for index, (more, shape, count) in enumerate(placeable):
            nodes, rivals, pods = nodes | more, (*rivals, (shape, count)), pods + count
            if nodes.bit_count() > _FEW_NODES:
                return
            has_all_rivals = index + 1 == len(placeable) or placeable[index + 1][0] & ~nodes
            if has_all_rivals and pods > nodes.bit_count() and (overflow := self._overflow(rivals, pods, nodes)):
                yield rivals, overflow

    def _overflow(self, rivals: Rivals, pods: int, nodes: int) -> dict[str, int]:
        """The least that cannot fit, by the number of pods that could and by the sum of the room."""
        smallest, running_totals = self._sizes(rivals)
        if (nodes, smallest) not in self._rooms:
            self._rooms[nodes, smallest] = self._room(nodes, smallest)
        places, room = self._rooms[nodes, smallest]
        left_out, found = max(0, pods - places), {}
        for name, totals in running_totals.items():
            if amount := max(totals[left_out], totals[-1] - room[name]):
                found[name] = amount
        return found

    def _room(self, nodes: int, smallest: Smallest) -> tuple[int, Amounts]:
        """How many pods of the smallest size the nodes could take, and all that they have free."""
        frees = [self.fleet.room.free[node.slot] for node in self.karpenter.cluster.nodes.of(nodes)]
        places = sum([min([free[name] // amount for name, amount in smallest]) for free in frees])
        return places, {name: sum([free[name] for free in frees]) for name, _ in smallest}

    def _has_cheaper_type(self, candidate: Candidate, remainder: Overflow) -> bool:
        node = candidate.node
        case = (node.pool, node.offering, node.node and node.node.capacity)
        if case not in self._cheaper:
            self._cheaper[case] = [self._cheaper_types(candidate, template) for template in self.templates]
        spot_types_needed = SPOT_TO_SPOT_TYPES if node.offering[2] == SPOT else 1
        for template, types, (spot, other) in zip(self.templates, remainder.types, self._cheaper[case], strict=True):
            if types & (spot | other):
                types &= self._holding(template, *remainder.requests.items())
                if types & other or (types & spot).bit_count() >= spot_types_needed:
                    return True
        return False

    def _cheaper_types(self, candidate: Candidate, template: NodeClaimTemplate) -> tuple[int, int]:
        """Those that the pool's limits allow and that are anywhere cheaper: as spot, and otherwise."""
        headroom = self.fleet.headroom(template.pool, without=[candidate.node])
        allowed, spot, other = template.table.within(headroom), 0, 0
        for outlet in template.table.outlets_for(template.requirements):
            cheaper = allowed & template.market.available[outlet] & ~outlet.prices.at_least(candidate.price)
            spot, other = (spot | cheaper, other) if outlet.capacity_type == SPOT else (spot, other | cheaper)
        barred = candidate.node.offering[2] == SPOT and not self.karpenter.settings.spot_to_spot
        return 0 if barred else spot, other


def _types_holding(template: NodeClaimTemplate, *requests: tuple[str, int]) -> int:
    return template.holding({}, dict(requests))


def _sizes(rivals: Rivals) -> tuple[Smallest, dict[str, list[int]]]:
    """Of each resource that they all ask for: the least that one takes, and that none, one, two and so on take."""
    requests = [shape.requests for shape, count in rivals for _ in range(count)]
    amounts = {name: sorted([one.get(name, 0) for one in requests]) for name in requests[0]}
    totals = {name: list(accumulate(each, initial=0)) for name, each in amounts.items() if each[0]}
    return tuple([(name, amounts[name][0]) for name in totals]), totals
