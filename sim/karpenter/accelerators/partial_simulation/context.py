"""Where the pods of each shape may go, for all the partial simulations of one instant."""

from collections.abc import Iterator
from itertools import tee

from msgspec import Struct

from sim.karpenter.accelerators.partial_simulation.topology_limits import TopologyLimit, limit_of
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology import Topology
from sim.karpenter.scheduling.volumes import exceeds_attach_limit, volume_alternatives
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class ShapeOptions(Struct):
    """Where the pods of one shape may go at their first attempt."""

    data: PodData
    nodes: NodeSet
    """The nodes whose room, labels and taints suit it."""
    doubtful: NodeSet
    """The nodes on which only the scheduler can tell what would happen."""
    limits: list[TopologyLimit]
    counted_by: set[int]
    """The identities of the topology groups that count it."""


class PartialSimulationContext(dict[PodShape, ShapeOptions]):
    """The options of each shape, worked out when they are first asked for."""

    def __init__(
        self, placements: PlacementBounds, background: list[LivePod], within_consolidate_after: NodeSet
    ) -> None:
        self.placements = placements
        self.karpenter = karpenter = placements.karpenter
        self.within_consolidate_after = within_consolidate_after
        self.available = karpenter.nodes.available.amounts
        with_known_volumes = [pod for pod in background if volume_alternatives(karpenter.cluster, pod.spec.volumes)]
        self._topology = Topology(karpenter, with_known_volumes, karpenter.nodes.all)
        self._walks: dict[NodeSet, Iterator[StateNode]] = {}

    def __missing__(self, shape: PodShape) -> ShapeOptions:
        options = self[shape] = self._options_of(shape)
        return options

    def _options_of(self, shape: PodShape) -> ShapeOptions:
        schedulable, data = self.karpenter.nodes, self.karpenter.pod_data[shape]
        nodes, counted_by = schedulable.available.fitting(shape.requests), data.counted_by()
        if not nodes or data.ports or shape.claims_devices or HOSTNAME in data.requirements.by_key:
            return ShapeOptions(data, nodes, nodes, [], counted_by)
        lacking_label = 0  # a NotIn defines a missing label for the pods that follow
        for key, requirement in data.requirements.by_key.items():
            if requirement.allows_absence:
                lacking_label |= schedulable.domains(key).get(None, 0)
        limits = list(map(limit_of, self._topology.matching(data)))
        return ShapeOptions(data, nodes & schedulable.compatible_with(data), lacking_label, limits, counted_by)

    def in_order(self, nodes: NodeSet) -> Iterator[StateNode]:
        """The nodes in the scheduler's order. Each set is walked once, and only as far as it is read."""
        if nodes not in self._walks:
            cluster, ordered = self.karpenter.cluster, self.karpenter.nodes.order.walk(nodes)
            self._walks[nodes] = (node for node in ordered if not exceeds_attach_limit(cluster, node, ()))
        self._walks[nodes], copy = tee(
            self._walks[nodes]
        )  # the one that is kept is never read, so it stays at the start
        return copy
