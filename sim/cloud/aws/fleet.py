"""Which offerings the AWS provider puts in a CreateFleet request."""

from bisect import bisect_left
from functools import lru_cache, reduce
from operator import or_

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex, OfferingGroup
from sim.cloud.interface import LaunchError
from sim.cloud.launch import LaunchOption, TypesByGroup, lowest_price, options_by_price
from sim.model import labels
from sim.model.ec2 import Ami
from sim.model.labels import RESERVATION_INTERRUPTIBLE, RESERVATION_TYPE
from sim.model.requirements import Requirements
from sim.model.scenario import KarpenterSettings
from sim.state.masks import TypeSet, slots_of

FLEET_TYPES = 60
_DEVICES = ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "habana.ai/gaudi")
_CAPACITY_BLOCK = "capacity-block"


def fleet_request(
    offerings: AvailableOfferings, requirements: Requirements, groups: TypesByGroup, settings: KarpenterSettings
) -> TypesByGroup:
    """The offerings that the AWS provider asks EC2 for: the cheapest ordinary types, of one capacity type."""
    table = offerings.instance_types
    if reserved := _of_kind(groups, labels.RESERVED):
        groups = _best_reservations(offerings, reserved)
    if not requirements.minimums:
        leave_out = _without_costly_spot if settings.behavior.filters_spot_by_offering else _without_costly_spot_types
        groups = leave_out(_only(groups, ~_exotic(table)) or groups)
    offered = reduce(or_, groups.values(), 0)
    if offered.bit_count() > FLEET_TYPES:
        offered = _cheapest(table, groups, FLEET_TYPES)
    if settings.min_values_policy == "Strict" and table.shortfalls(offered, requirements):
        if not settings.behavior.min_values_failure_deletes_claim:
            raise LaunchError
        return {}
    groups = _only(groups, offered)
    return next(filter(None, (_of_kind(groups, kind) for kind in labels.CAPACITY_TYPES)), {})


def _cheapest(table: InstanceTypeIndex, groups: TypesByGroup, count: int) -> TypeSet:
    """So many of the types, by their cheapest offering in the groups. Ties keep the catalog's order."""

    def below(price: int) -> TypeSet:
        return reduce(or_, [types & ~group.prices.at_least(price) for group, types in groups.items()])

    highest = table.prices[bisect_left(table.prices, count, key=lambda price: below(price + 1).bit_count())]
    cheaper = below(highest)
    tied = slots_of(below(highest + 1) & ~cheaper)
    return cheaper | sum(1 << index for index in tied[: count - cheaper.bit_count()])


def with_an_image(table: InstanceTypeIndex, groups: TypesByGroup, images: tuple[Ami, ...]) -> TypesByGroup:
    """Leaves out the types that no image suits. Raises LaunchError if that leaves none."""
    if not images or not groups:
        return groups
    suited = _only(groups, types_with_an_image(table, images))
    if not suited:
        raise LaunchError
    return suited


def types_with_an_image(table: InstanceTypeIndex, images: tuple[Ami, ...]) -> TypeSet:
    return reduce(or_, (table.intersecting(Requirements.parse(ami.requirements or ())) for ami in images), 0)


def _best_reservations(offerings: AvailableOfferings, groups: TypesByGroup) -> TypesByGroup:
    """Reservations of the same kind as the cheapest: for each type and zone, the one with the most room."""
    options = options_by_price(offerings, groups, spot_band=None)
    cheapest = min(options, key=lambda option: (option.rank, _reservation_kind(option.group)))
    kind = _reservation_kind(cheapest.group)
    alike = [option for option in options if _reservation_kind(option.group) == kind]
    roomiest: dict[tuple[str, str, str], LaunchOption] = {}
    for option in sorted(alike, key=lambda option: -offerings.reservations.get(option.group.reservation, 0)):
        roomiest.setdefault(option.key, option)
    is_block = cheapest.group.labels.get(RESERVATION_TYPE) == _CAPACITY_BLOCK
    best: TypesByGroup = {}
    for option in [cheapest] if is_block else roomiest.values():
        best[option.group] = best.get(option.group, 0) | 1 << offerings.instance_types.index[option.instance_type.name]
    return best


def _reservation_kind(group: OfferingGroup) -> tuple[bool, bool]:
    """Ordinary reservations sort first, then capacity blocks, then interruptible reservations."""
    return group.labels.get(RESERVATION_INTERRUPTIBLE) == "true", group.labels.get(RESERVATION_TYPE) == _CAPACITY_BLOCK


def _without_costly_spot(groups: TypesByGroup) -> TypesByGroup:
    """Leaves out each spot offering that costs more than the cheapest on-demand one."""
    if not (on_demand := _of_kind(groups, labels.ON_DEMAND)):
        return groups
    ceiling = lowest_price(on_demand.items()) + 1
    spot = _of_kind(groups, labels.SPOT).items()
    return on_demand | {group: types & ~group.prices.at_least(ceiling) for group, types in spot}


def _without_costly_spot_types(groups: TypesByGroup) -> TypesByGroup:
    """Before 1.9, a type was left out, even on demand, if all its spot offerings were costly, or else kept whole."""
    spot, cheap = (_of_kind(some, labels.SPOT).values() for some in (groups, _without_costly_spot(groups)))
    return _only(groups, reduce(or_, cheap, 0) | ~reduce(or_, spot, 0))


def _only(groups: TypesByGroup, kept: TypeSet) -> TypesByGroup:
    return {group: types & kept for group, types in groups.items() if types & kept}


def _of_kind(groups: TypesByGroup, capacity_type: str) -> TypesByGroup:
    return {group: types for group, types in groups.items() if types and group.capacity_type == capacity_type}


@lru_cache(maxsize=16)
def _exotic(table: InstanceTypeIndex) -> TypeSet:
    return sum(
        1 << index
        for index, found in enumerate(table.types)
        if "metal" in found.name.partition(".")[2] or any(map(found.capacity.get, _DEVICES))
    )
