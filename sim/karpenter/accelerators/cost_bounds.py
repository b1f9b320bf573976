"""The `cost_bounds` accelerator.

It skips a consolidation simulation when no cheaper instance type could hold the pods that will be left over.

That is sound because whatever does not fit on the other nodes must share the one replacement. The bound on those pods
holds in whatever order they are placed. `BoundCache` says what invalidates a bound that was proved.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from operator import and_, or_

from msgspec import Struct

from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.labels import SPOT
from sim.model.pods import PodShape
from sim.model.resources import Amounts, add_into
from sim.state.masks import NodeSet, TypeSet
from sim.state.records import StateNode

_CACHE_SIZE = 4096
_FEW_NODES = 12
"""With more possible destinations than this, adding up their room costs more than it saves."""

ShapeCounts = tuple[tuple[PodShape, int], ...]
Requests = tuple[tuple[str, int], ...]


class Overflow(Struct):
    """The least that must go on the replacement, and for each template the instance types that it could then be."""

    requests: dict[str, int]
    types: tuple[TypeSet, ...]


class CheaperTypes(Struct, eq=False):
    """The instance types that could replace some candidates."""

    by_template: tuple[tuple[TypeSet, TypeSet], ...]
    """Those that are cheaper as spot, and those that are cheaper as anything else."""
    spot_types_needed: int


class CostBounds:
    """Proves that candidates cannot be consolidated. Make a new instance when the templates are rebuilt."""

    def __init__(self, placements: PlacementBounds) -> None:
        self._karpenter = placements.karpenter
        self.placements = placements
        self._templates = placements.karpenter.templates
        self._every_type = tuple(template.types for template in self._templates)
        self._sizes = lru_cache(maxsize=_CACHE_SIZE)(_sizes)
        self._has_cheaper_type = lru_cache(maxsize=8 * _CACHE_SIZE)(self._find_cheaper_type)
        self._fits_any_type = lru_cache(maxsize=_CACHE_SIZE)(self._find_any_type)
        self._fitting = lru_cache(maxsize=_CACHE_SIZE)(_types_fitting)
        self._interned = lru_cache(maxsize=_CACHE_SIZE)(CheaperTypes)
        """Other caches have these as keys, and most stay the same when what is left of a NodePool's limits changes."""
        self._cheaper_than = lru_cache(maxsize=_CACHE_SIZE)(self._find_cheaper_types)
        self._room_on: dict[tuple[NodeSet, Requests], tuple[int, Amounts]] = {}
        self._cheaper: dict[Hashable, CheaperTypes] = {}

    def forget_nodes(self) -> None:
        self._room_on = {}

    def forget_limits(self) -> None:
        self._cheaper = {}
        self._cheaper_than.cache_clear()

    def blocking_shapes(self, candidate: Candidate, destinations: NodeSet) -> list[PodShape]:
        """The shapes whose lack of room proves that the candidate cannot go. Empty if there is no such proof."""
        without_node, with_few_nodes, nodes_of = [], [], self.placements.nodes
        for entry in self.placements.summaries.of(candidate).counts:
            nodes = nodes_of(entry[0]) & destinations
            if not nodes:
                without_node.append(entry)
            elif nodes.bit_count() <= _FEW_NODES:
                with_few_nodes.append((nodes, *entry))
        cheaper, unplaced = self.cheaper_types([candidate]), tuple(without_node)
        if unplaced and not self._has_cheaper_type(cheaper, unplaced, (), ()):
            return self._fewest_blocking(cheaper, unplaced)
        for competing, excess in self._excesses(with_few_nodes) if with_few_nodes else ():
            if not self._has_cheaper_type(cheaper, unplaced, competing, excess):
                return [shape for shape, _ in unplaced + competing]
        return []

    def _fewest_blocking(self, cheaper: CheaperTypes, unplaced: ShapeCounts) -> list[PodShape]:
        """The largest few that suffice, since a bound lasts for longer the less it rests on."""
        enough = (n for n in range(1, len(unplaced)) if not self._has_cheaper_type(cheaper, unplaced[:n], (), ()))
        return [shape for shape, _ in unplaced[: next(enough, None)]]

    def _find_cheaper_type(
        self, cheaper: CheaperTypes, unplaced: ShapeCounts, competing: ShapeCounts, excess: Requests
    ) -> bool:
        """Whether a cheaper type holds the unplaced pods, and the excess of some pods that compete for a few nodes."""
        overflow = self._overflow_of(unplaced)
        if competing:
            either = (
                reduce(or_, types) for types in zip(*[self.placements.types(s) for s, _ in competing], strict=True)
            )
            overflow.types = tuple(map(and_, overflow.types, either))
            add_into(overflow.requests, dict(excess))
        return self.fits_cheaper_type(cheaper, overflow)

    def first_hopeless_prefix(self, candidates: Iterable[Candidate], destinations: NodeSet) -> int | None:
        """The number of candidates from which the pods with no other node are too much for every instance type."""
        unplaced: ShapeCounts = ()
        for length, candidate in enumerate(candidates, start=1):
            destinations &= ~candidate.node.bit
            counts = self.placements.summaries.of(candidate).counts
            without_node = tuple([entry for entry in counts if not self.placements.nodes(entry[0]) & destinations])
            unplaced += without_node
            if without_node and not self._fits_any_type(unplaced):
                return length
        return None

    def no_overflow(self) -> Overflow:
        return Overflow({}, self._every_type)

    def _overflow_of(self, unplaced: ShapeCounts) -> Overflow:
        overflow = self.no_overflow()
        for shape, count in unplaced:
            add_into(overflow.requests, shape.requests, count)
            overflow.types = tuple(map(and_, overflow.types, self.placements.types(shape)))
        return overflow

    def _excesses(self, pods: list[tuple[NodeSet, PodShape, int]]) -> Iterator[tuple[ShapeCounts, Requests]]:
        """Pods with few possible nodes compete for them. Start from those with the fewest, and add more and more."""
        competing: ShapeCounts = ()
        nodes = total = 0
        pods.sort(key=lambda entry: entry[0].bit_count())
        for index, (own_nodes, shape, count) in enumerate(pods):
            nodes, competing, total = nodes | own_nodes, (*competing, (shape, count)), total + count
            if nodes.bit_count() > _FEW_NODES:
                return
            is_last_for_these_nodes = index + 1 == len(pods) or pods[index + 1][0] & ~nodes
            if (
                is_last_for_these_nodes
                and total > nodes.bit_count()
                and (excess := self._excess(competing, total, nodes))
            ):
                yield competing, excess

    def _excess(self, competing: ShapeCounts, pods: int, nodes: NodeSet) -> Requests:
        """The least that cannot fit on the nodes, judged both by the number of pods that fit and by the total room."""
        smallest, running_totals = self._sizes(competing)
        if (nodes, smallest) not in self._room_on:
            self._room_on[nodes, smallest] = self._room(nodes, smallest)
        places, room = self._room_on[nodes, smallest]
        left_out = max(0, pods - places)
        amounts = [(name, max(totals[left_out], totals[-1] - room[name])) for name, totals in running_totals.items()]
        return tuple([entry for entry in amounts if entry[1]])

    def _room(self, nodes: NodeSet, smallest: Requests) -> tuple[int, Amounts]:
        """How many pods of the smallest size the nodes could take, and the total that they have available."""
        karpenter = self._karpenter
        available = [karpenter.nodes.available.amounts[node.slot] for node in karpenter.cluster.nodes.of(nodes)]
        places = sum([min([one[name] // amount for name, amount in smallest]) for one in available])
        return places, {name: sum([one[name] for one in available]) for name, _ in smallest}

    def _find_any_type(self, unplaced: ShapeCounts) -> bool:
        overflow = self._overflow_of(unplaced)
        pairs = zip(self._templates, overflow.types, strict=True)
        return any(types and types & self._fitting(template, *overflow.requests.items()) for template, types in pairs)

    def cheaper_types(self, candidates: list[Candidate]) -> CheaperTypes:
        return self._cheaper_than(*candidates)

    def _find_cheaper_types(self, *candidates: Candidate) -> CheaperTypes:
        case = tuple([(one.price, one.pool.name, one.node.offering[2], _capacity(one.node)) for one in candidates])
        cheaper = self._cheaper.get(case)
        if cheaper is None:
            if len(self._cheaper) > _CACHE_SIZE:
                self._cheaper = {}
            by_template = tuple([self._cheaper_types(candidates, template) for template in self._templates])
            is_one_spot_node = len(candidates) == 1 and candidates[0].node.offering[2] == SPOT
            cheaper = self._cheaper[case] = self._interned(by_template, SPOT_TO_SPOT_TYPES if is_one_spot_node else 1)
        return cheaper

    def fits_cheaper_type(self, cheaper: CheaperTypes, overflow: Overflow) -> bool:
        for template, types, (spot, other) in zip(self._templates, overflow.types, cheaper.by_template, strict=True):
            if types & (spot | other):
                types &= self._fitting(template, *overflow.requests.items())
                if types & other or (types & spot).bit_count() >= cheaper.spot_types_needed:
                    return True
        return False

    def _cheaper_types(self, candidates: Sequence[Candidate], template: NodeClaimTemplate) -> tuple[TypeSet, TypeSet]:
        """The types within the NodePool's limits that are cheaper in some zone: as spot, and as anything else."""
        nodes, price = [one.node for one in candidates], sum([one.price for one in candidates])
        remaining = self._karpenter.nodes.remaining_resources(template.pool, without=nodes)
        allowed, spot, other = template.instance_types.within_limits(remaining), 0, 0
        for group in template.instance_types.groups_for(template.requirements):
            cheaper = allowed & template.offerings.available[group] & ~group.prices.at_least(price)
            spot, other = (spot | cheaper, other) if group.capacity_type == SPOT else (spot, other | cheaper)
        spot_is_barred = all(node.offering[2] == SPOT for node in nodes) and not self._karpenter.settings.spot_to_spot
        return 0 if spot_is_barred else spot, other


def _capacity(node: StateNode) -> Hashable:
    return node.node and node.node.capacity


def _types_fitting(template: NodeClaimTemplate, *requests: tuple[str, int]) -> TypeSet:
    return template.fitting({}, dict(requests))


def _sizes(counts: ShapeCounts) -> tuple[Requests, dict[str, list[int]]]:
    """For each resource that all the pods request: the smallest request, and the sums of the 0, 1, 2... smallest."""
    requests = [shape.requests for shape, count in counts for _ in range(count)]
    amounts = {name: sorted([one.get(name, 0) for one in requests]) for name in requests[0]}
    totals = {name: list(accumulate(each, initial=0)) for name, each in amounts.items() if each[0]}
    return tuple([(name, amounts[name][0]) for name in totals]), totals
