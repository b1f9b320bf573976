"""Which pools a pod can use, and which domains those can really launch in."""

import functools
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sim.analysis.cluster_view import ClusterView
from sim.karpenter import RemainingLimits, alternatives
from sim.kube.filters import blocking_taints
from sim.model.labels import HOSTNAME, INITIALIZED, REGISTERED
from sim.model.pods import PodShape, RequiredNodeAffinity
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import less
from sim.model.taints import Taint, Tolerations
from sim.model.values import Resources

LaunchProblem = Literal["not-offered", "no-type", "outage", "limits"]
"""Why a pool cannot launch a node for a pod in a domain that it lists."""


class PoolMismatch(NamedTuple):
    """Why a pod cannot use a NodePool in any domain."""

    kind: Literal["conflict", "undefined", "types", "taint", "size"]
    """The pool has other values for a label; lacks it; has no type with it; is tainted; has no type large enough."""
    wanted: Requirement | None = None
    taint: Taint | None = None


class PoolNeeds(NamedTuple):
    """What a pod needs from a NodePool. Workloads with the same needs share cached answers."""

    rule: RequiredNodeAffinity
    tolerations: Tolerations
    requests: Resources

    @classmethod
    def of(cls, shape: PodShape) -> "PoolNeeds":
        return cls(shape.node_rule, shape.tolerations, shape.requests)


class PoolReach:
    """Answers which NodePools a pod can use, and in which domains they can launch a node for it.

    Answers are cached, so it is valid only as long as its view of the cluster.
    """

    def __init__(self, view: ClusterView) -> None:
        self.view = view
        self.mismatch = functools.cache(self._mismatch)
        self.domains = functools.cache(self._domains)

    def _mismatch(self, needs: PoolNeeds, pool: NodePool) -> PoolMismatch | None:
        table, terms = self.view.provider.instance_types(pool), self._met_terms(needs, pool)
        if not terms:
            first = alternatives(needs.rule)[0]
            key = pool.node_requirements.incompatible_key(first, self._exempt) or ""
            return PoolMismatch("conflict" if key in pool.node_requirements.by_key else "undefined", first[key])
        own = table.intersecting(pool.node_requirements)
        types = _union(table.intersecting(term) for term in terms)
        if own and not types:
            excluding = (r for r in alternatives(needs.rule)[0] if not own & table.intersecting(Requirements.of([r])))
            return PoolMismatch("types", next(excluding, None))
        if taints := blocking_taints(pool.taints, needs.tolerations):
            return PoolMismatch("taint", taint=taints[0])
        return PoolMismatch("size") if own and not types & table.fitting(needs.requests) else None

    @functools.cached_property
    def _exempt(self) -> frozenset[str]:
        return self.view.provider.well_known | {REGISTERED, INITIALIZED}

    def _met_terms(self, needs: PoolNeeds, pool: NodePool) -> list[Requirements]:
        own = pool.node_requirements
        return [own & term for term in alternatives(needs.rule) if own.incompatible_key(term, self._exempt) is None]

    def open_pools(self, needs: PoolNeeds) -> list[NodePool]:
        return [pool for pool in self.view.cluster.pools.values() if pool.usable and not self.mismatch(needs, pool)]

    def _domains(self, needs: PoolNeeds, key: str) -> dict[str, dict[NodePool, LaunchProblem | None]]:
        """The domains that the pod's usable pools list, each with why each pool cannot launch there, or None."""
        found: dict[str, dict[NodePool, LaunchProblem | None]] = {}
        if key == HOSTNAME:
            return found
        suppliers = self.view.karpenter.domains.suppliers(key)
        for pool in self.open_pools(needs):
            own = pool.node_requirements[key]
            listed = {domain for domain, pools in suppliers.items() if pool in pools} | own.values
            for domain in sorted(listed):
                here = Requirement.one_of(key, domain)
                if terms := [term & here for term in self._met_terms(needs, pool) if term[key].has(domain)]:
                    found.setdefault(domain, {})[pool] = self._launch_problem(needs, pool, here, terms)
        return found

    def launchable(self, needs: PoolNeeds, key: str) -> list[str]:
        return sorted(domain for domain, problems in self.domains(needs, key).items() if None in problems.values())

    def _launch_problem(
        self, needs: PoolNeeds, pool: NodePool, here: Requirement, terms: list[Requirements]
    ) -> LaunchProblem | None:
        table = self.view.provider.instance_types(pool)
        template = self.view.templates.get(pool.name)

        def catalogued(wanted: Requirements) -> int:
            return table.intersecting(wanted) & _union(group.available for group in table.groups_for(wanted))

        if not catalogued(pool.node_requirements & here):
            return "not-offered"
        if template:
            types = template.fitting({}, needs.requests) & _union(map(template.offerings.launchable, terms))
            if types:
                limits = RemainingLimits.of(template, self.remaining_resources(pool))
                return None if types & limits.types and not limits.refusal else "limits"
        suitable = _union(map(catalogued, terms)) & table.fitting(needs.requests)
        on_offer = _union(map(self.view.provider.offerings(pool).launchable, terms))
        return "outage" if suitable & ~on_offer else "no-type"

    def remaining_resources(self, pool: NodePool) -> dict[str, int]:
        """With `nodes` in every release, since those whose scheduler ignores it still check it before a launch."""
        return less(pool.limits, self.view.karpenter.nodes.usage.get(pool.name, {}))


def _union(masks: Iterator[int]) -> int:
    return functools.reduce(int.__or__, masks, 0)
