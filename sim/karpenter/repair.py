"""Whether a NodePool is healthy enough for Karpenter to repair its nodes."""

from typing import NamedTuple

from sim.model.node_health import faults_of, first_fault, most_unhealthy
from sim.model.nodes import READY, Fault, Node
from sim.state.cluster import Cluster


class PoolHealth(NamedTuple):
    """How many of a NodePool's Nodes are unhealthy. Those that are starting or being deleted count too."""

    unhealthy: int
    nodes: int

    @property
    def allows_repair(self) -> bool:
        return self.unhealthy <= most_unhealthy(self.nodes)


def fault_to_repair(cluster: Cluster, node: Node | None) -> Fault | None:
    """Karpenter 1.1 repaired a Node only for Ready=False."""
    if node is None or cluster.behavior.repairs_more_conditions:
        return first_fault(node)
    return next((fault for fault in faults_of(node) if (fault.condition, fault.status) == (READY, "False")), None)


def pool_health(cluster: Cluster, pool: str) -> PoolHealth:
    """For a NodeClaim that has no pool, every Node of the cluster counts."""
    nodes = [state.node for state in cluster.nodes if state.node and pool in ("", state.pool)]
    return PoolHealth(sum(fault_to_repair(cluster, node) is not None for node in nodes), len(nodes))
