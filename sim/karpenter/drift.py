"""Whether a NodeClaim has drifted from its NodePool or node class."""

import functools

from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements
from sim.model.selectors import Expression
from sim.model.values import Labels
from sim.state.cluster import Cluster
from sim.state.records import StateNode


def drift_reason(cluster: Cluster, node: StateNode) -> str:
    """Karpenter's name for the first cause that holds. Empty if none does."""
    claim, pool = node.claim, cluster.pools.get(node.pool)
    if claim is None or pool is None:
        return claim.drift_reason if claim else ""
    if claim.pool_hash not in ("", pool.template_hash):
        return "NodePoolDrifted"
    if _violates(claim.labels, pool.requirements):
        return "RequirementsDrifted"
    return _provider_reason(cluster, claim, pool.node_class)


@functools.lru_cache(maxsize=4096)
def _violates(labels: Labels, requirements: tuple[Expression, ...]) -> bool:
    return Requirements.parse(labels=labels).incompatible_key(Requirements.parse(requirements)) is not None


def _provider_reason(cluster: Cluster, claim: NodeClaim, class_name: str) -> str:
    node_class = cluster.node_classes.get(class_name)
    if node_class and claim.class_hash not in ("", node_class.spec_hash):
        return "NodeClassDrift"
    if node_class and claim.image_hash not in ("", node_class.image_hash):
        return "AMIDrift"
    return claim.outdated
