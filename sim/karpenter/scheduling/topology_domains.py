"""The domains that a topology group starts from: the two values of `topologyDomains`."""

import functools
from collections.abc import Sequence

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.scheduling.pod_data import TopologyConstraint
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.scenario import KarpenterSettings
from sim.model.taints import Tolerations, untolerated


class TopologyDomains:
    """Built once for each change of pools or catalog. It ignores availability and limits, as Karpenter's does."""

    def __init__(self, pools: Sequence[tuple[NodePool, InstanceTypeIndex]], settings: KarpenterSettings) -> None:
        self._pools = [(pool, table) for pool, table in pools if table.types]
        self._reachable_only = settings.topology_domains == "reachable"
        self.suppliers = functools.cache(self._suppliers)
        self._known = functools.cache(self._find_known)

    def _suppliers(self, key: str) -> dict[str, list[NodePool]]:
        """The pools behind each domain of a key."""
        found: dict[str, list[NodePool]] = {}
        for pool, table in self._pools:
            for domain in _supplied(table, Requirements.parse(pool.requirements, pool.labels).by_key.get(key), key):
                found.setdefault(domain, []).append(pool)
        return dict(sorted(found.items()))

    def known_to(self, rule: TopologyConstraint) -> tuple[str, ...]:
        return self._known(rule.key, rule.tolerated, rule.nodes.any_of if self._reachable_only else None)

    def _find_known(
        self, key: str, tolerated: Tolerations | None, any_of: tuple[Requirements, ...] | None
    ) -> tuple[str, ...]:
        hosts = functools.cache(lambda pool: could_host(pool, tolerated, any_of))  # a pool supplies many domains
        return tuple(domain for domain, pools in self.suppliers(key).items() if any(map(hosts, pools)))


def could_host(pool: NodePool, tolerated: Tolerations | None, any_of: tuple[Requirements, ...] | None) -> bool:
    """Only a conflict rules a pool out. A label that it leaves to the instance type is no mismatch."""
    if tolerated is not None and untolerated(pool.taints, tolerated):
        return False
    # Not `intersects`, which would remember an answer for every pool and workload.
    own = pool.node_requirements
    return not any_of or any(all(own.allows(wanted, None) for wanted in term) for term in any_of)


def _supplied(table: InstanceTypeIndex, own: Requirement | None, key: str) -> set[str]:
    """Like Karpenter, this takes a complement's exclusions for its values."""
    of_types = table.by_key.get(key, {})
    values = {value for theirs in of_types for value in (theirs & own if own else theirs).values}
    if own and (own.is_list or sum(of_types.values()) != table.all):
        values |= own.values
    return values
