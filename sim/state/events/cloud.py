"""What the cloud does, and what Karpenter learns of it."""

from sim.model.timeline import MessageKind, Outage
from sim.state.cluster import Cluster, OfferingKey
from sim.state.events.base import Event, NodeEvent


class CloudEvent(Event, frozen=True):
    """An event about the cloud as a whole."""

    @property
    def subject(self) -> str:
        return "cloud"


class OutageStarted(CloudEvent, frozen=True):
    """The offerings that the outage covers have no capacity from now on."""

    outage: Outage

    def fold(self, cluster: Cluster) -> None:
        cluster.outages.append(self.outage)


class OutageEnded(CloudEvent, frozen=True):
    """The outage no longer keeps its offerings from launching."""

    outage: Outage

    def fold(self, cluster: Cluster) -> None:
        cluster.outages.remove(self.outage)


class OfferingsMarked(CloudEvent, frozen=True):
    """Karpenter has marked these offerings as unavailable until the given time."""

    offerings: tuple[OfferingKey, ...]
    until_ms: int

    def fold(self, cluster: Cluster) -> None:
        cluster.unavailable = cluster.unavailable | dict.fromkeys(self.offerings, self.until_ms)


class OfferingsRestored(CloudEvent, frozen=True):
    """Karpenter may try these offerings again."""

    offerings: tuple[OfferingKey, ...]

    def fold(self, cluster: Cluster) -> None:
        restored = set(self.offerings)
        cluster.unavailable = {key: until for key, until in cluster.unavailable.items() if key not in restored}


class InterruptionSent(NodeEvent, frozen=True):
    """A message about the node's instance enters Karpenter's queue."""

    kind: MessageKind
    instance: str


class InterruptionHandled(NodeEvent, frozen=True):
    """Karpenter has acted on an interruption message."""

    kind: MessageKind
    waited_ms: int


class InterruptionDropped(NodeEvent, frozen=True):
    """An interruption message was discarded before Karpenter could act on it."""

    kind: MessageKind
    reason: str
