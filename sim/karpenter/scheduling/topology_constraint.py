"""Topology spreads, pod affinities and pod anti-affinities in one form, and which of them share a group."""

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

from sim.karpenter.scheduling.node_affinity import alternatives, with_hostname
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm, PodShape, TopologySpreadConstraint
from sim.model.requirements import Requirements
from sim.model.taints import Taints, Tolerations, untolerated
from sim.model.values import encode
from sim.state.cluster import Cluster, own_pods
from sim.state.selection import PodQuery, SelectorIndex

SPREAD: Literal["topology spread"] = "topology spread"
AFFINITY: Literal["pod affinity"] = "pod affinity"
ANTI_AFFINITY: Literal["pod anti-affinity"] = "pod anti-affinity"


class TopologyNodeFilter(NamedTuple):
    """The nodes whose pods a spread counts, by its `nodeAffinityPolicy` and `nodeTaintsPolicy`. None means Ignore."""

    any_of: tuple[Requirements, ...] | None = None
    tolerations: Tolerations | None = None

    @property
    def reads_hostname(self) -> bool:
        return any(HOSTNAME in term.by_key for term in self.any_of or ())

    def matches(self, requirements: Requirements, taints: Taints, hostname: str) -> bool:
        if self.tolerations is not None and untolerated(taints, self.tolerations):
            return False
        return not self.any_of or any(
            with_hostname(requirements, term, hostname).incompatible_key(term) is None for term in self.any_of
        )


EVERY_NODE = TopologyNodeFilter()


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class TopologyConstraint:
    """One topology spread, pod affinity term or pod anti-affinity term of a pod."""

    kind: Literal["topology spread", "pod affinity", "pod anti-affinity"]
    key: str
    query: PodQuery
    """The pods that it selects."""
    source: TopologySpreadConstraint | PodAffinityTerm
    tolerated: Tolerations | None
    """A domain that only tainted NodePools supply is known if these tolerate the taints. None ignores taints."""
    max_skew: int = 0
    min_domains: int = 0
    node_filter: TopologyNodeFilter = EVERY_NODE
    inverse: bool = False
    """An inverse anti-affinity counts the pods that have the term, and keeps away those that the term selects."""
    identity: int = 0
    """Stands for Karpenter's hash. Constraints with one identity share a group, which the first of them defines."""


class ConstraintIndex:
    """Makes each pod's constraints, gives them their identities, and finds those that select a pod."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._identities: dict[Hashable, int] = {}
        self._first_of_identity: list[TopologyConstraint] = []
        self._inverses: dict[PodShape, list[TopologyConstraint]] = {}
        self._inverses_version = (0, 0)
        self._index = SelectorIndex[TopologyConstraint](lambda constraint: constraint.query)
        self.selecting = self._index.selecting
        """The first constraint of each identity, of those that select a shape."""
        self.ambiguous: set[int] = set()
        """The identities that constraints of different meaning share, so that it matters which pod comes first."""
        self.version = 0
        """Rises with each constraint that is unlike those before it."""

    def of_term(self, term: PodAffinityTerm, tolerations: Tolerations, *, inverse: bool = False) -> TopologyConstraint:
        query, kind = self._cluster.query_of(term), ANTI_AFFINITY if term.anti else AFFINITY
        constraint = TopologyConstraint(kind, term.key, query, term, tolerations, inverse=inverse)
        return self._identified(constraint, term if inverse else (term.anti, term.key, query))

    def of_spreads(self, shape: PodShape, remaining: PodShape) -> list[TopologyConstraint]:
        """Karpenter reads a pod's spreads from what remains of it after it has been relaxed."""
        return [self.of_spread(remaining, spread) for spread in remaining.spreads]

    def of_spread(self, shape: PodShape, spread: TopologySpreadConstraint) -> TopologyConstraint:
        query, any_of = own_pods(shape.namespace, spread.selector), alternatives(shape.node_rule)
        tolerated = shape.tolerations if spread.honor_taints else None
        node_filter = TopologyNodeFilter(any_of if spread.honor_affinity and shape.node_rule.keys else None, tolerated)
        constraint = TopologyConstraint(
            SPREAD, spread.key, query, spread, tolerated, spread.max_skew, spread.min_domains or 0, node_filter
        )
        # Karpenter's hash sees the keys that a pod selects nodes by, but not their values, and it misses minDomains.
        keys, tolerations = _unpaired(frozenset(term.by_key) for term in any_of), _unpaired(shape.tolerations)
        policies = (spread.honor_affinity, spread.honor_taints)
        return self._identified(constraint, (spread.key, query, spread.max_skew, policies, keys, tolerations))

    def inverses_against(self, shape: PodShape) -> list[TopologyConstraint]:
        """The required anti-affinity terms, of any pod seen so far, that select a shape. Their order is fixed."""
        counts = self._cluster.pod_counts
        if self._inverses_version != (self.version, len(counts.carriers)):
            self._inverses_version, self._inverses = (self.version, len(counts.carriers)), {}
        if shape not in self._inverses:
            for term in counts.carried_terms.selecting(shape):
                if term.anti and not term.weight and term not in self._identities:
                    self.of_term(term, (), inverse=True)
            found = [constraint for constraint in self.selecting(shape) if constraint.inverse]
            self._inverses[shape] = sorted(found, key=lambda constraint: encode(constraint.source))
        return self._inverses[shape]

    def _identified(self, constraint: TopologyConstraint, hashed: Hashable) -> TopologyConstraint:
        unused = len(self._identities)
        constraint = dataclasses.replace(constraint, identity=self._identities.setdefault(hashed, unused))
        if constraint.identity == unused:
            self._index.add(constraint, constraint.query.selector)
            self._first_of_identity.append(constraint)
            self.version += 1
        first = self._first_of_identity[constraint.identity]
        if (constraint.min_domains, constraint.node_filter) != (first.min_domains, first.node_filter):
            self.ambiguous.add(constraint.identity)
            self.version += 1
        return constraint


def _unpaired(items: Iterable[Hashable]) -> frozenset[Hashable]:
    """Karpenter's hash joins the items of a list with XOR, so two equal items cancel each other."""
    left: frozenset[Hashable] = frozenset()
    for item in items:
        left ^= {item}
    return left
