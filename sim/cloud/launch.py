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
    outlet: OfferingGroup

    @property
    def key(self) -> OfferingKey:
        return self.instance_type.name, self.outlet.zone, self.outlet.capacity_type


class Launch(NamedTuple):
    chosen: Option | None
    out_of_capacity: tuple[OfferingKey, ...]
    """The offerings that were tried and failed, even if another then succeeded."""


def launch(provider: Provider, claim: NodeClaim, luck: SeededRandom) -> Launch:
    market = provider.market(provider.pool_of(claim))
    requirements = Requirements.parse(claim.requirements)
    types = market.launchable(requirements) & market.table.fitting(claim.requests)
    types &= int(claim.options, 16) if claim.options else -1
    outlets = {outlet: market.available[outlet] & types for outlet in market.table.outlets_for(requirements)}
    if provider.machines:
        outlets = _fleet_request(market, requirements, outlets)
    outages = provider.cluster.outages
    options = _options(market, outlets, cheapest_only=not outages)
    down = [option for option in options if any(outage.covers(*option.key) for outage in outages)]
    up = [option for option in options if option not in down] if down else options
    if not up:
        return Launch(None, tuple(option.key for option in down))
    band = SPOT_PRICE_BAND if provider.machines and up[0].outlet.capacity_type == labels.SPOT else 1
    close = [option for option in up if option.price <= up[0].price * band]
    chosen = min(close, key=lambda option: luck.draw("launch", (claim.name, option.key)))
    return Launch(chosen, tuple(option.key for option in down if option.price <= chosen.price))


def _options(market: AvailableOfferings, outlets: dict[OfferingGroup, int], *, cheapest_only: bool) -> list[Option]:
    """Cheapest first. With no outage about, only those that could win need be listed."""
    table = market.table
    if cheapest_only and any(outlets.values()):
        ceiling = int(_lowest(outlets.items()) * SPOT_PRICE_BAND) + 1
        outlets = {outlet: types & ~outlet.prices.at_least(ceiling) for outlet, types in outlets.items()}
    options = [
        Option(outlet.offerings[index].price, table.types[index], outlet)
        for outlet, types in outlets.items()
        for index in members(types, range(len(table.types)))
    ]
    return sorted(options, key=lambda option: option.price)


def _lowest(outlets: Iterable[tuple[OfferingGroup, int]]) -> int:
    return min(outlet.prices.least(types) for outlet, types in outlets if types)


def _fleet_request(
    market: AvailableOfferings, requirements: Requirements, outlets: dict[OfferingGroup, int]
) -> dict[OfferingGroup, int]:
    """The offerings that the AWS provider asks EC2 for: the cheapest ordinary types, of one capacity type."""
    if reserved := _of_kind(outlets, labels.RESERVED):
        return reserved
    if not requirements.minimums:
        ordinary = {outlet: types & ~_exotic(market.table) for outlet, types in outlets.items()}
        outlets = ordinary if any(ordinary.values()) else outlets
        if on_demand := _of_kind(outlets, labels.ON_DEMAND):
            ceiling = _lowest(on_demand.items()) + 1
            spot = _of_kind(outlets, labels.SPOT).items()
            outlets = on_demand | {outlet: types & ~outlet.prices.at_least(ceiling) for outlet, types in spot}
    offered = 0
    for types in outlets.values():
        offered |= types
    kept = market.by_price(requirements).cheapest(offered, FLEET_TYPES)
    if market.table.shortfalls(kept, requirements):
        return {}
    outlets = {outlet: types & kept for outlet, types in outlets.items()}
    return _of_kind(outlets, labels.SPOT) or _of_kind(outlets, labels.ON_DEMAND)


def _of_kind(outlets: dict[OfferingGroup, int], capacity_type: str) -> dict[OfferingGroup, int]:
    return {outlet: types for outlet, types in outlets.items() if types and outlet.capacity_type == capacity_type}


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
    exact = {requirement.key: requirement.only_value for requirement in option.outlet.requirements}
    merged = {**found, **exact, labels.INSTANCE_TYPE: option.instance_type.name, **claim.labels}
    return Labels((key, value) for key, value in sorted(merged.items()) if value is not None)
