"""What Karpenter asks of a cloud provider."""

from collections.abc import Container
from typing import NamedTuple, Protocol

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.overlays import OverlayEvaluation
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
    marks: tuple[OfferingKey, ...]
    """What Karpenter marks as unavailable, because of the offerings that were tried first."""


class LaunchError(Exception):
    """A launch gave no instance. Karpenter tries the same NodeClaim again."""

    def __init__(self, tried: tuple[OfferingKey, ...] = (), marks: tuple[OfferingKey, ...] = ()) -> None:
        super().__init__(tried, marks)
        self.tried = tried
        self.marks = marks


class InsufficientCapacityError(LaunchError):
    """A launch failed only for lack of capacity, so Karpenter deletes the NodeClaim."""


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
    spot_price_band: float
    """A spot launch may take any offering that costs up to this many times the cheapest."""

    @property
    def well_known(self) -> frozenset[str]:
        """The labels that an instance type defines, so that a NodePool need not."""

    def catalog(self, pool: NodePool) -> Catalog:
        """The pool's instance types before any NodeOverlay, in the same order."""

    def listed(self, pool: NodePool) -> InstanceTypeIndex:
        """The pool's instance types at the prices that are billed, before any NodeOverlay."""

    def overlays(self) -> OverlayEvaluation:
        """What Karpenter makes of the NodeOverlays. It sees none while their feature gate is off."""

    def create(self, claim: NodeClaim, random: SeededRandom) -> Instance:
        """The instance that a launch would give now. Raises LaunchError if it would give none."""

    def price_of(self, claim: NodeClaim) -> int:
        """What a launched NodeClaim is billed an hour, or 0 if the cloud has no such offering."""

    def as_it_boots(self, claim: NodeClaim) -> NodeClaim:
        """The NodeClaim with the size that its kubelet works out, which some earlier releases got wrong."""

    def still_sells(self, claim: NodeClaim, pool: NodePool) -> bool:
        """Whether an offering is listed, available or not, that suits the labels of a launched NodeClaim."""

    def current_labels(self, claim: NodeClaim, pool: NodePool) -> Labels:
        """The NodeClaim's labels, which are those of an on-demand instance once its reservation has ended."""

    def drift_reason(self, claim: NodeClaim, pool: NodePool) -> str:
        """Why the instance no longer matches its node class, or an empty string if it does."""

    def node_name(self, claim_name: str, random: SeededRandom, taken: Container[str]) -> str:
        """The name under which the instance registers. It matters, because Karpenter tries nodes in order of name."""

    def notice_ms(self, kind: MessageKind) -> int | None:
        """How long after such a message the instance is reclaimed, or None if the message sets no deadline."""

    def unavailable_ms(self, kind: MessageKind) -> int | None:
        """How long the instance's offering is avoided after such a message, or None if it is not."""
