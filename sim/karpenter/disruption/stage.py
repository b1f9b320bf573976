"""What the rehearsals of one instant share: the crowd, and where the pods of each shape may go."""

from collections.abc import Iterator
from itertools import tee

from msgspec import Struct

from sim.karpenter.disruption.quotas import TopologyLimit, quota_of
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology import Topology
from sim.karpenter.scheduling.volumes import exceeds_attach_limit, volume_alternatives
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.state.records import LivePod, StateNode


class ShapeOptions(Struct):
    """Where the pods of one shape may go at their first try."""

    wish: PodData
    nodes: int
    """The nodes whose room, labels and taints suit it."""
    doubtful: int
    """The nodes on which only the solver can tell what would happen."""
    quotas: list[TopologyLimit]
    counted_by: set[int]
    """The identities of the groups that count it."""


class PartialSimulationContext(dict[PodShape, ShapeOptions]):
    """Good for one instant."""

    def __init__(self, reach: PlacementBounds, crowd: list[LivePod], shielded: int) -> None:
        self.reach = reach
        self.karpenter = karpenter = reach.karpenter
        self.shielded = shielded
        self.free = karpenter.fleet.room.free
        readable = [pod for pod in crowd if volume_alternatives(karpenter.cluster, pod.spec.volumes)]
        self._topology = Topology(karpenter, readable, karpenter.fleet.everyone)
        self._queues: dict[int, Iterator[StateNode]] = {}

    def __missing__(self, shape: PodShape) -> ShapeOptions:
        role = self[shape] = self._cast(shape)
        return role

    def _cast(self, shape: PodShape) -> ShapeOptions:
        fleet, wish = self.karpenter.fleet, self.karpenter.wishes[shape]
        nodes, counted_by = fleet.room.fitting(shape.requests), self.karpenter.wishes.counting(wish)
        if not nodes or wish.ports or shape.claims_devices or HOSTNAME in wish.requirements.by_key:
            return ShapeOptions(wish, nodes, nodes, [], counted_by)
        undefined = 0  # a NotIn defines a missing label for the pods that follow
        for key, requirement in wish.requirements.by_key.items():
            if requirement.allows_absence:
                undefined |= fleet.domains(key).get(None, 0)
        quotas = list(map(quota_of, self._topology.bonds(wish)))
        return ShapeOptions(wish, nodes & fleet.suiting(wish), undefined, quotas, counted_by)

    def in_order(self, nodes: int) -> Iterator[StateNode]:
        """As the solver tries them. Each set is walked once, and only as far as it is read."""
        if nodes not in self._queues:
            cluster, ordered = self.karpenter.cluster, self.karpenter.fleet.order.walk(nodes)
            self._queues[nodes] = (node for node in ordered if not exceeds_attach_limit(cluster, node, ()))
        self._queues[nodes], copy = tee(self._queues[nodes])  # the one kept is never read, so it stays at the start
        return copy
