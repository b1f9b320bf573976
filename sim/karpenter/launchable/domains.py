"""The domains in which the NodePools could launch a node for a pod."""

import functools
from collections.abc import Iterable, Iterator

from sim.cloud.available_offerings import AvailableOfferings
from sim.karpenter.launchable.spreads import NodeNeeds
from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.daemons import Daemon
from sim.karpenter.scheduling.node_affinity import alternatives, with_hostname
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import NODES
from sim.model.taints import untolerated
from sim.state.masks import TypeSet


class LaunchableDomains:
    """Where a node could be launched if no offering were short of capacity and no NodePool had any nodes yet.

    An answer takes one test for each NodePool that suits the pod and each domain. Instance types are bits of a mask, so
    their number adds no tests. Answers hold until the NodePools, the catalog or the DaemonSets change.
    """

    def __init__(self, context: SchedulingContext, pools: Iterable[NodePool], daemons: list[Daemon]) -> None:
        self._context = context
        offerings = ((pool, AvailableOfferings(context.provider.instance_types(pool), (), {})) for pool in pools)
        self._templates = [NodeClaimTemplate(*pair, daemons, context.settings) for pair in offerings]
        self.of = functools.cache(self._find)

    def _find(self, key: str, needs: NodeNeeds, volumes: tuple[Requirements, ...]) -> frozenset[str]:
        """`volumes` has each way to suit the pod's volumes."""
        listed, found = self._context.domains.suppliers(key), set[str]()
        for template in self._templates:
            types = _types_for(template, needs)
            for requirements in _ways_to_host(template, needs, volumes) if types else ():
                untested = [domain for domain in listed if domain not in found]
                self._context.counters.domains_examined += len(untested)
                found.update(d for d in untested if self._launches(template, types, requirements, key, d))
        return frozenset(found)

    def _launches(
        self, template: NodeClaimTemplate, types: TypeSet, requirements: Requirements, key: str, domain: str
    ) -> bool:
        types = types_in(template, types, requirements, Requirement.one_of(key, domain))
        is_strict = self._context.settings.min_values_policy == "Strict"
        return bool(types) and not (is_strict and template.instance_types.shortfalls(types, requirements))


def types_in(template: NodeClaimTemplate, types: TypeSet, requirements: Requirements, domain: Requirement) -> TypeSet:
    """Those of the types that a NodeClaim with these requirements could launch in one domain."""
    if not requirements.allows(domain, template.instance_types.well_known):
        return 0
    return types & template.offerings.launchable(requirements & domain)


def joined(template: NodeClaimTemplate, own: Requirements, others: Iterable[Requirements]) -> Iterator[Requirements]:
    """A NodeClaim's requirements joined to each of the others that it can meet."""
    for wanted in others:
        named = with_hostname(own, wanted, "hostname-placeholder")
        if named.incompatible_key(wanted, template.instance_types.well_known) is None:
            yield own & wanted


def _types_for(template: NodeClaimTemplate, needs: NodeNeeds) -> TypeSet:
    """A NodePool that has used up its limits may have room again, but one whose limits are too low never will."""
    pool = template.pool
    if untolerated(pool.taints, needs.tolerations) or pool.limits.get(NODES) == 0:
        return 0
    return template.fitting({}, needs.requests, needs.ports) & template.instance_types.within_limits(pool.limits)


def _ways_to_host(
    template: NodeClaimTemplate, needs: NodeNeeds, volumes: tuple[Requirements, ...]
) -> Iterator[Requirements]:
    if needs.spread_keys - template.instance_types.well_known <= template.requirements.by_key.keys():
        for with_term in joined(template, template.requirements, alternatives(needs.node_rule)):
            yield from joined(template, with_term, volumes)
