"""Where, how and at what price a node class can buy each machine."""

import functools
from collections.abc import Container

from msgspec.structs import replace

from sim.cloud.aws.compatibility import suits
from sim.cloud.aws.labels import PLACEMENT_GROUP_ID, RESERVATION_KEYS
from sim.cloud.aws.zones import ZONE_ID, zone_labels
from sim.model.catalog import InstanceType, Offering
from sim.model.labels import CAPACITY_TYPE, ON_DEMAND, REGION, RESERVED, SPOT, ZONE
from sim.model.machines import Machine
from sim.model.pools import NodeClass, Reservation
from sim.model.requirements import Requirement
from sim.model.scenario import CloudSettings
from sim.model.seeded_random import SeededRandom
from sim.model.values import Labels

_SPOT_SPREAD = 0.03
_SHARE_STEPS = 10_000
"""Coarse enough that rounding seldom breaks the proportion between sizes."""
_SPOT_RANDOM = SeededRandom(0)
"""Not the run's seed: runs that differ in seed must be comparable in cost."""
_RESERVED_DIVISOR = 10**7
"""A reservation is paid for already. Karpenter prices it at almost nothing, yet keeps the types in order."""


class OfferingBuilder:
    """Builds the offerings of each machine for one node class."""

    def __init__(self, node_class: NodeClass, cloud: CloudSettings, region: str) -> None:
        self._class = node_class
        self._spot_discount = cloud.spot_discount
        self._own_discounts = {rate.instance_type: rate.discount for rate in cloud.spot_rates}
        self._region = region
        self._zone_ids = {subnet.zone: {ZONE_ID: subnet.zone_id} for subnet in node_class.subnets if subnet.zone_id}
        self._zones = {zone: (self._zone_labels(zone), self._has_subnet(zone)) for zone in cloud.zones}
        self._places = functools.cache(self._find_places)

    def offerings(self, machine: Machine) -> tuple[Offering, ...]:
        """Those in a zone with no subnet are listed but not available, so that a node left there keeps its price."""
        usable = suits(machine, self._class)
        discount = self._own_discounts.get(machine.name, self._spot_discount)
        offerings = []
        for zone, (labels, has_subnet) in self._zones.items():
            spot_price = machine.price * _spot_share(machine.family, zone, discount) // _SHARE_STEPS
            offerings.append(Offering(zone, ON_DEMAND, machine.price, usable and has_subnet, labels=labels))
            offerings.append(Offering(zone, SPOT, spot_price, usable and has_subnet and machine.spot, labels=labels))
        return (*offerings, *self._reserved(machine, self._zones))

    def narrowed(self, imported: InstanceType, machine: Machine) -> tuple[Offering, ...]:
        """The offerings of an imported type, with the class's zones, zone IDs and reservations."""
        usable = suits(machine, self._class)
        own = [
            replace(
                one,
                available=one.available and usable and self._has_subnet(one.zone),
                labels=one.labels.plus(self._zone_ids.get(one.zone, {})),
            )
            for one in imported.offerings
        ]
        return (*own, *self._reserved(machine, {one.zone for one in own}))

    def requirements(self, machine: Machine, zones: tuple[str, ...]) -> list[Requirement]:
        """The places, capacity types and reservations of a machine that is sold in these zones."""
        reserved = [_reservation_labels(one) for one in self._reservations_of(machine)]
        sold_as = [kind for kind, sold in ((ON_DEMAND, True), (SPOT, machine.spot), (RESERVED, reserved)) if sold]
        return [
            *self._places(zones),
            Requirement.one_of(CAPACITY_TYPE, *sold_as),
            *[Requirement.one_of(key, *[labels[key] for labels in reserved]) for key in RESERVATION_KEYS],
        ]

    def _find_places(self, zones: tuple[str, ...]) -> list[Requirement]:
        usable = {zone: self._zone_labels(zone) for zone in zones if self._has_subnet(zone)}
        group = self._class.placement_group
        return [
            Requirement.one_of(ZONE, *usable),
            *(Requirement.one_of(key, *(labels[key] for labels in usable.values())) for key in (ZONE_ID, REGION)),
            *([Requirement.one_of(PLACEMENT_GROUP_ID, group.id)] if group else ()),
        ]

    def _has_subnet(self, zone: str) -> bool:
        return not self._class.zones or zone in self._class.zones

    def _zone_labels(self, zone: str) -> Labels:
        return zone_labels(zone, self._region).plus(self._zone_ids.get(zone, {}))

    def _reservations_of(self, machine: Machine) -> list[Reservation]:
        return [one for one in self._class.reservations if one.instance_type == machine.name]

    def _reserved(self, machine: Machine, zones: Container[str]) -> list[Offering]:
        return [
            Offering(
                one.zone,
                RESERVED,
                price=-(-machine.price // _RESERVED_DIVISOR),  # rounded up, so that none is free
                available=one.available > 0
                and one.zone in zones
                and self._has_subnet(one.zone)
                and suits(machine, self._class),
                reservation=one.id,
                reservation_capacity=one.available,
                labels=self._zone_labels(one.zone).plus(_reservation_labels(one)),
            )
            for one in self._reservations_of(machine)
        ]


def _reservation_labels(one: Reservation) -> dict[str, str]:
    return dict(zip(RESERVATION_KEYS, (one.id, one.kind, str(one.interruptible).lower()), strict=True))


@functools.lru_cache(maxsize=4096)
def _spot_share(family: str, zone: str, discount: float) -> int:
    """Spot as a share of on-demand. It is the same for a family's sizes, so two halves never undercut a whole."""
    swing = _SPOT_SPREAD * (2 * _SPOT_RANDOM.fraction("spot-price", f"{family}/{zone}") - 1)
    return round(min((1 - discount) * (1 + swing), 1) * _SHARE_STEPS)
