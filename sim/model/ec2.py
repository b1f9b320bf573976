"""The things in an AWS account that a node class selects, and which of them an instance was launched with."""

from sim.model.selectors import Expression
from sim.model.values import Value


class Ami(Value, frozen=True):
    """A machine image, and the instance types that it suits."""

    id: str
    requirements: tuple[Expression, ...] | None = None
    """None if the input names the image but does not say what it suits."""


class Subnet(Value, frozen=True):
    """A subnet that a node class's status lists."""

    id: str
    zone: str
    zone_id: str = ""


class PlacementGroup(Value, frozen=True):
    """The placement group that a node class launches into."""

    id: str
    strategy: str = ""


class NetworkInterface(Value, frozen=True):
    """One of the network interfaces that a node class gives each instance."""

    card: int
    device: int
    efa_only: bool = False


class Selection(Value, frozen=True):
    """A node class's selector terms of one kind, and what they select."""

    terms: tuple[str, ...] = ()
    """A hash of each, in order of the hashes."""
    ids: tuple[str, ...] = ()
    """In order. Empty if the input does not show them."""

    def equals(self, other: "Selection") -> bool:
        """Where the IDs are not known, other terms are assumed to select other things."""
        return self.ids == other.ids if self.ids and other.ids else self.terms == other.terms

    def includes(self, other: "Selection") -> bool:
        """Terms are alternatives, so adding one takes nothing away."""
        return {*self.ids} >= {*other.ids} if self.ids and other.ids else {*self.terms} >= {*other.terms}


class LaunchedWith(Value, frozen=True):
    """What an instance got from its node class. It drifts once the class no longer selects that."""

    image: str = ""
    subnet: Selection = Selection()
    """Its IDs are all of the class's if the input does not show which subnet is in the instance's zone."""
    security_groups: Selection = Selection()
    reservation: Selection = Selection()
