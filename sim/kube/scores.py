"""kube-scheduler's scoring plugins, other than those for resources.

Each gives every node a score from 0 to 100, or None if it skips the pod. Many nodes get the same score, so the plugins
deal in sets of nodes.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from sim.kube.interpod import counted_nodes, having_all, spread_pod_counts
from sim.model.labels import HOSTNAME, ZONE
from sim.model.pods import PodShape, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.selectors import Selector
from sim.model.taints import PREFER_NO_SCHEDULE, untolerated
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet
from sim.state.node_table import NodeTable
from sim.state.pod_counts import PodCounts

Number = TypeVar("Number", int, float)
Scores = dict[int, NodeSet]
"""The nodes that get each score."""


class ScoringInput(NamedTuple):
    """A pod, and the feasible nodes that compete for it."""

    cluster: Cluster
    shape: PodShape
    nodes: NodeSet


def taint_toleration(given: ScoringInput) -> Scores:
    tolerations = given.shape.tolerations
    by_count = given.cluster.nodes.classes.split(
        ("shunned", tolerations),
        lambda profile: sum(taint.effect == PREFER_NO_SCHEDULE for taint in untolerated(profile.taints, tolerations)),
    )
    if not given.nodes & ~by_count.get(0, 0):
        return {100: given.nodes}
    worst = max(count for count, nodes in by_count.items() if nodes & given.nodes)
    return _gathered((100 - 100 * count // worst, nodes & given.nodes) for count, nodes in by_count.items())


def node_affinity(given: ScoringInput) -> Scores | None:
    terms, table = given.shape.preferred_nodes, given.cluster.nodes
    if not terms:
        return None
    matching = [(term.weight, table.matching(RequiredNodeAffinity(terms=(term,)))) for term in terms]
    weights = _added_up(given.nodes, [[(weight, nodes), (0, ~nodes)] for weight, nodes in matching])
    best = max(weights) or 1
    return _gathered((100 * weight // best, nodes) for weight, nodes in weights.items())


def topology_spread(given: ScoringInput) -> Scores | None:
    cluster, shape = given.cluster, given.shape
    soft = [spread for spread in shape.spreads if not spread.hard] if shape.spreads else default_spreads(cluster, shape)
    if not soft:
        return None
    keyed = having_all(cluster.nodes, (spread.key for spread in soft if shape.spreads))
    ranked = given.nodes & keyed
    crowding = _added_up(ranked, [_crowding(given, spread, ranked, keyed) for spread in soft])
    raw = _gathered([(int(total + 0.5), nodes) for total, nodes in crowding.items()])
    least, most = min(raw, default=0), max(raw, default=0)
    scores = [(100 * (most + least - value) // most if most else 100, nodes) for value, nodes in raw.items()]
    return _gathered([*scores, (0, given.nodes & ~keyed)])


def default_spreads(cluster: Cluster, shape: PodShape) -> list[TopologySpreadConstraint]:
    selector = shape.controller_selector or Selector()
    for service in cluster.service_index.selecting(shape):
        selector = Selector(selector.labels.plus(service.selector), selector.expressions)
    return _default_spreads_of(selector) if selector.labels or selector.expressions else []


@lru_cache(maxsize=16384)
def _default_spreads_of(selector: Selector) -> list[TopologySpreadConstraint]:
    return [
        TopologySpreadConstraint(HOSTNAME, 3, selector, hard=False),
        TopologySpreadConstraint(ZONE, 5, selector, hard=False),
    ]


def _crowding(
    given: ScoringInput, spread: TopologySpreadConstraint, ranked: NodeSet, keyed: NodeSet
) -> list[tuple[float, NodeSet]]:
    """One constraint's part of each node's raw score. A node that lacks the key skips it."""
    table, pod_counts = given.cluster.nodes, spread_pod_counts(given.cluster, given.shape, spread)
    if spread.key == HOSTNAME:
        counts, domains = pod_counts.by_count(ranked & table.with_hostname), ranked.bit_count()
    else:
        seen = keyed & counted_nodes(table, given.shape, spread)
        counts = _by_domain(table, pod_counts, spread.key, ranked, seen)
        domains = len(counts) + bool(ranked & ~table.having(spread.key))
    weight, extra = math.log(domains + 2), spread.max_skew - 1
    return [*[(count * weight + extra, nodes) for count, nodes in counts], (0, ~table.having(spread.key))]


def _by_domain(
    table: NodeTable, pod_counts: PodCounts, key: str, among: NodeSet, seen: NodeSet
) -> list[tuple[int, NodeSet]]:
    """Each domain that has a node among these, after its count of the pods on the nodes that are seen."""
    domains = table.domains(key).items()
    return [(pod_counts.count(nodes & seen), nodes) for value, nodes in domains if value is not None and nodes & among]


def interpod_affinity(given: ScoringInput) -> Scores | None:
    table, parts = given.cluster.nodes, []
    for key, pod_counts, weight in _attractions(given.cluster, given.shape):
        keyed = table.having(key)
        if not pod_counts.more_than(0) & keyed:
            continue
        if key == HOSTNAME:
            counts = pod_counts.by_count(given.nodes & keyed)
        else:
            counts = _by_domain(table, pod_counts, key, given.nodes, table.present)
        parts.append([*[(count * weight, nodes) for count, nodes in counts], (0, ~keyed)])
    if not parts:
        return None
    raw = _added_up(given.nodes, parts)
    least, span = min(raw), max(raw) - min(raw) or 1
    return _gathered((int(100 * ((value - least) / span)), nodes) for value, nodes in raw.items())


def _attractions(cluster: Cluster, shape: PodShape) -> Iterator[tuple[str, PodCounts, int]]:
    """The bound pods that draw or repel this one, and how strongly each does."""
    for term in shape.pod_terms:
        if term.weight:
            pod_counts = cluster.pod_counts.of(cluster.query_of(term), terminating=True)
            yield term.key, pod_counts, -term.weight if term.anti else term.weight
    for term in cluster.pod_counts.carried_terms.selecting(shape):
        if term.weight or not term.anti:
            yield term.key, cluster.pod_counts.carriers[term], -term.weight if term.anti else term.weight or 1


PLUGINS = (
    ("TaintToleration", 3, taint_toleration),
    ("NodeAffinity", 2, node_affinity),
    ("PodTopologySpread", 2, topology_spread),
    ("InterPodAffinity", 2, interpod_affinity),
)


def weighted_scores(given: ScoringInput) -> dict[str, list[tuple[int, NodeSet]]]:
    return {
        name: [(score * weight, nodes) for score, nodes in scores.items()]
        for name, weight, plugin in PLUGINS
        if (scores := plugin(given)) is not None
    }


def total_scores(given: ScoringInput) -> Scores:
    return _added_up(given.nodes, weighted_scores(given).values())


def _added_up(among: NodeSet, parts: Iterable[list[tuple[Number, NodeSet]]]) -> dict[Number, NodeSet]:
    """The nodes with each sum. Every part gives each node one number."""
    sums: dict[Number, NodeSet] = {0: among}
    for part in parts:
        sums = _gathered([(total + more, nodes & others) for total, nodes in sums.items() for more, others in part])
    return sums


def _gathered(numbered: Iterable[tuple[Number, NodeSet]]) -> dict[Number, NodeSet]:
    found: dict[Number, NodeSet] = {}
    for number, nodes in numbered:
        if nodes:
            found[number] = found.get(number, 0) | nodes
    return found
