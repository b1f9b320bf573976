"""kube-scheduler's scoring plugins. Each gives one score from 0 to 100 for each node, or None if it skips the pod."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple, TypeVar

from sim.kube.interpod import counted_nodes, domain_counts, having_all, spread_pod_counts
from sim.model.labels import HOSTNAME, ZONE
from sim.model.pods import PodShape, TopologySpreadConstraint
from sim.model.resources import CPU, MEMORY
from sim.model.selectors import Selector
from sim.model.taints import PREFER_NO_SCHEDULE, untolerated
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet
from sim.state.pod_counts import PodCounts
from sim.state.records import StateNode

Scores = list[int] | None
Number = TypeVar("Number", int, float)

_MOST_LOADS = 1500


class Load(NamedTuple):
    """A node's allocatable CPU and memory, and how much of them its pods use, as the scoring plugins count it."""

    cpu: int
    memory: int
    scored_cpu: int
    scored_memory: int
    requested_cpu: int
    requested_memory: int

    @classmethod
    def of(cls, node: StateNode) -> "Load":
        assert node.node
        size, used = node.node.allocatable.get, node.requested.get
        return cls(size(CPU, 0), size(MEMORY, 0), node.scored_cpu, node.scored_memory, used(CPU, 0), used(MEMORY, 0))


class ScoringInput(NamedTuple):
    """A pod, and the feasible nodes that compete for it."""

    cluster: Cluster
    shape: PodShape
    nodes: list[StateNode]
    mask: NodeSet
    loads: list[Load]
    packs: bool
    """MostAllocated, in place of LeastAllocated."""


def taint_toleration(given: ScoringInput) -> Scores:
    tolerations = given.shape.tolerations
    by_count = given.cluster.nodes.classes.split(
        ("shunned", tolerations),
        lambda profile: sum(taint.effect == PREFER_NO_SCHEDULE for taint in untolerated(profile.taints, tolerations)),
    )
    worst = max(count for count, mask in by_count.items() if mask & given.mask)
    if not worst:
        return [100] * len(given.nodes)
    return [100 - 100 * count // worst for node in given.nodes for count, mask in by_count.items() if mask & node.bit]


def node_affinity(given: ScoringInput) -> Scores:
    terms = given.shape.preferred_nodes
    if not terms:
        return None
    nodes = [state.node for state in given.nodes if state.node]
    weights = [sum(term.weight for term in terms if term.matches(node.labels, node.name)) for node in nodes]
    best = max(weights) or 1
    return [100 * weight // best for weight in weights]


class _ScoresByLoad(dict[Load, int]):
    """One plugin's scores for pods of one size. Few nodes change between two replicas, so most are scored only once."""

    def __init__(self, score: Callable[[Load, int, int], int], cpu: int, memory: int) -> None:
        self._score = score
        self._size = (cpu, memory)

    def __missing__(self, load: Load) -> int:
        if len(self) > _MOST_LOADS:
            self.clear()
        score = self[load] = self._score(load, *self._size)
        return score


_scores_by_load = lru_cache(maxsize=1024)(_ScoresByLoad)


def resources_fit(given: ScoringInput) -> Scores:
    size = given.shape.scored_incoming or given.shape.scored
    return list(
        map(_scores_by_load(_most_allocated if given.packs else _least_allocated, *size).__getitem__, given.loads)
    )


def _least_allocated(load: Load, cpu: int, memory: int) -> int:
    cpus, memories, used_cpu, used_memory, _, _ = load
    cpu_left, memory_left = cpus - used_cpu - cpu, memories - used_memory - memory
    cpu_score = cpu_left * 100 // cpus if cpu_left > 0 else 0
    memory_score = memory_left * 100 // memories if memory_left > 0 else 0
    return (cpu_score + memory_score) // (2 if cpus and memories else 1)


def _most_allocated(load: Load, cpu: int, memory: int) -> int:
    cpus, memories, used_cpu, used_memory, _, _ = load
    cpu_score = min(used_cpu + cpu, cpus) * 100 // cpus if cpus else 0
    memory_score = min(used_memory + memory, memories) * 100 // memories if memories else 0
    return (cpu_score + memory_score) // (2 if cpus and memories else 1)


def balanced_allocation(given: ScoringInput) -> Scores:
    cpu, memory = given.shape.requests.get(CPU, 0), given.shape.requests.get(MEMORY, 0)
    return list(map(_scores_by_load(_balance, cpu, memory).__getitem__, given.loads)) if cpu or memory else None


def _balance(load: Load, cpu: int, memory: int) -> int:
    cpus, memories, _, _, used_cpu, used_memory = load
    if not cpus or not memories:
        return 100
    cpu_share = (used_cpu + cpu) / cpus if used_cpu + cpu < cpus else 1
    memory_share = (used_memory + memory) / memories if used_memory + memory < memories else 1
    return int((1 - abs((cpu_share - memory_share) / 2)) * 100)


def topology_spread(given: ScoringInput) -> Scores:
    cluster, shape = given.cluster, given.shape
    soft = [spread for spread in shape.spreads if not spread.hard] if shape.spreads else default_spreads(cluster, shape)
    if not soft:
        return None
    keyed = having_all(cluster.nodes, (spread.key for spread in soft if shape.spreads))
    ranked = given.mask & keyed
    nodes = given.nodes if ranked == given.mask else [node for node in given.nodes if node.bit & ranked]
    crowding = [_crowding(given, spread, nodes, ranked, keyed) for spread in soft]
    raw = [int(total + 0.5) for total in add_up(crowding)]
    least, most = min(raw, default=0), max(raw, default=0)
    score_of = {value: 100 * (most + least - value) // most if most else 100 for value in set(raw)}
    scores = list(map(score_of.__getitem__, raw))
    if nodes is given.nodes:
        return scores
    by_node = dict(zip(nodes, scores, strict=True))
    return [by_node.get(node, 0) for node in given.nodes]


def default_spreads(cluster: Cluster, shape: PodShape) -> list[TopologySpreadConstraint]:
    selector = shape.controller_selector or Selector()
    for service in cluster.service_index.selecting(shape):
        selector = Selector(selector.labels.plus(service.selector), selector.expressions)
    if not selector.labels and not selector.expressions:
        return []
    return [
        TopologySpreadConstraint(HOSTNAME, 3, selector, hard=False),
        TopologySpreadConstraint(ZONE, 5, selector, hard=False),
    ]


def _crowding(
    given: ScoringInput, spread: TopologySpreadConstraint, nodes: list[StateNode], ranked: NodeSet, keyed: NodeSet
) -> list[float]:
    """One constraint's part of each node's raw score. A node that lacks the key skips it."""
    table, pod_counts = given.cluster.nodes, spread_pod_counts(given.cluster, given.shape, spread)
    extra = spread.max_skew - 1
    if spread.key == HOSTNAME:
        weight, count, named = math.log(len(nodes) + 2), pod_counts.per_node.get, not ranked & ~table.with_hostname
        return [count(n, 0) * weight + extra if named or n.bit & table.with_hostname else 0 for n in nodes]
    domains = {value: mask for value, mask in table.domains(spread.key).items() if mask & ranked}
    weight, seen = math.log(len(domains) + 2), keyed & counted_nodes(table, given.shape, spread)
    parts = {
        value: 0 if value is None else pod_counts.count(mask & seen) * weight + extra for value, mask in domains.items()
    }
    return [parts[n.node.labels.get(spread.key)] for n in nodes if n.node]


def interpod_affinity(given: ScoringInput) -> Scores:
    table, raw = given.cluster.nodes, None
    for key, pod_counts, weight in _attractions(given.cluster, given.shape):
        if not pod_counts.more_than(0) & table.having(key):
            continue
        if key == HOSTNAME:
            counts = [pod_counts.per_node.get(node, 0) if node.bit & table.with_hostname else 0 for node in given.nodes]
        else:
            by_domain = domain_counts(table, pod_counts, key, table.present)
            counts = [by_domain.get(n.node.labels.get(key, "\0"), 0) for n in given.nodes if n.node]
        raw = [total + count * weight for total, count in zip(raw or [0] * len(counts), counts, strict=True)]
    if raw is None:
        return None
    least, most = min(raw), max(raw)
    return [int(100 * ((value - least) / (most - least))) if most > least else 0 for value in raw]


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
    ("NodeResourcesFit", 1, resources_fit),
    ("NodeResourcesBalancedAllocation", 1, balanced_allocation),
    ("PodTopologySpread", 2, topology_spread),
    ("InterPodAffinity", 2, interpod_affinity),
)


def add_up(columns: Iterable[list[Number]]) -> list[Number]:
    """The sum for each node, of lists that have one number for each."""
    return reduce(lambda totals, more: list(map(add, totals, more)), columns)


def weighted_scores(given: ScoringInput) -> dict[str, list[int]]:
    return {
        name: scores if weight == 1 else [score * weight for score in scores]
        for name, weight, plugin in PLUGINS
        if (scores := plugin(given)) is not None
    }
