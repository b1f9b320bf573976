"""The `cost_bounds` accelerator.

It skips a consolidation simulation when no cheaper instance type could hold the pods that will be left over.

That is sound because whatever does not fit on the other nodes must share the one replacement. The bound on those pods
holds in whatever order they are placed. `BoundCache` says what invalidates a bound that was proved.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from operator import and_, itemgetter, or_

from msgspec import Struct

from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.pod_summary import ShapeCounts
from sim.karpenter.accelerators.replacement_types import CACHE_SIZE, CheaperTypes, Overflow, ReplacementTypes
from sim.karpenter.disruption.candidates import Candidate
from sim.model.pods import PodShape
from sim.model.resources import add_into
from sim.state.masks import NodeSet, TypeSet

_FEW_NODES = 2
"""With more possible destinations than this, adding up their room costs more than it saves."""


class CostBound(Struct):
    """A proof that some pods cannot be consolidated, which holds whenever the other nodes have too little room."""

    unplaced: ShapeCounts
    """The pods that must have no other node."""
    competing: ShapeCounts = ()
    places: int = 0
    """The other nodes may have room for this many of the competing pods."""

    @property
    def shapes(self) -> list[PodShape]:
        return [shape for shape, _ in self.unplaced + self.competing]


class _Case(Struct):
    """Some pods, the types that may replace their nodes, and the last bound of each kind that was proved for them."""

    cheaper: CheaperTypes
    pods: ShapeCounts
    plain: CostBound | None = None
    with_competing: CostBound | None = None


class CostBounds:
    """Proves that candidates cannot be consolidated.

    Call `forget_limits` when a nearly reached limit changes. Make a new instance when the templates are rebuilt.
    """

    def __init__(self, placements: PlacementBounds, types: ReplacementTypes) -> None:
        self._placements = placements
        self._summaries = placements.summaries
        self._types = types
        self._are_too_costly = lru_cache(maxsize=4 * CACHE_SIZE)(self._find_too_costly)
        self._are_too_many = lru_cache(maxsize=8 * CACHE_SIZE)(self._find_too_many)
        self._smallest_sums = lru_cache(maxsize=4 * CACHE_SIZE)(_smallest_sums)
        self._overflow_of = lru_cache(maxsize=CACHE_SIZE)(self._find_overflow)
        self._case_for = lru_cache(maxsize=4 * CACHE_SIZE)(_Case)
        self._case_of = lru_cache(maxsize=CACHE_SIZE)(self._find_case)

    def forget_limits(self) -> None:
        self._case_of.cache_clear()

    def bound_of(
        self, candidates: list[Candidate], destinations: NodeSet, *, seeks_new: bool = True
    ) -> CostBound | None:
        """Room comes and is soon used, so an earlier bound often holds again, and is far cheaper to check."""
        case = self._case_of(*candidates)
        for candidate in candidates:
            destinations &= ~candidate.node.bit
        if case.plain and self._holds(case.plain, destinations):
            return case.plain
        if case.with_competing and self._holds(case.with_competing, destinations):
            return case.with_competing
        bound = self._prove(case.cheaper, case.pods, destinations) if seeks_new else None
        if bound and bound.competing:
            case.with_competing = bound
        elif bound:
            case.plain = bound
        return bound

    def _holds(self, bound: CostBound, destinations: NodeSet) -> bool:
        nodes_of, nodes = self._placements.nodes, 0
        for shape, _ in bound.unplaced:
            if nodes_of[shape] & destinations:
                return False
        for shape, _ in bound.competing:
            nodes |= nodes_of[shape]
        nodes &= destinations
        return not nodes or (
            nodes.bit_count() <= bound.places
            and self._placements.places(nodes, self._smallest_sums(bound.competing)) <= bound.places
        )

    def _prove(self, cheaper: CheaperTypes, pods: ShapeCounts, destinations: NodeSet) -> CostBound | None:
        without_node, with_few_nodes, nodes_of = [], [], self._placements.nodes
        for entry in pods:
            nodes = nodes_of[entry[0]] & destinations
            if not nodes:
                without_node.append(entry)
            elif (number := nodes.bit_count()) <= _FEW_NODES:
                with_few_nodes.append((number, nodes, entry))
        unplaced = tuple(without_node)
        if unplaced and self._are_too_costly(cheaper, unplaced):
            return CostBound(self._fewest_blocking(cheaper, unplaced))
        return self._short_of_places(cheaper, unplaced, with_few_nodes) if with_few_nodes else None

    def first_hopeless_prefix(self, candidates: Iterable[Candidate], destinations: NodeSet) -> int | None:
        """The number of candidates from which the pods with no other node are too much for every instance type."""
        unplaced: ShapeCounts = ()
        nodes_of = self._placements.nodes
        for length, candidate in enumerate(candidates, start=1):
            destinations &= ~candidate.node.bit
            without_node = [one for one in self._summaries.of(candidate).counts if not nodes_of[one[0]] & destinations]
            unplaced += tuple(without_node)
            if without_node and self._are_too_costly(self._types.any_price, unplaced):
                return length
        return None

    def _find_case(self, *candidates: Candidate) -> _Case:
        counts: dict[PodShape, int] = {}
        for candidate in candidates:
            for shape, count in self._summaries.of(candidate).counts:
                counts[shape] = counts.get(shape, 0) + count
        return self._case_for(self._types.cheaper_than(*candidates), tuple(counts.items()))

    def _short_of_places(
        self, cheaper: CheaperTypes, unplaced: ShapeCounts, pods: list[tuple[int, NodeSet, tuple[PodShape, int]]]
    ) -> CostBound | None:
        """Pods with few possible nodes compete for them. Start from those with the fewest, and add more and more."""
        competing: ShapeCounts = ()
        nodes = total = 0
        for _, own_nodes, entry in sorted(pods, key=itemgetter(0)):
            nodes, competing, total = nodes | own_nodes, (*competing, entry), total + entry[1]
            if (number := nodes.bit_count()) > _FEW_NODES:
                break
            if total > number:
                left_out = total - self._placements.places(nodes, self._smallest_sums(competing))
                if left_out > 0 and self._are_too_many(cheaper, unplaced, competing, left_out):
                    while left_out > 1 and self._are_too_many(cheaper, unplaced, competing, left_out - 1):
                        left_out -= 1
                    return CostBound(unplaced, competing, total - left_out)
        return None

    def _find_too_many(self, cheaper: CheaperTypes, unplaced: ShapeCounts, competing: ShapeCounts, count: int) -> bool:
        """Whether no cheaper type holds the unplaced pods and any `count` of the competing ones."""
        certain, types = self._overflow_of(unplaced), self._placements.types
        requests = certain.requests.copy()
        for name, sums in self._smallest_sums(competing).items():
            requests[name] = requests.get(name, 0) + sums[count - 1]
        either: Iterable[TypeSet] = types(competing[0][0])
        for shape, _ in competing[1:]:
            either = map(or_, either, types(shape))
        return not self._types.can_hold(cheaper, Overflow(requests, tuple(map(and_, certain.types, either))))

    def _fewest_blocking(self, cheaper: CheaperTypes, unplaced: ShapeCounts) -> ShapeCounts:
        """The largest few that suffice, since a bound lasts for longer the less it rests on."""
        enough = (length for length in range(1, len(unplaced)) if self._are_too_costly(cheaper, unplaced[:length]))
        return unplaced[: next(enough, None)]

    def _find_too_costly(self, cheaper: CheaperTypes, unplaced: ShapeCounts) -> bool:
        return not self._types.can_hold(cheaper, self._overflow_of(unplaced))

    def _find_overflow(self, unplaced: ShapeCounts) -> Overflow:
        overflow = self._types.no_overflow()
        for shape, count in unplaced:
            add_into(overflow.requests, shape.requests, count)
            overflow.types = tuple(map(and_, overflow.types, self._placements.types(shape)))
        return overflow


def _smallest_sums(pods: ShapeCounts) -> dict[str, list[int]]:
    """For each resource that the first pod requests, the least that one, two or more of the pods request."""
    sums = {}
    for name in pods[0][0].requests:
        amounts = []
        for shape, count in pods:
            amounts += [shape.requests.get(name, 0)] * count
        amounts.sort()
        sums[name] = list(accumulate(amounts))
    return sums
