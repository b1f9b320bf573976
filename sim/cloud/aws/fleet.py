"""Which offerings the AWS provider puts in a CreateFleet request."""

from functools import lru_cache

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.launch import TypesByGroup, lowest_price
from sim.model import labels
from sim.model.requirements import Requirements
from sim.state.masks import TypeSet

FLEET_TYPES = 60
_DEVICES = ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "habana.ai/gaudi")


def fleet_request(offerings: AvailableOfferings, requirements: Requirements, groups: TypesByGroup) -> TypesByGroup:
    """The offerings that the AWS provider asks EC2 for: the cheapest ordinary types, of one capacity type."""
    if reserved := _of_kind(groups, labels.RESERVED):
        return reserved
    if not requirements.minimums:
        ordinary = {group: types & ~_exotic(offerings.instance_types) for group, types in groups.items()}
        groups = ordinary if any(ordinary.values()) else groups
        if on_demand := _of_kind(groups, labels.ON_DEMAND):
            ceiling = lowest_price(on_demand.items()) + 1
            spot = _of_kind(groups, labels.SPOT).items()
            groups = on_demand | {group: types & ~group.prices.at_least(ceiling) for group, types in spot}
    offered = 0
    for types in groups.values():
        offered |= types
    kept = offerings.by_price(requirements).cheapest(offered, FLEET_TYPES)
    if offerings.instance_types.shortfalls(kept, requirements):
        return {}
    groups = {group: types & kept for group, types in groups.items()}
    return _of_kind(groups, labels.SPOT) or _of_kind(groups, labels.ON_DEMAND)


def _of_kind(groups: TypesByGroup, capacity_type: str) -> TypesByGroup:
    return {group: types for group, types in groups.items() if types and group.capacity_type == capacity_type}


@lru_cache(maxsize=16)
def _exotic(table: InstanceTypeIndex) -> TypeSet:
    return sum(
        1 << index
        for index, found in enumerate(table.types)
        if "metal" in found.name.partition(".")[2] or any(map(found.capacity.get, _DEVICES))
    )
