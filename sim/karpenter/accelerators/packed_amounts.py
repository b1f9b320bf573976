"""Amounts of resources as one int, so that adding a pod to a node and testing its room take one operation each."""

from sim.model.resources import Amounts

_WIDTH = 72
"""The bits for one resource, which hold hundreds of times the largest amount that an input may have."""

Packed = int
"""One field of bits for each resource."""


class Packer:
    """Requests fit on a node if adding them to its `fullness` sets none of the bits in `overflow`."""

    def __init__(self) -> None:
        self.overflow: Packed = 0
        self._shifts: dict[str, int] = {}

    def pack(self, amounts: Amounts) -> Packed:
        packed = 0
        for resource, amount in amounts.items():
            shift = self._shifts.get(resource)
            packed += amount << (self._add_field(resource) if shift is None else shift)
        return packed

    def fullness(self, available: Amounts) -> Packed:
        """A resource that is first packed after this call never overflows, so a test may err towards fitting."""
        room = self.pack(available)
        return self.overflow - (self.overflow >> _WIDTH) - room

    def _add_field(self, resource: str) -> int:
        shift = self._shifts[resource] = len(self._shifts) * (_WIDTH + 1)
        self.overflow |= 1 << shift + _WIDTH
        return shift
