"""Whether a NodeClaim has drifted from its NodePool or node class."""

import functools

from sim.cloud.provider import Provider
from sim.model.requirements import Requirements
from sim.model.selectors import Expression
from sim.model.values import Labels
from sim.state.records import StateNode


def drift_reason(provider: Provider, node: StateNode) -> str:
    """Karpenter's name for the first cause that holds. Empty if none does."""
    claim, pool = node.claim, provider.cluster.pools.get(node.pool)
    if claim is None or pool is None:
        return claim.drift_reason if claim else ""
    if claim.pool_hash not in ("", pool.template_hash) or claim.outdated == "NodePoolDrifted":
        return "NodePoolDrifted"
    if _violates(provider.cloud.current_labels(claim, pool), pool.requirements):
        return "RequirementsDrifted"
    cluster = provider.cluster
    cluster = provider.cluster
    checks_type = cluster.behavior.drifts_unlisted_types and cluster.now_ms >= claim.type_checked_from_ms
    if checks_type and not provider.cloud.still_sells(claim, pool):
        return "InstanceTypeNotFound"
    return provider.cloud.drift_reason(claim, pool)


@functools.lru_cache(maxsize=4096)
def _violates(labels: Labels, requirements: tuple[Expression, ...]) -> bool:
    return Requirements.parse(labels=labels).incompatible_key(Requirements.parse(requirements)) is not None
