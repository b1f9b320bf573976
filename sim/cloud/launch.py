"""How a launch chooses among the offerings that a NodeClaim allows."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import OfferingGroup
from sim.model import labels
from sim.model.catalog import InstanceType
from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements, only_values
from sim.model.timeline import Outage
from sim.model.values import Labels
from sim.state.cluster import OfferingKey
from sim.state.masks import TypeSet, members

TypesByGroup = dict[OfferingGroup, TypeSet]
"""A set of offerings: the instance types in each offering group."""


class LaunchOption(NamedTuple):
    """An offering that a launch could take."""

    price: int
    instance_type: InstanceType
    group: OfferingGroup

    @property
    def key(self) -> OfferingKey:
        return self.instance_type.name, self.group.zone, self.group.capacity_type

    @property
    def rank(self) -> tuple[int, int]:
        """Reservations cost so little that rounding ties them, so their on-demand price tells them apart."""
        machine = self.instance_type.machine
        return self.price, machine.price if machine and self.group.reservation else 0


class LaunchRefusal(NamedTuple):
    """An offering that a launch tried, and the error that the cloud gave for it."""

    option: LaunchOption
    error: str


class Choice(NamedTuple):
    """The offering that a launch takes, if any, and those that it tried first."""

    option: LaunchOption | None
    refusals: list[LaunchRefusal]


def allowed_offerings(offerings: AvailableOfferings, claim: NodeClaim, requirements: Requirements) -> TypesByGroup:
    """The available offerings that meet the NodeClaim's requirements and have room for its requests."""
    types = offerings.launchable(requirements) & offerings.instance_types.fitting(claim.requests)
    types &= int(claim.options, 16) if claim.options else -1
    return {group: offerings.available[group] & types for group in offerings.instance_types.groups_for(requirements)}


def choose(
    options: list[LaunchOption], outages: Sequence[Outage], spot_band: float, draw: Callable[[OfferingKey], int]
) -> Choice:
    """The cheapest option outside the outages. The lowest draw decides among ties, and within the spot price band."""
    errors = [next((outage.error for outage in outages if outage.covers(*option.key)), "") for option in options]
    refusals = [LaunchRefusal(option, error) for option, error in zip(options, errors, strict=True) if error]
    up = [option for option, error in zip(options, errors, strict=True) if not error]
    if not up:
        return Choice(None, refusals)
    is_spot = up[0].group.capacity_type == labels.SPOT
    near = (one for one in up if (one.price <= up[0].price * spot_band if is_spot else one.rank == up[0].rank))
    chosen = min(near, key=lambda option: draw(option.key))
    return Choice(chosen, [refusal for refusal in refusals if refusal.option.price <= chosen.price])


def options_by_price(
    offerings: AvailableOfferings, groups: TypesByGroup, *, spot_band: float | None
) -> list[LaunchOption]:
    """The offerings, cheapest first. With a `spot_band`, it omits those that could win only during an outage."""
    table = offerings.instance_types
    if spot_band and any(groups.values()):
        ceiling = int(lowest_price(groups.items()) * spot_band) + 1
        groups = {group: types & ~group.prices.at_least(ceiling) for group, types in groups.items()}
    options = [
        LaunchOption(group.offerings[index].price, table.types[index], group)
        for group, types in groups.items()
        for index in members(types, range(len(table.types)))
    ]
    return sorted(options, key=lambda option: option.rank)


def options_of(offerings: AvailableOfferings, requirements: Requirements, types: TypeSet) -> list[LaunchOption]:
    """The cheapest available offerings of these types that the requirements allow."""
    groups = {group: offerings.available[group] & types for group in offerings.instance_types.groups_for(requirements)}
    return options_by_price(offerings, groups, spot_band=1)


def lowest_price(groups: Iterable[tuple[OfferingGroup, TypeSet]]) -> int:
    return min(group.prices.least(types) for group, types in groups if types)


def labels_of(option: LaunchOption, claim: NodeClaim, wanted: Requirements) -> Labels:
    """Each label that the type or the claim's requirements narrow to one value, and those of the offering."""
    found = only_values(wanted) | option.instance_type.only_values
    for own in option.instance_type.choices:
        if allowed := sorted(filter(wanted[own.key].has, own.values)):
            found[own.key] = next((usual for usual in ("linux", "default") if usual in allowed), allowed[0])
    found = {key: value for key, value in found.items() if value}
    exact = {requirement.key: requirement.only_value for requirement in option.group.requirements}
    merged = {**found, **exact, labels.INSTANCE_TYPE: option.instance_type.name, **claim.labels}
    return Labels({key: value for key in sorted(merged) if (value := merged[key]) is not None})
