"""How a launch chooses among the offerings that a NodeClaim allows."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import OfferingGroup
from sim.cloud.interface import InsufficientCapacityError
from sim.model import labels
from sim.model.catalog import InstanceType
from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements
from sim.model.timeline import Outage
from sim.model.values import Labels
from sim.state.cluster import OfferingKey
from sim.state.masks import TypeSet, members

SPOT_PRICE_BAND = 1.1
"""The widest price band of any cloud: a spot launch may take an offering up to this many times the cheapest."""

TypesByGroup = dict[OfferingGroup, TypeSet]
"""A set of offerings: the instance types in each offering group."""


class Option(NamedTuple):
    """An offering that a launch could take."""

    price: int
    instance_type: InstanceType
    group: OfferingGroup

    @property
    def key(self) -> OfferingKey:
        return self.instance_type.name, self.group.zone, self.group.capacity_type


class Choice(NamedTuple):
    """The offering that a launch takes."""

    option: Option
    out_of_capacity: tuple[OfferingKey, ...]
    """The offerings that were tried first, and had no capacity."""


def allowed_offerings(offerings: AvailableOfferings, claim: NodeClaim, requirements: Requirements) -> TypesByGroup:
    """The available offerings that meet the NodeClaim's requirements and have room for its requests."""
    types = offerings.launchable(requirements) & offerings.instance_types.fitting(claim.requests)
    types &= int(claim.options, 16) if claim.options else -1
    return {group: offerings.available[group] & types for group in offerings.instance_types.groups_for(requirements)}


def choose(
    options: list[Option], outages: Sequence[Outage], spot_band: float, draw: Callable[[OfferingKey], int]
) -> Choice:
    """The cheapest option outside the outages. The lowest draw decides among ties, and within the spot price band."""
    down = [option for option in options if any(outage.covers(*option.key) for outage in outages)]
    up = [option for option in options if option not in down] if down else options
    if not up:
        raise InsufficientCapacityError(tuple(option.key for option in down))
    band = spot_band if up[0].group.capacity_type == labels.SPOT else 1
    chosen = min((option for option in up if option.price <= up[0].price * band), key=lambda option: draw(option.key))
    return Choice(chosen, tuple(option.key for option in down if option.price <= chosen.price))


def options_by_price(offerings: AvailableOfferings, groups: TypesByGroup, *, cheapest_only: bool) -> list[Option]:
    """The offerings, cheapest first. `cheapest_only` omits those that could win only during an outage."""
    table = offerings.instance_types
    if cheapest_only and any(groups.values()):
        ceiling = int(lowest_price(groups.items()) * SPOT_PRICE_BAND) + 1
        groups = {group: types & ~group.prices.at_least(ceiling) for group, types in groups.items()}
    options = [
        Option(group.offerings[index].price, table.types[index], group)
        for group, types in groups.items()
        for index in members(types, range(len(table.types)))
    ]
    return sorted(options, key=lambda option: option.price)


def lowest_price(groups: Iterable[tuple[OfferingGroup, TypeSet]]) -> int:
    return min(group.prices.least(types) for group, types in groups if types)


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
