"""Amounts of resources as one int, so that adding a pod to a node and testing its room take one operation each."""

from sim.model.resources import Amounts

_WIDTH = 72
"""The bits for one resource, which is enough to add up hundreds of the largest amount that an input may have."""

Packed = int
"""One field of bits for each resource."""


class Packer:
    """Requests fit on a node if adding them to its `fullness` sets none of the bits in `overflow`."""

    def __init__(self) -> None:
        self.overflow: Packed = 0
        self._shifts: dict[str, int] = {}

    def pack(self, amounts: Amounts) -> Packed:
        shifts = self._shifts
        for resource in amounts.keys() - shifts.keys():
            shifts[resource] = len(shifts) * (_WIDTH + 1)
            self.overflow |= 1 << shifts[resource] + _WIDTH
        return sum([amount << shifts[resource] for resource, amount in amounts.items()])

    def fullness(self, available: Amounts) -> Packed:
        """A resource that is not listed never overflows, so whether a node has it at all must be tested apart."""
        return self.pack({resource: (1 << _WIDTH) - 1 - amount for resource, amount in available.items()})
