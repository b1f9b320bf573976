"""What Karpenter asks of a cloud provider."""

from collections.abc import Container
from typing import NamedTuple, Protocol

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.model.catalog import Catalog
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.seeded_random import SeededRandom
from sim.model.timeline import MessageKind
from sim.model.values import Labels, Resources
from sim.state.cluster import OfferingKey


class Instance(NamedTuple):
    """An instance as the cloud delivers and bills it, whatever Karpenter expected."""

    provider_id: str
    labels: Labels
    capacity: Resources
    allocatable: Resources
    price: int
    reservation: str
    out_of_capacity: tuple[OfferingKey, ...]
    """The offerings that were tried first, and had no capacity."""


class InsufficientCapacityError(Exception):
    """A launch failed because no offering that the NodeClaim allows had capacity."""

    def __init__(self, tried: tuple[OfferingKey, ...]) -> None:
        super().__init__(tried)
        self.tried = tried


class InstanceTypeSource(Protocol):
    """Instance types with their capacity, prices and availability. One source can wrap another to change them."""

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        """The pool's instance types. A wrapper must keep their order, because a NodeClaim stores them as bits."""

    def offerings(self, pool: NodePool) -> AvailableOfferings:
        """The offerings of those instance types that are available now."""

    def availability(self) -> tuple[object, ...]:
        """A value that compares equal for as long as the same offerings are available."""


class CloudProvider(InstanceTypeSource, Protocol):
    """A cloud: what it sells, launches and bills, and how it takes instances back. No call changes anything."""

    label_domains: tuple[str, ...]
    """The domains in which a pod may select only well-known labels."""
    price_list: str
    """The region and date of the prices, in words. It is empty if the user supplied the prices."""
    out_of_capacity_ms: int
    """How long an offering is avoided after a launch found it out of capacity."""

    @property
    def well_known(self) -> frozenset[str]:
        """The labels that an instance type defines, so that a NodePool need not."""

    def catalog(self, pool: NodePool) -> Catalog:
        """The pool's instance types before any NodeOverlay, in the same order."""

    def create(self, claim: NodeClaim, random: SeededRandom) -> Instance:
        """The instance that a launch would give now. Raises InsufficientCapacityError if it would give none."""

    def price_of(self, claim: NodeClaim) -> int:
        """What a launched NodeClaim is billed an hour, or 0 if the cloud has no such offering."""

    def drift_reason(self, claim: NodeClaim, pool: NodePool) -> str:
        """Why the instance no longer matches its node class, or an empty string if it does."""

    def node_name(self, claim_name: str, random: SeededRandom, taken: Container[str]) -> str:
        """The name under which the instance registers. It matters, because Karpenter tries nodes in order of name."""

    def notice_ms(self, kind: MessageKind) -> int | None:
        """How long after such a message the instance is reclaimed, or None if the message sets no deadline."""

    def unavailable_ms(self, kind: MessageKind) -> int | None:
        """How long the instance's offering is avoided after such a message, or None if it is not."""
