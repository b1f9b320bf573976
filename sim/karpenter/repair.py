"""Whether a NodePool is healthy enough for Karpenter to repair its nodes."""

from typing import NamedTuple

from sim.model.node_health import first_fault, most_unhealthy
from sim.state.cluster import Cluster


class PoolHealth(NamedTuple):
    """How many of a NodePool's Nodes are unhealthy. Those that are starting or being deleted count too."""

    unhealthy: int
    nodes: int

    @property
    def allows_repair(self) -> bool:
        return self.unhealthy <= most_unhealthy(self.nodes)


def pool_health(cluster: Cluster, pool: str) -> PoolHealth:
    """For a NodeClaim that has no pool, every Node of the cluster counts."""
    nodes = [state.node for state in cluster.nodes if state.node and pool in ("", state.pool)]
    return PoolHealth(sum(first_fault(node) is not None for node in nodes), len(nodes))
