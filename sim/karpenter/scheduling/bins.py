"""The two things that a pod can be planned onto: an existing node, or a claim opened in this pass."""

from collections.abc import Sequence

from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.schedulable_nodes import NodeProfile
from sim.model.pods import HostPort
from sim.model.resources import Amounts
from sim.state.records import LivePod, StateNode


class PlacementTarget:
    """Claims take the slots after those of the existing nodes, so that one mask can hold both."""

    node: StateNode | None = None

    def __init__(self, slot: int, hostname: str, look: NodeProfile) -> None:
        self.slot = slot
        self.bit = 1 << slot
        self.hostname = hostname
        self.requirements, self.taints = look
        self.pods: list[LivePod] = []
        self.ports: Sequence[HostPort] = ()


class ExistingNode(PlacementTarget):
    node: StateNode

    def __init__(self, node: StateNode, look: NodeProfile, free: Amounts) -> None:
        super().__init__(node.slot, node.hostname, look)
        self.node = node
        self.free = free
        if node.ports:
            self.ports = [port for port in node.ports if not port.sidecar]


class InflightNodeClaim(PlacementTarget):
    """Its set of instance types only ever shrinks."""

    def __init__(self, slot: int, template: NodeClaimTemplate, types: int) -> None:
        super().__init__(slot, f"hostname-placeholder-{slot}", NodeProfile(template.requirements, template.pool.taints))
        self.template = template
        self.types = types
        self.requests: dict[str, int] = {}
        self.reservations: frozenset[str] = frozenset()

    def most_free(self) -> dict[str, int]:
        """No pod that asks for more than this of any resource can ever join."""
        table = self.template.table
        return {r: table.allocatable(r).largest(self.types) - self.requests.get(r, 0) for r in table.resources}
