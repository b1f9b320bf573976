"""Instance types and their offerings, for any provider."""

from collections.abc import Mapping
from functools import cached_property

from msgspec.structs import replace

from sim.model.ec2 import Subnet
from sim.model.labels import RESERVATION_ID
from sim.model.machines import Machine
from sim.model.requirements import Requirement, only_values
from sim.model.values import NO_LABELS, Labels, Resources, Value


class Offering(Value, frozen=True):
    """One way to buy an instance type: a zone and a capacity type, at a price."""

    zone: str
    capacity_type: str
    price: int
    """In units of `units.DOLLAR` an hour."""
    available: bool = True
    reservation: str = ""
    reservation_capacity: int = 0
    """Instances that the reservation still has room for, at the scenario's start."""
    labels: Labels = NO_LABELS
    """What else a node launched from it is labelled with, such as its zone ID."""


class InstanceType(Value, frozen=True):
    """A kind of instance, with its labels, its size and its offerings."""

    name: str
    requirements: tuple[Requirement, ...]
    """One for each key, with its name, zones and capacity types among them."""
    capacity: Resources
    allocatable: Resources
    offerings: tuple[Offering, ...]
    machine: Machine | None = None
    """What EC2 says of it, if it is one of EC2's."""

    @cached_property
    def only_values(self) -> dict[str, str]:
        return only_values(self.requirements)

    @cached_property
    def choices(self) -> list[Requirement]:
        """The requirements that list several values."""
        return [one for one in self.requirements if one.is_list and one.only_value is None]


class Catalog(Value, frozen=True):
    """The instance types that some NodePools can launch."""

    name: str
    instance_types: tuple[InstanceType, ...]
    node_pools: tuple[str, ...] = ()
    """The pools that it serves. Empty for every pool that no other catalog names."""
    well_known: frozenset[str] = frozenset()
    """The provider's additions to Karpenter's well-known labels."""
    reservation_label: str = RESERVATION_ID
    subnets: tuple[Subnet, ...] = ()
    """Those that its instances launch into, if they are known."""

    @property
    def is_ec2(self) -> bool:
        """Whether it holds EC2's own facts, so that node classes and the AWS provider's rules apply to it."""
        return any(kind.machine for kind in self.instance_types)

    def without_labels(self, keys: frozenset[str]) -> "Catalog":
        def unlabelled(kind: InstanceType) -> InstanceType:
            return replace(kind, requirements=tuple(one for one in kind.requirements if one.key not in keys))

        return replace(self, instance_types=tuple(map(unlabelled, self.instance_types))) if keys else self

    def repriced(self, prices: Mapping[tuple[str, str, str], int]) -> "Catalog":
        """`prices` are by instance type, zone and capacity type."""
        names = {name for name, _, _ in prices}

        def priced(kind: InstanceType) -> InstanceType:
            new = (replace(o, price=prices.get((kind.name, o.zone, o.capacity_type), o.price)) for o in kind.offerings)
            return replace(kind, offerings=tuple(new)) if kind.name in names else kind

        return replace(self, instance_types=tuple(map(priced, self.instance_types))) if prices else self
