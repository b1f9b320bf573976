"""Proofs that a consolidation simulation would find nothing.

Whatever does not fit on the other nodes must share the one replacement. So if no cheaper type holds a lower bound on
that remainder, the node cannot go.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import accumulate
from operator import and_, or_
from typing import NamedTuple

from sim.karpenter.context import Karpenter
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.scheduling.templates import Template
from sim.model.labels import SPOT
from sim.model.pods import PodShape
from sim.model.resources import Amounts, add_into, total_of
from sim.state.records import LivePod

_REMEMBERED = 4096
_FEW_NODES = 12
"""Beyond this many possible destinations, adding up their room costs more than it proves."""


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
        self._sizes = lru_cache(maxsize=_REMEMBERED)(_sizes)
        self._holding = lru_cache(maxsize=_REMEMBERED)(_types_holding)
        self._cheaper: dict[tuple[str, tuple[str, str, str]], list[tuple[int, int]]] = {}

    def forget_limits(self) -> None:
        self._cheaper = {}

    def nothing(self) -> Remainder:
        return Remainder({}, tuple(template.types for template in self.templates))

    def with_homeless(self, remainder: Remainder, shape: PodShape, count: int) -> Remainder:
        add_into(remainder.requests, shape.requests, count)
        return Remainder(remainder.requests, tuple(map(and_, remainder.types, self.reach.types(shape))))

    def holding(self, remainder: Remainder) -> Iterator[int]:
        for template, types in zip(self.templates, remainder.types, strict=True):
            yield types and types & self._holding(template, *remainder.requests.items())

    def grounds_against(self, candidate: Candidate, destinations: int) -> list[PodShape]:
        """The shapes whose lack of room shows that the node cannot go, in whatever order its pods are placed."""
        homeless, grounds, placeable = self.nothing(), [], []
        for shape, pods in candidate.by_shape.items():
            nodes = self.reach.nodes(shape) & destinations
            if not nodes:
                homeless = self.with_homeless(homeless, shape, len(pods))
                grounds.append(shape)
            elif nodes.bit_count() <= _FEW_NODES:
                placeable.append((nodes, pods))
        if grounds and not self._has_cheaper_type(candidate, homeless):
            return grounds
        for rivals, overflow in self._overflows(placeable):
            kinds = {self.reach.types(pod.shape) for pod in rivals}
            either = kinds.pop() if len(kinds) == 1 else tuple(reduce(or_, types) for types in zip(*kinds, strict=True))
            remainder = Remainder(total_of([overflow, homeless.requests]), tuple(map(and_, homeless.types, either)))
            if not self._has_cheaper_type(candidate, remainder):
                return grounds + [pod.shape for pod in rivals]
        return []

    def are_too_costly(self, candidate: Candidate, leftovers: list[LivePod]) -> bool:
        """Whether no cheaper node holds them. Pending pods are left out, as they may fail freely."""
        remainder = self.nothing()
        for pod in leftovers:
            if pod.node:
                remainder = self.with_homeless(remainder, pod.shape, 1)
        return bool(remainder.requests) and not self._has_cheaper_type(candidate, remainder)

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
            may_overflow = widens and len(rivals) > nodes.bit_count()
            if may_overflow and (overflow := self._overflow(tuple([pod.shape for pod in rivals]), nodes)):
                yield rivals, overflow

    def _overflow(self, shapes: tuple[PodShape, ...], nodes: int) -> dict[str, int]:
        """The least that cannot fit, by the number of pods that could and by the sum of the room."""
        frees = [self.fleet.room.free[node.slot] for node in self.karpenter.cluster.nodes.of(nodes)]
        sizes = self._sizes(shapes)
        left_out = len(shapes)
        for free in frees:
            left_out -= min([free[name] // least[1] for name, least in sizes])
        found = {}
        for name, least in sizes:
            short = least[-1]
            for free in frees:
                short -= free[name]
            if left_out > 0 or short > 0:
                found[name] = max(short, least[max(0, left_out)])
        return found

    def _has_cheaper_type(self, candidate: Candidate, remainder: Remainder) -> bool:
        node = candidate.node
        case = (node.pool, node.offering)
        if case not in self._cheaper:
            self._cheaper[case] = [self._cheaper_types(candidate, template) for template in self.templates]
        spot_types_needed = SPOT_TO_SPOT_TYPES if node.offering[2] == SPOT else 1
        for template, types, (spot, other) in zip(self.templates, remainder.types, self._cheaper[case], strict=True):
            if types & (spot | other):
                types &= self._holding(template, *remainder.requests.items())
                if types & other or (types & spot).bit_count() >= spot_types_needed:
                    return True
        return False

    def _cheaper_types(self, candidate: Candidate, template: Template) -> tuple[int, int]:
        """Those that the pool's limits allow and that are anywhere cheaper: as spot, and otherwise."""
        headroom = self.fleet.headroom(template.pool, without=[candidate.node])
        allowed, spot, other = template.table.within(headroom), 0, 0
        for outlet in template.table.outlets_for(template.requirements):
            cheaper = allowed & template.market.available[outlet] & ~outlet.prices.at_least(candidate.price)
            spot, other = (spot | cheaper, other) if outlet.capacity_type == SPOT else (spot, other | cheaper)
        barred = candidate.node.offering[2] == SPOT and not self.karpenter.settings.spot_to_spot
        return 0 if barred else spot, other


def _types_holding(template: Template, *requests: tuple[str, int]) -> int:
    return template.holding({}, dict(requests))


def _sizes(shapes: tuple[PodShape, ...]) -> list[tuple[str, list[int]]]:
    """For each resource that they all ask for, the least that none of them takes, then one, then two, and so on."""
    amounts = {name: sorted([shape.requests.get(name, 0) for shape in shapes]) for name in shapes[0].requests}
    return [(name, list(accumulate(each, initial=0))) for name, each in amounts.items() if each[0]]
