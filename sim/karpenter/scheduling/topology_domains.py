"""The domains that a topology group starts from, under `topologyDomains: all-pools` and `reachable`."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.scenario import KarpenterSettings
from sim.model.taints import Tolerations, untolerated
from sim.state.masks import NodeSet


class DomainCounts(NamedTuple):
    """The bound pods of one constraint in each domain."""

    counts: dict[str, int]
    without_pool: dict[str, NodeSet]
    """The nodes of each domain that no NodePool supplies."""


class TopologyDomains:
    """The domains that the NodePools supply. Like Karpenter's, it ignores limits and unavailable offerings."""

    def __init__(self, pools: Sequence[tuple[NodePool, InstanceTypeIndex]], settings: KarpenterSettings) -> None:
        self._pools = [(pool, instance_types) for pool, instance_types in pools if instance_types.types]
        self._reachable_only = settings.topology_domains == "reachable"
        self.suppliers = functools.cache(self._suppliers)
        self._known = functools.cache(self._find_known)

    def known_to(self, constraint: TopologyConstraint) -> tuple[str, ...]:
        """Under `all-pools` the pod's node affinity plays no part, so a domain that it cannot use still counts."""
        any_of = constraint.node_filter.any_of if self._reachable_only else None
        return self._known(constraint.key, constraint.tolerated, any_of)

    def _suppliers(self, key: str) -> dict[str, list[NodePool]]:
        """The NodePools that supply each domain of a key."""
        found: dict[str, list[NodePool]] = {}
        for pool, instance_types in self._pools:
            own = Requirements.parse(pool.requirements, pool.labels).by_key.get(key)
            for domain in _supplied(instance_types, own, key):
                found.setdefault(domain, []).append(pool)
        return dict(sorted(found.items()))

    def _find_known(
        self, key: str, tolerated: Tolerations | None, any_of: tuple[Requirements, ...] | None
    ) -> tuple[str, ...]:
        suits = functools.cache(lambda pool: could_host(pool, tolerated, any_of))  # a pool supplies many domains
        return tuple(domain for domain, pools in self.suppliers(key).items() if any(map(suits, pools)))


def could_host(pool: NodePool, tolerated: Tolerations | None, any_of: tuple[Requirements, ...] | None) -> bool:
    """Only a conflict rules a NodePool out. A label that it leaves to the instance type is not a mismatch."""
    if tolerated is not None and untolerated(pool.taints, tolerated):
        return False
    # `intersects` would give the same answer, but would cache one for every pair of a pool and a workload.
    own = pool.node_requirements
    return not any_of or any(all(own.allows(wanted, None) for wanted in term) for term in any_of)


def _supplied(instance_types: InstanceTypeIndex, own: Requirement | None, key: str) -> set[str]:
    """Like Karpenter, this mistakes the values that a NotIn excludes for values that it allows."""
    of_types = instance_types.by_key.get(key, {})
    values = {value for theirs in of_types for value in (theirs & own if own else theirs).values}
    if own and (own.is_list or sum(of_types.values()) != instance_types.all):
        values |= own.values
    return values
