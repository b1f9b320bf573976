"""A pod as the solver sees it: its preferences start as hard rules, and are given up one at a time."""

import dataclasses
from collections.abc import Hashable, Iterable, KeysView, Sequence
from functools import cache, cached_property, lru_cache
from typing import Literal, NamedTuple

from msgspec.structs import replace

from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm, PodShape, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.scenario import KarpenterSettings
from sim.model.selectors import NodeTerm
from sim.model.taints import PREFER_NO_SCHEDULE, Taints, Toleration, Tolerations, untolerated
from sim.model.values import encode
from sim.state.cluster import Cluster, own_pods
from sim.state.selection import PodQuery, SelectorIndex

SPREAD: Literal["topology spread"] = "topology spread"
AFFINITY: Literal["pod affinity"] = "pod affinity"
ANTI_AFFINITY: Literal["pod anti-affinity"] = "pod anti-affinity"
ANY_PREFER_NO_SCHEDULE = Toleration(operator="Exists", effect=PREFER_NO_SCHEDULE)


@lru_cache(maxsize=4096)
def alternatives(rule: RequiredNodeAffinity) -> tuple[Requirements, ...]:
    """The node selector with each required term in turn."""
    return tuple(Requirements.parse(term.expressions, rule.labels) for term in rule.terms or [NodeTerm()])


def pod_requirements(rule: RequiredNodeAffinity, preferred: Sequence[NodeTerm]) -> Requirements:
    """The first required term, and the heaviest preferred one as if it were required."""
    heaviest = max(preferred, key=lambda term: term.weight, default=None)
    return alternatives(rule)[0] & Requirements.parse(heaviest.expressions) if heaviest else alternatives(rule)[0]


def at_host(node: Requirements, wanted: Requirements, hostname: str) -> Requirements:
    """Alike nodes share their requirements, so a hostname is added only for the rare pod that asks about it."""
    return node & Requirement.one_of(HOSTNAME, hostname) if HOSTNAME in wanted.by_key else node


class TopologyNodeFilter(NamedTuple):
    """The nodes that a spread counts. None stands for a policy of Ignore."""

    any_of: tuple[Requirements, ...] | None = None
    tolerations: Tolerations | None = None

    def passes(self, requirements: Requirements, taints: Taints, hostname: str) -> bool:
        if self.tolerations is not None and untolerated(taints, self.tolerations):
            return False
        return not self.any_of or any(at_host(requirements, one, hostname).clash(one) is None for one in self.any_of)


EVERY_NODE = TopologyNodeFilter()


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class TopologyConstraint:
    """One topology constraint of a pod. Pods whose rules have the same `identity` share a group, the first one's."""

    kind: Literal["topology spread", "pod affinity", "pod anti-affinity"]
    key: str
    query: PodQuery
    identity: int
    source: TopologySpreadConstraint | PodAffinityTerm
    tolerated: Tolerations | None
    """Domains that only tainted pools supply are known if these tolerate the taints. None ignores taints."""
    max_skew: int = 0
    min_domains: int = 0
    nodes: TopologyNodeFilter = EVERY_NODE
    inverse: bool = False
    """It counts the pods that carry an anti-affinity term, and binds those that the term selects."""


def _unpaired(items: Iterable[Hashable]) -> frozenset[Hashable]:
    """That hash joins a list's items with XOR, so equal ones cancel."""
    left: frozenset[Hashable] = frozenset()
    for item in items:
        left ^= {item}
    return left


class PodData:
    """One step of a shape's relaxation. `left` is the shape less what has been given up."""

    def __init__(self, wishes: "PodDataCache", shape: PodShape, left: PodShape) -> None:
        self._wishes = wishes
        self.shape = shape
        self.left = left
        self.tolerations = left.tolerations
        self.strict = alternatives(left.node_rule)[0]
        self.requirements = pod_requirements(left.node_rule, left.preferred_nodes)
        self.ports = tuple(port for port in shape.ports if not port.sidecar) if shape.ports else ()
        rules = [wishes.spread_rule(left, spread) for spread in left.spreads]
        self.rules = rules + [wishes.term_rule(term, left.tolerations) for term in left.pod_terms]
        self.inverse_rules = [
            wishes.term_rule(term, left.tolerations, inverse=True)
            for term in left.pod_terms
            if term.anti and not term.weight
        ]
        self.every_rule = self.inverse_rules + self.rules

    @cached_property
    def relaxed(self) -> "PodData | None":
        left = _relax(self.left, shunned=self._wishes.some_pool_is_shunned)
        return PodData(self._wishes, self.shape, left) if left else None

    @cached_property
    def steps(self) -> "list[PodData]":
        return [self, *self.relaxed.steps] if self.relaxed else [self]


def _relax(shape: PodShape, *, shunned: bool) -> PodShape | None:
    """Make the first change that applies, in Karpenter's order."""
    if len(shape.node_rule.terms) > 1:
        return replace(shape, node_rule=replace(shape.node_rule, terms=shape.node_rule.terms[1:]))
    if preferred := [term for term in shape.pod_terms if term.weight]:
        terms = list(shape.pod_terms)
        terms.remove(min(preferred, key=lambda term: (term.anti, -term.weight)))
        return replace(shape, pod_terms=tuple(terms))
    if shape.preferred_nodes:
        return replace(shape, preferred_nodes=tuple(sorted(shape.preferred_nodes, key=lambda term: -term.weight)[1:]))
    soft = next((index for index, spread in enumerate(shape.spreads) if not spread.hard), None)
    if soft is not None:
        spreads = list(shape.spreads)
        spreads[soft] = spreads[-1]
        return replace(shape, spreads=tuple(spreads[:-1]))
    if shunned and ANY_PREFER_NO_SCHEDULE not in shape.tolerations:
        return replace(shape, tolerations=(*shape.tolerations, ANY_PREFER_NO_SCHEDULE))
    return None


class PodDataCache(dict[PodShape, PodData]):
    """The unrelaxed Wish of each shape, and which rules select each shape."""

    def __init__(self, cluster: Cluster, pools: Iterable[NodePool], settings: KarpenterSettings) -> None:
        self.cluster = cluster
        self.some_pool_is_shunned = any(taint.effect == PREFER_NO_SCHEDULE for pool in pools for taint in pool.taints)
        self._respects_preferences = settings.preference_policy == "Respect"
        self._identities: dict[Hashable, int] = {}
        self._first_rules: list[TopologyConstraint] = []
        self._counting: dict[PodData, set[int]] = {}
        self._inverses: dict[PodShape, list[TopologyConstraint]] = {}
        self._inverses_version = (0, 0)
        self.contested: set[int] = set()
        """The identities that rules of different meaning share, so that it matters which pod comes first."""
        self.version = 0
        """Rises when a rule is met that is unlike those before it."""
        self._index = SelectorIndex[TopologyConstraint](lambda rule: rule.query)
        self._stand_ins: dict[Hashable, PodShape] = {}
        self.stand_in = cache(self._stand_in)
        self.selecting = self._index.selecting
        """One rule of each identity met so far that selects a shape."""

    def __missing__(self, shape: PodShape) -> PodData:
        wish = self[shape] = PodData(self, shape, shape if self._respects_preferences else without_preferences(shape))
        return wish

    def _stand_in(self, shape: PodShape) -> PodShape:
        """The first shape met that, once fully relaxed, any node or instance type suits just as it does this one."""
        keys = [s.key for s in shape.spreads if s.hard] + [term.key for term in shape.pod_terms if not term.weight]
        if HOSTNAME in keys:
            return shape
        needs = (shape.requests, shape.node_rule, shape.preferred_nodes, shape.tolerations)
        return self._stand_ins.setdefault(needs, shape)

    def meet(self, shapes: KeysView[PodShape]) -> None:
        """Learn their rules, so that `selecting` and `counting` know them."""
        if not shapes <= self.keys():
            for shape in shapes:
                self.__getitem__(shape)

    def counting(self, wish: PodData) -> set[int]:
        """The identities of the groups that count such a pod once it is placed."""
        found = self._counting.get(wish)
        if found is None:
            selecting = [rule for rule in self.selecting(wish.shape) if not rule.inverse]
            found = self._counting[wish] = {rule.identity for rule in selecting + wish.inverse_rules}
        return found

    def inverses_against(self, shape: PodShape) -> list[TopologyConstraint]:
        """The required anti-affinity terms, of any pod met so far, that select a shape. In a fixed order."""
        carried = self.cluster.tallies.carried_terms
        if self._inverses_version != (self.version, len(self.cluster.tallies.carriers)):
            self._inverses_version, self._inverses = (self.version, len(self.cluster.tallies.carriers)), {}
        if shape not in self._inverses:
            for term in carried.selecting(shape):
                if term.anti and not term.weight and term not in self._identities:
                    self.term_rule(term, (), inverse=True)
            found = [rule for rule in self.selecting(shape) if rule.inverse]
            self._inverses[shape] = sorted(found, key=lambda rule: encode(rule.source))
        return self._inverses[shape]

    def term_rule(
        self, term: PodAffinityTerm, tolerations: Tolerations, *, inverse: bool = False
    ) -> TopologyConstraint:
        query, kind = self.cluster.query_of(term), ANTI_AFFINITY if term.anti else AFFINITY
        rule = TopologyConstraint(kind, term.key, query, 0, term, tolerations, inverse=inverse)
        return self._identified(rule, term if inverse else (term.anti, term.key, query))

    def spread_rule(self, shape: PodShape, spread: TopologySpreadConstraint) -> TopologyConstraint:
        query, any_of = own_pods(shape.namespace, spread.selector), alternatives(shape.node_rule)
        tolerated = shape.tolerations if spread.honor_taints else None
        nodes = TopologyNodeFilter(any_of if spread.honor_affinity and shape.node_rule.keys else None, tolerated)
        rule = TopologyConstraint(
            SPREAD, spread.key, query, 0, spread, tolerated, spread.max_skew, spread.min_domains or 0, nodes
        )
        # Karpenter's hash of a group sees the keys that a pod selects on but not their values, and misses minDomains.
        keys = _unpaired(frozenset(one.by_key) for one in any_of)
        policies = (spread.honor_affinity, spread.honor_taints)
        return self._identified(
            rule, (spread.key, query, spread.max_skew, policies, keys, _unpaired(shape.tolerations))
        )

    def _identified(self, rule: TopologyConstraint, essence: Hashable) -> TopologyConstraint:
        known = len(self._identities)
        rule = dataclasses.replace(rule, identity=self._identities.setdefault(essence, known))
        if rule.identity == known:
            self._index.add(rule, rule.query.selector)
            self._first_rules.append(rule)
            self._counting = {}
            self.version += 1
        first = self._first_rules[rule.identity]
        if rule.kind == SPREAD and (rule.min_domains, rule.nodes) != (first.min_domains, first.nodes):
            self.contested.add(rule.identity)
            self.version += 1
        return rule


def without_preferences(shape: PodShape) -> PodShape:
    return replace(
        shape,
        preferred_nodes=(),
        spreads=tuple(spread for spread in shape.spreads if spread.hard),
        pod_terms=tuple(term for term in shape.pod_terms if not term.weight),
    )
