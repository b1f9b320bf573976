"""Static NodePools: how many NodeClaims to create or delete to keep `replicas`, and which."""

from typing import NamedTuple

from sim.karpenter.context import KarpenterContext
from sim.karpenter.movable import is_protected
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.results import PlannedNodeClaim
from sim.model.pools import NodePool
from sim.model.resources import NODES
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.records import StateNode


class StaticPoolCount(NamedTuple):
    """The NodeClaims of a static pool, launched or not, counted as Karpenter counts them."""

    pool: NodePool
    active: list[StateNode]
    pending_disruption: int
    """Those that a disruption command will delete once their replacements are initialized."""
    deleting: int

    @classmethod
    def of(cls, cluster: Cluster, pool: NodePool) -> "StaticPoolCount":
        nodes = [node for node in cluster.nodes if node.claim and node.pool == pool.name]
        active, deleting = [node for node in nodes if not node.marked_for_deletion], sum(n.deleting for n in nodes)
        return cls(pool, active, len(nodes) - len(active) - deleting, deleting)

    @property
    def live(self) -> int:
        return len(self.active) + self.pending_disruption

    @property
    def headroom(self) -> int:
        """How many more NodeClaims `limits.nodes` allows. Deleting ones count against it."""
        return max(0, self.pool.limits.get(NODES, FOREVER) - self.live - self.deleting)

    @property
    def to_create(self) -> int:
        if self.live >= self.pool.replicas or not self.pool.can_launch:
            return 0
        return min(self.pool.replicas - len(self.active), self.headroom)


def missing_static_nodes(karpenter: KarpenterContext) -> dict[str, int]:
    """How many launched nodes each static pool lacks, for the pools that lack any."""
    cluster, missing = karpenter.cluster, {}
    for pool in cluster.pools.values() if karpenter.settings.static_capacity else ():
        if pool.static and not pool.deleting:
            count = StaticPoolCount.of(cluster, pool)
            missing[pool.name] = pool.replicas - count.pending_disruption - sum(node.launched for node in count.active)
    return {name: count for name, count in missing.items() if count > 0}


def static_claim(karpenter: KarpenterContext, pool: NodePool) -> PlannedNodeClaim:
    """A NodeClaim straight from the pool's template. It is sized for no pod, and not even for the DaemonSets."""
    template = NodeClaimTemplate(pool, karpenter.provider.offerings(pool), [], karpenter.settings)
    return PlannedNodeClaim(template, [], template.requirements, template.types)


def excess_nodes(karpenter: KarpenterContext, count: StaticPoolCount) -> list[StateNode]:
    """The nodes that scaling down deletes. Budgets, PDBs and a Node's own do-not-disrupt annotation play no part."""
    excess = len(count.active) - count.pool.replicas
    if excess <= 0 or count.pool.deleting:
        return []

    def order(node: StateNode) -> tuple[object, ...]:
        return *_scale_down_order(karpenter.cluster, node), karpenter.random.draw("scale down", node.id)

    return sorted(count.active, key=order)[:excess]


def _scale_down_order(cluster: Cluster, node: StateNode) -> tuple[bool, bool, bool, float]:
    """Unlaunched NodeClaims go first, then empty nodes, then the cheapest to disrupt, with protected pods last."""
    pods, claim = node.pods.values(), node.claim
    assert claim
    if not (protected := any(is_protected(cluster, pod) for pod in pods)) and all(pod.shape.is_daemon for pod in pods):
        return node.launched, False, False, 0
    age_ms = cluster.now_ms - claim.created_ms
    lifetime_left = max(0, 1 - age_ms / claim.expire_after_ms) if claim.expire_after_ms else 1
    return node.launched, True, protected, sum(pod.shape.eviction_cost for pod in pods) * lifetime_left
