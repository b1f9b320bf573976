"""Where, how and at what price a node class can buy each machine."""

import functools

from sim.cloud.aws.images import IMAGES
from sim.cloud.aws.labels import RESERVATION_INTERRUPTIBLE, RESERVATION_KEYS, RESERVATION_TYPE
from sim.cloud.aws.zones import ZONE_ID, zone_labels
from sim.model.catalog import Offering
from sim.model.labels import CAPACITY_TYPE, ON_DEMAND, REGION, RESERVATION_ID, RESERVED, SPOT, ZONE
from sim.model.machines import Machine
from sim.model.pools import NodeClass, Reservation
from sim.model.requirements import Requirement
from sim.model.scenario import CloudSettings
from sim.model.seeded_random import SeededRandom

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
        self._image = IMAGES[node_class.ami_family]
        self._reservations = node_class.reservations
        self._spot_discount = cloud.spot_discount
        self._own_discounts = {rate.instance_type: rate.discount for rate in cloud.spot_rates}
        self._region = region
        self._zones = {zone: zone_labels(zone, region) for zone in cloud.zones if zone in (node_class.zones or [zone])}
        self._places = [
            Requirement.one_of(ZONE, *self._zones),
            *(Requirement.one_of(key, *(labels[key] for labels in self._zones.values())) for key in (ZONE_ID, REGION)),
        ]

    def offerings(self, machine: Machine) -> tuple[Offering, ...]:
        suits = self._image.runs_on(machine)
        discount = self._own_discounts.get(machine.name, self._spot_discount)
        offerings = []
        for zone, labels in self._zones.items():
            spot_price = machine.price * _spot_share(machine.family, zone, discount) // _SHARE_STEPS
            offerings.append(Offering(zone, ON_DEMAND, machine.price, suits, labels=labels))
            offerings.append(Offering(zone, SPOT, spot_price, suits and machine.spot, labels=labels))
        return (*offerings, *[self._reserved(machine, one) for one in self._reservations_of(machine)])

    def requirements(self, machine: Machine) -> list[Requirement]:
        """Its zones, regions, capacity types and reservations."""
        reserved = [_reservation_labels(one) for one in self._reservations_of(machine)]
        sold_as = [kind for kind, sold in ((ON_DEMAND, True), (SPOT, machine.spot), (RESERVED, reserved)) if sold]
        return [
            *self._places,
            Requirement.one_of(CAPACITY_TYPE, *sold_as),
            *[Requirement.one_of(key, *[labels[key] for labels in reserved]) for key in RESERVATION_KEYS],
        ]

    def _reservations_of(self, machine: Machine) -> list[Reservation]:
        return [one for one in self._reservations if one.instance_type == machine.name]

    def _reserved(self, machine: Machine, reservation: Reservation) -> Offering:
        return Offering(
            reservation.zone,
            RESERVED,
            price=-(-machine.price // _RESERVED_DIVISOR),  # rounded up, so that none is free
            available=reservation.available > 0 and reservation.zone in self._zones and self._image.runs_on(machine),
            reservation=reservation.id,
            reservation_capacity=reservation.available,
            labels=zone_labels(reservation.zone, self._region).plus(_reservation_labels(reservation)),
        )


def _reservation_labels(reservation: Reservation) -> dict[str, str]:
    return {RESERVATION_ID: reservation.id, RESERVATION_TYPE: "default", RESERVATION_INTERRUPTIBLE: "false"}


@functools.lru_cache(maxsize=4096)
def _spot_share(family: str, zone: str, discount: float) -> int:
    """Spot as a share of on-demand. It is the same for a family's sizes, so two halves never undercut a whole."""
    swing = _SPOT_SPREAD * (2 * _SPOT_RANDOM.fraction("spot-price", f"{family}/{zone}") - 1)
    return round(min((1 - discount) * (1 + swing), 1) * _SHARE_STEPS)
