"""Applies NodeOverlays to the instance types of each NodePool."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from msgspec.structs import replace

from sim.cloud.instance_types import InstanceTypeIndex, OfferingGroup
from sim.model.catalog import InstanceType
from sim.model.labels import HOSTNAME, NODE_POOL
from sim.model.overlays import NodeOverlay
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import CPU, MEMORY, PODS, STORAGE
from sim.model.values import Resources
from sim.state.masks import TypeSet, members

_RESTRICTED_RESOURCES = (
    *(CPU, MEMORY, STORAGE, PODS, "vpc.amazonaws.com/pod-eni", "vpc.amazonaws.com/efa"),
    *("aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi"),
)


class Match(NamedTuple):
    """The offerings of one NodePool that an overlay selects: those of these types in these groups."""

    overlay: NodeOverlay
    types: TypeSet
    groups: tuple[OfferingGroup, ...]

    def selects(self, position: int, zone: str, capacity_type: str) -> bool:
        places = ((group.zone, group.capacity_type) for group in self.groups)
        return bool(self.types >> position & 1) and (zone, capacity_type) in places


class Rejection(NamedTuple):
    """Why Karpenter ignores an overlay, which it shows only in the overlay's ValidationSucceeded condition."""

    field: str
    reason: str
    rival: str = ""
    """The name of the overlay that it conflicts with, if that is why."""


class OverlayEvaluation:
    """Which overlays Karpenter accepts, and what each of them selects in each NodePool."""

    def __init__(
        self, overlays: Iterable[NodeOverlay], listed: Mapping[NodePool, InstanceTypeIndex], domains: Sequence[str]
    ) -> None:
        """`domains` are those in which the cloud provider allows only its well-known labels."""
        self.matches: dict[str, list[Match]] = {pool.name: [] for pool in listed}
        """By NodePool, from the heaviest overlay down."""
        self.rejected: dict[str, Rejection] = {}
        well_known = frozenset[str]().union(*(table.well_known for table in listed.values()))
        for overlay in sorted(overlays, key=lambda overlay: (overlay.weight, overlay.name), reverse=True):
            found = {pool.name: match for pool, table in listed.items() if (match := _match(overlay, pool, table))}
            conflicts = (_conflict(match, self.matches[pool]) for pool, match in found.items())
            if rejection := _invalidity(overlay, well_known, domains) or next(filter(None, conflicts), None):
                self.rejected[overlay.name] = rejection
                continue
            for pool, match in found.items():
                self.matches[pool].append(match)


def _invalidity(overlay: NodeOverlay, well_known: frozenset[str], domains: Sequence[str]) -> Rejection | None:
    for resource in overlay.capacity:
        if resource in _RESTRICTED_RESOURCES:
            return Rejection("spec.capacity", f"an overlay may not set the capacity of {resource}")
    for one in overlay.requirements:
        is_reserved = one.key == HOSTNAME or one.key.partition("/")[0].endswith(("karpenter.sh", *domains))
        if is_reserved and one.key not in well_known:
            return Rejection("spec.requirements", f"the label {one.key} is restricted")
        if one.operator in ("In", "NotIn") and not one.values:
            return Rejection("spec.requirements", f"{one.key} {one.operator} has no values")
    return None


def _match(overlay: NodeOverlay, pool: NodePool, table: InstanceTypeIndex) -> Match | None:
    wanted = Requirements.parse(overlay.requirements)
    of_pool = Requirements.parse(labels=pool.labels.plus({NODE_POOL: pool.name}))
    groups = table.groups_for(wanted)
    types = reduce(or_, (group.listed for group in groups), 0)
    for requirement in wanted:
        types &= _types_meeting(requirement, of_pool, table)
    return Match(overlay, types, groups) if types else None


def _types_meeting(wanted: Requirement, of_pool: Requirements, table: InstanceTypeIndex) -> TypeSet:
    """The pool's labels count, but not its requirements. A label that neither it nor the type defines is absent."""
    by_requirement = table.by_key.get(wanted.key, {})
    meeting = sum(types for own, types in by_requirement.items() if (own & of_pool[wanted.key]).agrees_with(wanted))
    return meeting | (table.all & ~sum(by_requirement.values()) if of_pool.allows(wanted) else 0)


def _conflict(match: Match, accepted: list[Match]) -> Rejection | None:
    """As in Karpenter, a capacity is compared only with the last overlay that set any capacity of the type."""
    overlay, uncompared = match.overlay, match.types
    for other in (other for other in reversed(accepted) if other.overlay.weight == overlay.weight):
        rival, both = other.overlay, match.types & other.types
        if overlay.price and rival.price and any(g.listed & both for g in match.groups if g in other.groups):
            return _clash(rival, "the price of the same offerings")
        if uncompared & both and (shared := sorted(overlay.capacity.keys() & rival.capacity.keys())):
            return _clash(rival, f"the {shared[0]} of the same instance types")
        if rival.capacity:
            uncompared &= ~other.types
    return None


def _clash(rival: NodeOverlay, what: str) -> Rejection:
    return Rejection("spec.weight", f"NodeOverlay {rival.name} has the same weight and also sets {what}", rival.name)


def overlaid(table: InstanceTypeIndex, matches: Sequence[Match]) -> InstanceTypeIndex:
    """The same types with the overlays applied. The first match to set a price or a resource wins."""
    types = list(table.types)
    for index in members(reduce(or_, (match.types for match in matches), 0), range(len(types))):
        own = [match for match in matches if match.types >> index & 1]
        types[index] = _with_capacity(_with_prices(types[index], own), own)
    return InstanceTypeIndex(replace(table.catalog, instance_types=tuple(types)), table.well_known)


def _with_prices(kind: InstanceType, matches: list[Match]) -> InstanceType:
    setters = {
        (group.zone, group.capacity_type, group.reservation): match.overlay
        for match in reversed(matches)
        if match.overlay.price
        for group in match.groups
    }
    offerings = (
        replace(one, price=overlay.priced(one.price))
        if (overlay := setters.get((one.zone, one.capacity_type, one.reservation)))
        else one
        for one in kind.offerings
    )
    return replace(kind, offerings=tuple(offerings))


def _with_capacity(kind: InstanceType, matches: list[Match]) -> InstanceType:
    amounts = {name: amount for match in reversed(matches) for name, amount in match.overlay.capacity.items()}
    allocatable = dict(kind.allocatable)
    for name, amount in amounts.items():
        added = amount - kind.capacity.get(name, 0)
        allocatable[name] = allocatable.get(name, 0) + added
        if name.startswith("hugepages-"):
            allocatable[MEMORY] = max(0, allocatable.get(MEMORY, 0) - added)
    return replace(kind, capacity=Resources(kind.capacity | amounts), allocatable=Resources(allocatable))
