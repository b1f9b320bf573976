"""The capacity reservations that the NodeClaims of one solve hold."""

from collections.abc import Mapping

from sim.cloud.available_offerings import AvailableOfferings
from sim.karpenter.scheduling.refusals import NO_RESERVATION, Refusal
from sim.model.labels import RESERVED
from sim.model.requirements import Requirements
from sim.state.masks import TypeSet


class ReservationManager:
    """Counts what is left of each reservation. A NodeClaim holds one unit of every reservation that it might use."""

    def __init__(self, capacity: Mapping[str, int], *, strict: bool) -> None:
        self._remaining = dict(capacity)
        self._strict = strict

    def can_reserve(
        self, held: frozenset[str], offerings: AvailableOfferings, requirements: Requirements, types: TypeSet
    ) -> frozenset[str] | Refusal:
        """The reservations that a NodeClaim would hold with these requirements and types, in place of `held`."""
        if not self._remaining:
            return frozenset()
        groups = offerings.instance_types.groups_for(requirements)
        usable = {
            one.reservation for one in groups if one.capacity_type == RESERVED and offerings.available[one] & types
        }
        reserved = frozenset(name for name in usable if name in held or self._remaining.get(name))
        return NO_RESERVATION if self._strict and not reserved and (usable or held) else reserved

    def exchange(self, held: frozenset[str], reserved: frozenset[str]) -> None:
        for name in held ^ reserved:
            self._remaining[name] += -1 if name in reserved else 1
