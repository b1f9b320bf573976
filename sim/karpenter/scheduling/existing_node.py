"""A launched node as a place for pods."""

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import NO_ROOM, PORT_TAKEN, Refusal
from sim.karpenter.scheduling.volumes import exceeds_attach_limit
from sim.model.requirements import Requirements
from sim.model.resources import Amounts, fits, less
from sim.state.records import LivePod, StateNode


class ExistingNode(PlacementTarget):
    """A node that has been launched, whether or not it is initialized. Its size and labels are known."""

    node: StateNode

    def __init__(self, context: SchedulingContext, node: StateNode) -> None:
        profile = context.nodes.by_node[node].profile
        super().__init__(node.slot, node.hostname, profile.requirements, profile.taints)
        self._cluster = context.cluster
        self.node = node
        self.available: Amounts = context.nodes.available.amounts.get(node.slot, {})
        """A node that is overcommitted in one resource has nothing available of any."""
        if node.ports:
            self.ports = [port for port in node.ports if not port.sidecar]

    def can_add(self, pod: LivePod, constraints: PodConstraints) -> Requirements | Refusal:
        """The node's requirements once it has the pod, or why it cannot take it. Nothing is changed."""
        data = constraints.data
        if not fits(pod.shape.requests, self.available):
            return NO_ROOM
        if data.ports and self._has_port_conflict(data):
            return PORT_TAKEN
        has_volumes = self.node.volume_mounts or pod.spec.volumes
        if has_volumes and exceeds_attach_limit(self._cluster, self.node, [*self.pods, pod]):
            return Refusal("volume", detail="would exceed volume limit")
        requirements = self._requirements_with(data)
        if isinstance(requirements, Refusal):
            return requirements
        for volumes in constraints.volumes:
            outcome = constraints.narrow(self, requirements, volumes)
            if not isinstance(outcome, Refusal):
                break
        return outcome

    def add(self, pod: LivePod, data: PodData, requirements: Requirements) -> None:
        self.available = less(self.available, pod.shape.requests)
        self._take(pod, data, requirements)
