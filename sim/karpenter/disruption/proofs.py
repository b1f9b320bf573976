"""Proofs that a consolidation simulation would find nothing.

Whatever does not fit on the other nodes must share the one replacement. So if no cheaper type holds a lower bound on
that remainder, the node cannot go.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from sim.karpenter.context import Karpenter
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.disruption.reach import Reach, is_bounded
from sim.karpenter.scheduling.templates import Template
from sim.model.labels import SPOT
from sim.model.pods import PodShape
from sim.model.resources import add_into, less
from sim.state.records import LivePod

_FEW_NODES = 12
"""Beyond this many possible destinations, adding up their room costs more than it proves."""


Leftovers = list[list[PodShape]]
"""Sets of a node's pods. Of each set, at least one pod finds no room on the other nodes."""


class Remainder(NamedTuple):
    """At least this much must go on the replacement, which is one of these types of some template."""

    requests: dict[str, int]
    types: tuple[int, ...]


def shapes_of(pods: Iterable[LivePod]) -> Counter[PodShape]:
    return Counter([pod.shape for pod in pods if is_bounded(pod)])


class Proofs:
    def __init__(self, karpenter: Karpenter, reach: Reach) -> None:
        self.karpenter = karpenter
        self.fleet = karpenter.fleet
        self.reach = reach
        self.templates = karpenter.supply.templates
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
            yield types and types & template.holding({}, remainder.requests)

    def examine(self, candidate: Candidate, shapes: Mapping[PodShape, int], destinations: int) -> Leftovers | None:
        """None if the node cannot go."""
        homeless, leftovers, placeable = self.nothing(), Leftovers(), []
        for shape, count in shapes.items():
            if nodes := self.reach.nodes(shape) & destinations:
                placeable.append((nodes.bit_count(), nodes, shape, count))
            else:
                homeless = self.with_homeless(homeless, shape, count)
                leftovers.append([shape])
        if leftovers and not self._has_cheaper_type(candidate, homeless):
            return None
        placeable.sort(key=lambda entry: entry[0])
        for rivals, overflow in self._overflows(placeable):
            either = (reduce(or_, types) for types in zip(*map(self.reach.types, rivals), strict=True))
            add_into(overflow, homeless.requests)
            if not self._has_cheaper_type(candidate, Remainder(overflow, tuple(map(and_, homeless.types, either)))):
                return None
            leftovers.append(rivals)
        return leftovers

    def _overflows(
        self, placeable: list[tuple[int, int, PodShape, int]]
    ) -> Iterator[tuple[list[PodShape], dict[str, int]]]:
        """Pods with few places to go compete for them. Take those with the fewest, then more and more."""
        nodes, shapes = 0, list[PodShape]()
        for index, (_, more, shape, count) in enumerate(placeable):
            nodes |= more
            shapes = shapes + [shape] * count
            if nodes.bit_count() > _FEW_NODES:
                return
            widens = index + 1 == len(placeable) or placeable[index + 1][1] & ~nodes
            if widens and len(shapes) > 1 and (overflow := self._overflow(shapes, nodes)):
                yield shapes, overflow

    def _overflow(self, shapes: list[PodShape], nodes: int) -> dict[str, int]:
        """The least that cannot fit, by the number of pods that could and by the sum of the room."""
        frees = [self.fleet.room.free[node.slot] for node in self.karpenter.cluster.nodes.of(nodes)]
        resources = [name for name in shapes[0].requests if all(name in shape.requests for shape in shapes)]
        sizes = {name: sorted([shape.requests[name] for shape in shapes]) for name in resources}
        places = sum([min([free[name] // sizes[name][0] for name in resources]) for free in frees])
        found = {
            name: max(sum(amounts[: max(0, len(shapes) - places)]), sum(amounts) - sum([f[name] for f in frees]))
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
