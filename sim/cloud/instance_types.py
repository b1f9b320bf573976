"""A catalog's instance types as bits of a mask, in the catalog's order."""

import functools
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from sim.model import labels
from sim.model.catalog import Catalog, InstanceType, Offering
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import Amounts
from sim.model.values import Labels
from sim.state.masks import TypeSet, members

_MOST_ANSWERS = 16_384
"""An index outlasts a run, and there is no end to the requirements that it may be asked about."""
_NOT_RESERVED = Requirements.of(map(Requirement, (labels.RESERVATION_TYPE, labels.RESERVATION_INTERRUPTIBLE)))


class ThresholdIndex:
    """One number for each of some types, arranged so that a comparison is one bisection."""

    def __init__(self, numbered: Iterable[tuple[int, int]]) -> None:
        by_number: dict[int, int] = {}
        for index, number in numbered:
            by_number[number] = by_number.get(number, 0) | 1 << index
        self._numbers = sorted(by_number)
        self._masks = list(accumulate((by_number[n] for n in reversed(self._numbers)), or_, initial=0))[::-1]

    def at_least(self, number: int) -> TypeSet:
        return self._masks[bisect_left(self._numbers, number)]

    def largest(self, types: TypeSet) -> int:
        return self._numbers[bisect_left(self._masks, True, key=lambda mask: not mask & types) - 1]

    def least(self, types: TypeSet) -> int:
        return self._numbers[bisect_left(self._masks, True, key=lambda mask: bool(types & ~mask)) - 1]


class OfferingGroup:
    """The offerings that differ only in type and price: one zone, capacity type and reservation."""

    def __init__(self, key: "OfferingGroupKey", reservation_label: str) -> None:
        self.zone, self.capacity_type, self.reservation, extra = key
        self.labels = extra.plus({labels.ZONE: self.zone, labels.CAPACITY_TYPE: self.capacity_type})
        held = Requirement(reservation_label, frozenset([self.reservation] if self.reservation else ()))
        self.requirements = Requirements.parse(labels=self.labels) & held
        if not self.reservation:
            self.requirements &= _NOT_RESERVED
        self.offerings: dict[int, Offering] = {}
        self.available: TypeSet = 0

    def add(self, index: int, offering: Offering) -> None:
        self.offerings.setdefault(index, offering)
        self.available |= offering.available << index

    @functools.cached_property
    def listed(self) -> TypeSet:
        """The types with an offering here, available or not."""
        return sum(1 << index for index in self.offerings)

    @functools.cached_property
    def prices(self) -> ThresholdIndex:
        return ThresholdIndex((index, offering.price) for index, offering in self.offerings.items())


class OfferingGroupKey(NamedTuple):
    """What the offerings of one group have in common."""

    zone: str
    capacity_type: str
    reservation: str
    labels: Labels


class InstanceTypeIndex:
    """A catalog's instance types, indexed so that a question about requirements or requests returns a TypeSet."""

    def __init__(self, catalog: Catalog, well_known: frozenset[str]) -> None:
        self.catalog = catalog
        self.well_known = well_known
        self.types = catalog.instance_types
        self.all: TypeSet = (1 << len(self.types)) - 1
        self.index = {found.name: index for index, found in enumerate(self.types)}
        self.resources = sorted({name for found in self.types for name, amount in found.allocatable.items() if amount})
        self.groups = self._sort_offerings()
        self.usable = sum(
            1 << i for i, found in enumerate(self.types) if min(found.allocatable.values(), default=0) >= 0
        )
        """Nothing fits a type that has less than none of any resource."""
        self.by_key: dict[str, dict[Requirement, TypeSet]] = {}
        for index, found in enumerate(self.types):
            for requirement in found.requirements:
                masks = self.by_key.setdefault(requirement.key, {})
                masks[requirement] = masks.get(requirement, 0) | 1 << index

        self.allocatable = functools.cache(self._allocatable)
        self.capacity = functools.cache(self._capacity)
        self.values_of = functools.cache(self._values_of)
        self.price_of = functools.cache(self._price_of)
        self._conflicting = functools.lru_cache(_MOST_ANSWERS)(self._find_conflicting)
        self.intersecting = functools.lru_cache(_MOST_ANSWERS)(self._intersecting)
        self.groups_for = functools.lru_cache(_MOST_ANSWERS)(self._groups_for)

    def _sort_offerings(self) -> list[OfferingGroup]:
        groups: dict[tuple[str, str, str, Labels], OfferingGroup] = {}
        for index, found in enumerate(self.types):
            for offering in found.offerings:
                key = (offering.zone, offering.capacity_type, offering.reservation, offering.labels)
                if key not in groups:
                    groups[key] = OfferingGroup(OfferingGroupKey(*key), self.catalog.reservation_label)
                groups[key].add(index, offering)
        return list(groups.values())

    @functools.cached_property
    def prices(self) -> list[int]:
        """Every price of an offering, in order."""
        return sorted({offering.price for group in self.groups for offering in group.offerings.values()})

    def _allocatable(self, resource: str) -> ThresholdIndex:
        return ThresholdIndex(enumerate(found.allocatable.get(resource, 0) for found in self.types))

    def _capacity(self, resource: str) -> ThresholdIndex:
        return ThresholdIndex(enumerate(found.capacity.get(resource, 0) for found in self.types))

    def _values_of(self, key: str) -> dict[str, TypeSet]:
        """The types that list each value of a label."""
        found: dict[str, TypeSet] = {}
        for requirement, mask in self.by_key.get(key, {}).items():
            for value in sorted(requirement.values):
                found[value] = found.get(value, 0) | mask
        return found

    def _find_conflicting(self, wanted: Requirement) -> TypeSet:
        return sum(mask for own, mask in self.by_key.get(wanted.key, {}).items() if not own.agrees_with(wanted))

    def _intersecting(self, requirements: Requirements) -> TypeSet:
        mask = self.all
        for requirement in requirements:
            mask &= ~self._conflicting(requirement)
        return mask

    def _groups_for(self, requirements: Requirements) -> tuple[OfferingGroup, ...]:
        return tuple(o for o in self.groups if requirements.incompatible_key(o.requirements, self.well_known) is None)

    def of(self, types: TypeSet) -> list[InstanceType]:
        return members(types, self.types)

    def fitting(self, requests: Amounts) -> TypeSet:
        mask = self.usable
        for resource, amount in requests.items():
            mask &= self.allocatable(resource).at_least(amount)
        return mask

    def within_limits(self, remaining: Amounts) -> TypeSet:
        mask = self.all
        for resource, amount in remaining.items():
            mask &= ~self.capacity(resource).at_least(amount + 1)
        return mask

    def shortfalls(self, types: TypeSet, requirements: Requirements) -> dict[str, int]:
        """How many values these types list, for each key where that is below `minValues`."""
        found = {}
        for key, wanted in requirements.minimums.items():
            count = 0
            for mask in self.values_of(key).values():
                count += bool(mask & types)
                if count == wanted:
                    break
            else:
                found[key] = count
        return found

    def _price_of(self, instance_type: str, zone: str, capacity_type: str) -> int | None:
        """The price of an offering, whether or not it is available."""
        offerings = self.types[self.index[instance_type]].offerings if instance_type in self.index else ()
        return next((o.price for o in offerings if o.zone == zone and o.capacity_type == capacity_type), None)
