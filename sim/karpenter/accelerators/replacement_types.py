"""The instance types that could replace some candidates for less, and whether one holds the pods left over."""

from functools import lru_cache

from msgspec import Struct

from sim.karpenter.accelerators.pool_limits import PoolLimits
from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.consolidation import SPOT_TO_SPOT_TYPES
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.labels import SPOT
from sim.state.masks import TypeSet

CACHE_SIZE = 4096


class Overflow(Struct):
    """The least that must go on the replacement, and for each template the instance types that it could then be."""

    requests: dict[str, int]
    types: tuple[TypeSet, ...]


class CheaperTypes(Struct, eq=False):
    """The instance types that could replace some candidates. Equal ones are mostly one object, as they are keys."""

    by_template: tuple[tuple[TypeSet, TypeSet], ...]
    """Those that are cheaper as spot, and those that are cheaper as anything else."""
    spot_types_needed: int


class ReplacementTypes:
    """Call `forget_limits` when a nearly reached limit changes. Make a new instance when the templates are rebuilt."""

    def __init__(self, karpenter: KarpenterContext, limits: PoolLimits) -> None:
        self._karpenter = karpenter
        self._limits = limits
        self._templates = karpenter.templates
        self._every_type = tuple(template.types for template in self._templates)
        self.any_price = CheaperTypes(tuple((0, types) for types in self._every_type), 1)
        self.cheaper_than = lru_cache(maxsize=CACHE_SIZE)(self._cheaper_than)
        self._priced_below = lru_cache(maxsize=CACHE_SIZE)(_priced_below)
        self._interned = lru_cache(maxsize=CACHE_SIZE)(CheaperTypes)
        self._fitting = lru_cache(maxsize=CACHE_SIZE)(_types_fitting)

    def forget_limits(self) -> None:
        self.cheaper_than.cache_clear()

    def no_overflow(self) -> Overflow:
        return Overflow({}, self._every_type)

    def can_hold(self, cheaper: CheaperTypes, overflow: Overflow) -> bool:
        for template, types, (spot, other) in zip(self._templates, overflow.types, cheaper.by_template, strict=True):
            if types & (spot | other):
                types &= self._fitting(template, *overflow.requests.items())
                if types & other or (types & spot).bit_count() >= cheaper.spot_types_needed:
                    return True
        return False

    def _cheaper_than(self, *candidates: Candidate) -> CheaperTypes:
        nodes, price = [one.node for one in candidates], sum([one.price for one in candidates])
        all_are_spot = all(node.capacity_type == SPOT for node in nodes)
        spot_is_barred = all_are_spot and not self._karpenter.settings.spot_to_spot
        by_template = []
        for template in self._templates:
            spot, other = self._priced_below(template, price)
            if template in self._limits.nearly_reached:
                remaining = self._karpenter.nodes.remaining_resources(template.pool, without=nodes)
                allowed = template.instance_types.within_limits(remaining)
                spot, other = spot & allowed, other & allowed
            by_template.append((0 if spot_is_barred else spot, other))
        return self._interned(tuple(by_template), SPOT_TO_SPOT_TYPES if all_are_spot and len(nodes) == 1 else 1)


def _priced_below(template: NodeClaimTemplate, price: int) -> tuple[TypeSet, TypeSet]:
    """The types that are cheaper in some zone: as spot, and as anything else."""
    spot = other = 0
    for group in template.instance_types.groups_for(template.requirements):
        cheaper = template.types & template.offerings.available[group] & ~group.prices.at_least(price)
        spot, other = (spot | cheaper, other) if group.capacity_type == SPOT else (spot, other | cheaper)
    return spot, other


def _types_fitting(template: NodeClaimTemplate, *requests: tuple[str, int]) -> TypeSet:
    return template.fitting({}, dict(requests))
