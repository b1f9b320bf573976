"""Which offerings of a catalog are available at one moment, and at what price."""

import functools
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import accumulate
from operator import or_

from sim.cloud.instance_types import InstanceTypeIndex, OfferingGroup
from sim.model.ec2 import Subnet
from sim.model.labels import CAPACITY_TYPES
from sim.model.requirements import Requirements
from sim.state.cluster import OfferingKey
from sim.state.masks import TypeSet

ANY = "*"
"""In a mark of unavailable offerings, it stands for every instance type, zone or capacity type."""


class PriceOrder:
    """Instance types in order of their cheapest available offering in some groups. Ties keep the catalog's order."""

    def __init__(self, groups: tuple[tuple[OfferingGroup, TypeSet], ...]) -> None:
        self.prices: dict[int, int] = {}
        for group, available in groups:
            for index, offering in group.offerings.items():
                if available >> index & 1 and offering.price < self.prices.get(index, offering.price + 1):
                    self.prices[index] = offering.price
        self._order = sorted(sorted(self.prices), key=self.prices.__getitem__)
        self._prefixes = list(accumulate((1 << index for index in self._order), or_, initial=0))

    def cheapest(self, types: TypeSet, count: int) -> TypeSet:
        end = bisect_left(self._prefixes, count, key=lambda prefix: (prefix & types).bit_count())
        return types & self._prefixes[min(end, len(self._order))]

    def ranked(self, types: TypeSet) -> list[int]:
        return [index for index in self._order if types >> index & 1]


_price_order = functools.lru_cache(maxsize=256)(PriceOrder)


def _with_full_zones(marks: list[OfferingKey], subnets: tuple[Subnet, ...]) -> list[OfferingKey]:
    """A full subnet is marked by its ID in place of a zone. A zone offers nothing once all its subnets are marked."""
    with_room = {subnet.zone for subnet in subnets if (ANY, subnet.id, ANY) not in marks}
    return [*marks, *((ANY, subnet.zone, ANY) for subnet in subnets if subnet.zone not in with_room)]


class AvailableOfferings:
    """The offerings of a catalog that can be launched now. It is immutable, and replaced when availability changes."""

    def __init__(self, table: InstanceTypeIndex, unavailable: Iterable[OfferingKey], used: Mapping[str, int]) -> None:
        self.instance_types = table
        self.available = {group: group.available for group in table.groups}
        for mark in _with_full_zones(list(unavailable), table.catalog.subnets):
            self._withdraw(*mark)
        self.reservations: dict[str, int] = {}
        """The instances that each reservation has room for."""
        for group in (group for group in table.groups if group.reservation):
            self._count_reservation(group, used.get(group.reservation, 0))
        self.launchable = functools.cache(self._launchable)

    def _withdraw(self, instance_type: str, zone: str, sold_as: str) -> None:
        """`sold_as` is a capacity type, or the ID of a reservation."""
        table = self.instance_types
        if instance_type == ANY or instance_type in table.index:
            types = table.all if instance_type == ANY else 1 << table.index[instance_type]
            for group in table.groups:
                if zone in (ANY, group.zone) and sold_as in (ANY, group.capacity_type, group.reservation or None):
                    self.available[group] &= ~types

    def _count_reservation(self, group: OfferingGroup, used: int) -> None:
        left = max(0, min(offering.reservation_capacity for offering in group.offerings.values()) - used)
        self.reservations[group.reservation] = min(left, self.reservations.get(group.reservation, left))
        if used and not left:
            self.available[group] = 0

    def offered(self, requirements: Requirements) -> TypeSet:
        """The types with an available offering that the requirements allow."""
        return functools.reduce(or_, map(self.available.__getitem__, self.instance_types.groups_for(requirements)), 0)

    def _launchable(self, requirements: Requirements) -> TypeSet:
        return self.instance_types.intersecting(requirements) & self.offered(requirements)

    def by_price(self, requirements: Requirements) -> PriceOrder:
        return _price_order(tuple((o, self.available[o]) for o in self.instance_types.groups_for(requirements)))

    def lowest_price(self, types: TypeSet, requirements: Requirements) -> int | None:
        groups = self.instance_types.groups_for(requirements)
        return min((o.prices.least(held) for o in groups if (held := types & self.available[o])), default=None)

    def cheaper_than(self, price: int, requirements: Requirements) -> TypeSet:
        """The types whose worst launch price is below this: that of the costliest zone of the capacity type."""
        groups = self.instance_types.groups_for(requirements)
        cheaper = 0
        decided = 0
        for capacity_type in CAPACITY_TYPES:
            offered = too_costly = 0
            for group in groups:
                if group.capacity_type == capacity_type:
                    offered |= self.available[group]
                    too_costly |= self.available[group] & group.prices.at_least(price)
            cheaper |= offered & ~too_costly & ~decided
            decided |= offered
        return cheaper
