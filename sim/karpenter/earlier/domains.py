"""The domains that a topology group starts from, before 1.3 and in the patches that tried to narrow them."""

import functools
from collections.abc import Sequence

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.karpenter.scheduling.topology_domains import TopologyDomains
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.scenario import KarpenterSettings
from sim.model.taints import Tolerations, untolerated
from sim.state.masks import TypeSet

Terms = tuple[Requirements, ...]


class EarlierDomains(TopologyDomains):
    """Ignores taints, or keeps only the domains that suit a spread's node affinity. `reachable` overrides the last."""

    def __init__(self, pools: Sequence[tuple[NodePool, InstanceTypeIndex]], settings: KarpenterSettings) -> None:
        super().__init__(pools, settings)
        self._behavior = settings.behavior
        self._by_instance_type = functools.cache(self._find_by_instance_type)
        self._by_node_pool = functools.cache(self._find_by_node_pool)

    def known_to(self, constraint: TopologyConstraint) -> tuple[str, ...]:
        key, any_of, behavior = constraint.key, constraint.node_filter.any_of, self._behavior
        tolerated = constraint.tolerated if behavior.reads_spread_policies else None
        if any_of and not self._reachable_only:
            if behavior.domains_by_instance_type:
                return self._by_instance_type(key, tolerated, any_of)
            if behavior.domains_by_node_pool:
                return self._by_node_pool(key, tolerated, any_of)
        return self._known(key, tolerated, any_of if self._reachable_only else None)

    def _find_by_node_pool(self, key: str, tolerated: Tolerations | None, any_of: Terms) -> tuple[str, ...]:
        """1.11.0: a NodePool must define each custom label that the pod selects, and may leave the others open."""
        suited = {
            pool.name
            for pool, index in self._pools
            if (tolerated is None or not untolerated(pool.taints, tolerated))
            and any(pool.node_requirements.incompatible_key(term, index.well_known) is None for term in any_of)
        }
        return tuple(domain for domain, pools in self.suppliers(key).items() if suited & {p.name for p in pools})

    def _find_by_instance_type(self, key: str, tolerated: Tolerations | None, any_of: Terms) -> tuple[str, ...]:
        """1.8.4: a NodePool's template or one of its instance types must define every label that the pod selects.

        Neither has `karpenter.sh/nodepool`, so a pod that selects a NodePool by name is left with no domain.
        """
        suited: set[str] = set()
        for pool, index in self._pools:
            own = Requirements.parse(pool.requirements, pool.labels)
            for term in any_of:
                types = functools.reduce(int.__and__, (_types_with(index, own, wanted) for wanted in term), index.all)
                listed = (value for value, mask in index.values_of(key).items() if mask & types)
                suited.update(filter(own[key].has, listed))
                if own[key].is_list and (own.incompatible_key(term) is None or (types and key not in index.by_key)):
                    suited |= own[key].values
        return tuple(domain for domain in self._known(key, tolerated, None) if domain in suited)


def _types_with(index: InstanceTypeIndex, pool: Requirements, wanted: Requirement) -> TypeSet:
    """The types that meet a requirement in this NodePool. An undefined label is a mismatch."""
    defining, own = index.by_key.get(wanted.key, {}), pool.by_key.get(wanted.key)
    found = sum(mask for theirs, mask in defining.items() if (theirs & own if own else theirs).agrees_with(wanted))
    return found | index.all & ~sum(defining.values()) if pool.allows(wanted) else found
