"""The existing nodes, as releases before 1.11 counted them."""

from collections.abc import Iterable

from sim.karpenter.scheduling.schedulable_nodes import SchedulableNodes
from sim.model.pools import NodePool
from sim.model.resources import NODES, Amounts, add_into
from sim.state.records import StateNode


class EarlierNodes(SchedulableNodes):
    """Leaves `limits.nodes` to the check before a launch, and overlooks pod-level requests."""

    def read_all_again(self) -> None:
        for node, facts in self.by_node.items():
            facts.pods = None
            self._changes[node] = None

    def remaining_resources(self, pool: NodePool, without: Iterable[StateNode] = ()) -> dict[str, int]:
        left = super().remaining_resources(pool, without)
        if not self.cluster.behavior.stops_at_node_limit:
            left.pop(NODES, None)
        return left

    def _requested_on(self, node: StateNode) -> tuple[Amounts, Amounts]:
        if self.cluster.behavior.counts_pod_level_resources:
            return super()._requested_on(node)
        requested, by_daemons = dict(node.requested), dict(node.daemon_requested)
        for shape in [pod.shape for pod in node.pods.values() if pod.shape.pod_level_requests]:
            add_into(requested, shape.pod_level_requests, -1)
            if shape.is_daemon:
                add_into(by_daemons, shape.pod_level_requests, -1)
        return requested, by_daemons
