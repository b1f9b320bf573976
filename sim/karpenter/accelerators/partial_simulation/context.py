"""Where each kind of pod may go, for all the partial simulations of one instant."""

from collections.abc import Hashable

from msgspec import Struct

from sim.karpenter.accelerators.partial_simulation.topology_limits import TopologyLimit, limit_of
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology import Topology
from sim.karpenter.scheduling.volumes import exceeds_attach_limit
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class PodOptions(Struct):
    """Where the pods of one shape, with volumes in the same place, may go at their first attempt."""

    data: PodData
    volumes: Requirements | None
    """What its volumes require. None for a pod that only the scheduler can place."""
    nodes: NodeSet
    """The nodes whose room, labels and taints suit it."""
    doubtful: NodeSet
    """The nodes on which only the scheduler can tell what would happen."""
    limits: list[TopologyLimit]
    counted_by: set[int]
    """The identities of the topology groups that count it."""


class PartialSimulationContext:
    """The options of each pod, worked out when they are first asked for."""

    def __init__(
        self, placements: PlacementBounds, background: list[LivePod], within_consolidate_after: NodeSet
    ) -> None:
        self.placements = placements
        self.karpenter = karpenter = placements.karpenter
        self.within_consolidate_after = within_consolidate_after
        self.available = karpenter.nodes.available.amounts
        with_known_volumes = [pod for pod in background if karpenter.volume_alternatives(pod.spec.volumes)]
        self._topology = Topology(karpenter, with_known_volumes, karpenter.nodes.all)
        self._options: dict[Hashable, PodOptions] = {}
        self._first: dict[NodeSet, StateNode | None] = {}

    def options_of(self, pod: LivePod) -> PodOptions:
        key = (pod.shape, pod.spec.volumes) if pod.spec.volumes else pod.shape
        options = self._options.get(key)
        if options is None:
            options = self._options[key] = self._with_volumes(pod) if pod.spec.volumes else self._of_shape(pod.shape)
        return options

    def first_of(self, nodes: NodeSet) -> StateNode | None:
        """The one that the scheduler tries first, of those that are within their limit of attached volumes."""
        try:
            return self._first[nodes]
        except KeyError:
            node = self._first[nodes] = self.karpenter.nodes.order.first(nodes)
            if (
                node
                and node.node
                and node.node.attach_limits
                and exceeds_attach_limit(self.karpenter.cluster, node, ())
            ):
                node = self._first[nodes] = self.first_of(nodes ^ node.bit)
            return node

    def _of_shape(self, shape: PodShape) -> PodOptions:
        schedulable, data = self.karpenter.nodes, self.karpenter.pod_data[shape]
        nodes = schedulable.available.fitting(shape.requests)
        shares_ports = data.ports and not self.karpenter.cluster.behavior.claims_have_own_ports
        if shape.claims_devices or shares_ports or HOSTNAME in data.requirements.by_key:
            return PodOptions(data, None, nodes, nodes, [], set())
        limits = list(map(limit_of, self._topology.matching(data)))
        compatible = nodes and nodes & schedulable.compatible_with(data)
        return PodOptions(
            data, NO_REQUIREMENTS, compatible, self._lacking(data.requirements), limits, data.counted_by()
        )

    def _with_volumes(self, pod: LivePod) -> PodOptions:
        plain = self._options.get(pod.shape) or self._options.setdefault(pod.shape, self._of_shape(pod.shape))
        alternatives = self.karpenter.volume_alternatives(pod.spec.volumes) or []
        is_rewritten = self.karpenter.shape_as_read(pod) is not pod.shape
        if plain.volumes is None or is_rewritten or len(alternatives) != 1 or HOSTNAME in alternatives[0].by_key:
            return PodOptions(plain.data, None, plain.nodes, plain.nodes, [], set())
        volumes, nodes = alternatives[0], plain.nodes
        doubtful = plain.doubtful | self._lacking(volumes)
        for key, wanted in volumes.by_key.items():
            domains = self.karpenter.nodes.domains(key).items()
            nodes &= doubtful | sum([members for value, members in domains if value is not None and wanted.has(value)])
        return PodOptions(plain.data, volumes, nodes, doubtful, plain.limits, plain.counted_by)

    def _lacking(self, requirements: Requirements) -> NodeSet:
        """The nodes without a label that may be absent. On those, a NotIn defines it for the pods that follow."""
        lacking = 0
        for key, requirement in requirements.by_key.items():
            if requirement.allows_absence:
                lacking |= self.karpenter.nodes.domains(key).get(None, 0)
        return lacking
