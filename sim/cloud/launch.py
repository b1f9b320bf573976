"""What launching a NodeClaim yields."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex, OfferingGroup
from sim.cloud.provider import Provider
from sim.model import labels
from sim.model.catalog import InstanceType
from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements
from sim.model.seeded_random import SeededRandom
from sim.model.values import Labels
from sim.state.cluster import OfferingKey
from sim.state.masks import members

FLEET_TYPES = 60
SPOT_PRICE_BAND = 1.1
"""EC2 weighs spare capacity, which is not public, against price. So any pool this close to the cheapest may win."""

_DEVICES = ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "habana.ai/gaudi")


class Option(NamedTuple):
    price: int
    instance_type: InstanceType
    group: OfferingGroup

    @property
    def key(self) -> OfferingKey:
        return self.instance_type.name, self.group.zone, self.group.capacity_type


class Launch(NamedTuple):
    chosen: Option | None
    out_of_capacity: tuple[OfferingKey, ...]
    """The offerings that were tried and failed, even if another then succeeded."""


def launch(provider: Provider, claim: NodeClaim, random: SeededRandom) -> Launch:
    offerings = provider.offerings(provider.pool_of(claim))
    requirements = Requirements.parse(claim.requirements)
    types = offerings.launchable(requirements) & offerings.instance_types.fitting(claim.requests)
    types &= int(claim.options, 16) if claim.options else -1
    groups = {group: offerings.available[group] & types for group in offerings.instance_types.groups_for(requirements)}
    if provider.machines:
        groups = _fleet_request(offerings, requirements, groups)
    outages = provider.cluster.outages
    options = _options(offerings, groups, cheapest_only=not outages)
    down = [option for option in options if any(outage.covers(*option.key) for outage in outages)]
    up = [option for option in options if option not in down] if down else options
    if not up:
        return Launch(None, tuple(option.key for option in down))
    band = SPOT_PRICE_BAND if provider.machines and up[0].group.capacity_type == labels.SPOT else 1
    close = [option for option in up if option.price <= up[0].price * band]
    chosen = min(close, key=lambda option: random.draw("launch", (claim.name, option.key)))
    return Launch(chosen, tuple(option.key for option in down if option.price <= chosen.price))


def _options(offerings: AvailableOfferings, groups: dict[OfferingGroup, int], *, cheapest_only: bool) -> list[Option]:
    """Cheapest first. With no outage about, only those that could win need be listed."""
    table = offerings.instance_types
    if cheapest_only and any(groups.values()):
        ceiling = int(_lowest(groups.items()) * SPOT_PRICE_BAND) + 1
        groups = {group: types & ~group.prices.at_least(ceiling) for group, types in groups.items()}
    options = [
        Option(group.offerings[index].price, table.types[index], group)
        for group, types in groups.items()
        for index in members(types, range(len(table.types)))
    ]
    return sorted(options, key=lambda option: option.price)


def _lowest(groups: Iterable[tuple[OfferingGroup, int]]) -> int:
    return min(group.prices.least(types) for group, types in groups if types)


def _fleet_request(
    offerings: AvailableOfferings, requirements: Requirements, groups: dict[OfferingGroup, int]
) -> dict[OfferingGroup, int]:
    """The offerings that the AWS provider asks EC2 for: the cheapest ordinary types, of one capacity type."""
    if reserved := _of_kind(groups, labels.RESERVED):
        return reserved
    if not requirements.minimums:
        ordinary = {group: types & ~_exotic(offerings.instance_types) for group, types in groups.items()}
        groups = ordinary if any(ordinary.values()) else groups
        if on_demand := _of_kind(groups, labels.ON_DEMAND):
            ceiling = _lowest(on_demand.items()) + 1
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


def _of_kind(groups: dict[OfferingGroup, int], capacity_type: str) -> dict[OfferingGroup, int]:
    return {group: types for group, types in groups.items() if types and group.capacity_type == capacity_type}


@lru_cache(maxsize=16)
def _exotic(table: InstanceTypeIndex) -> int:
    return sum(
        1 << index
        for index, found in enumerate(table.types)
        if "metal" in found.name.partition(".")[2] or any(map(found.capacity.get, _DEVICES))
    )


def labels_of(option: Option, claim: NodeClaim) -> Labels:
    """Each label that the type or the claim narrows to one value, and those of the offering."""
    wanted = Requirements.parse(claim.requirements)
    found = {r.key: value for r in wanted if (value := r.only_value) is not None}
    for own in option.instance_type.requirements:
        if own.is_list and (allowed := sorted(filter(wanted[own.key].has, own.values))):
            found[own.key] = next((usual for usual in ("linux", "default") if usual in allowed), allowed[0])
    exact = {requirement.key: requirement.only_value for requirement in option.group.requirements}
    merged = {**found, **exact, labels.INSTANCE_TYPE: option.instance_type.name, **claim.labels}
    return Labels((key, value) for key, value in sorted(merged.items()) if value is not None)
