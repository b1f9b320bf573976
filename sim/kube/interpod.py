"""kube-scheduler's filters for topology spread, pod affinity and pod anti-affinity."""

from collections.abc import Callable, Iterable, Iterator

from sim.kube.filters import Filter, PodDelta, tolerated
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm, PodShape, TopologySpreadConstraint
from sim.state.cluster import Cluster, own_pods
from sim.state.masks import NodeSet
from sim.state.node_table import NodeTable
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod, StateNode


def spread_pod_counts(cluster: Cluster, shape: PodShape, spread: TopologySpreadConstraint) -> PodCounts:
    """An empty selector counts no pods."""
    selector = spread.selector if spread.selector and (spread.selector.labels or spread.selector.expressions) else None
    return cluster.pod_counts.of(own_pods(shape.namespace, selector))


def having_all(nodes: NodeTable, keys: Iterable[str]) -> NodeSet:
    mask = nodes.present
    for key in keys:
        mask &= nodes.having(key)
    return mask


def counted_nodes(nodes: NodeTable, shape: PodShape, spread: TopologySpreadConstraint) -> NodeSet:
    """The nodes that a spread's two policies let it see."""
    mask = nodes.matching(shape.node_rule) if spread.honor_affinity else nodes.present
    return mask & tolerated(nodes, shape.tolerations) if spread.honor_taints else mask


def domain_counts(nodes: NodeTable, pod_counts: PodCounts, key: str, among: NodeSet) -> dict[str, int]:
    """The count of each domain that has a node among these."""
    if key == HOSTNAME:
        return {node.hostname: pod_counts.per_node.get(node, 0) for node in nodes.of(among & nodes.with_hostname)}
    domains = nodes.domains(key).items()
    return {value: pod_counts.count(mask & among) for value, mask in domains if value is not None and mask & among}


class InterpodFilter(Filter):
    """A filter that reads only the Nodes' labels and taints, and one count of bound pods."""

    pod_counts: PodCounts


class HardSpread(InterpodFilter):
    """Rejects nodes on which the pod would exceed the maxSkew of a DoNotSchedule spread constraint."""

    reason = "didn't match pod topology spread constraints"

    def __init__(self, cluster: Cluster, pod: LivePod, spread: TopologySpreadConstraint, keyed: NodeSet) -> None:
        super().__init__(cluster, pod)
        self.spread = spread
        self.query = own_pods(pod.shape.namespace, spread.selector)
        self.pod_counts = spread_pod_counts(cluster, pod.shape, spread)
        self.keyed = cluster.nodes.having(spread.key)
        self.seen = keyed & counted_nodes(cluster.nodes, pod.shape, spread)
        self.slack = spread.max_skew - self.query.matches(pod.shape)
        self.least = self._least()

    def _least(self) -> int:
        if self.spread.key != HOSTNAME:
            counts = domain_counts(self.cluster.nodes, self.pod_counts, self.spread.key, self.seen)
            return min(counts.values()) if len(counts) >= (self.spread.min_domains or 1) else 0
        if self.seen.bit_count() < (self.spread.min_domains or 1):
            return 0
        return next(n for n in range(len(self.pod_counts.layers) + 1) if self.seen & ~self.pod_counts.more_than(n))

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        count = self.pod_counts.count(self.cluster.nodes.sharing(self.spread.key, node.bit) & self.seen)
        if node.bit & self.seen:
            count += sum(sign for pod, sign in delta.signed() if pod.active and self.query.matches(pod.shape))
        return bool(node.bit & self.keyed) and count - min(self.least, count) <= self.slack

    def passing(self, nodes: NodeSet) -> NodeSet:
        most = self.least + self.slack
        if self.spread.key == HOSTNAME:
            return nodes & self.keyed & ~(self.pod_counts.more_than(most) & self.seen)
        domains = self.cluster.nodes.domains(self.spread.key).values()
        return nodes & self.keyed & sum(mask for mask in domains if self.pod_counts.count(mask & self.seen) <= most)


class Affinity(InterpodFilter):
    """Rejects nodes that break the pod's required affinity. Only pods that match every term count."""

    reason = "didn't match pod affinity rules"

    def __init__(self, cluster: Cluster, pod: LivePod, terms: list[PodAffinityTerm]) -> None:
        super().__init__(cluster, pod)
        self.keys = [term.key for term in terms]
        self.queries = [cluster.query_of(term) for term in terms]
        self.pod_counts = cluster.pod_counts.of(*self.queries, terminating=True)
        self.keyed = having_all(cluster.nodes, self.keys)

    def _matches(self, shape: PodShape) -> bool:
        return all(query.matches(shape) for query in self.queries)

    def _may_be_first(self, change: int) -> bool:
        others = max(self.pod_counts.count(self.cluster.nodes.having(key)) for key in self.keys) + change
        return others <= 0 and self._matches(self.pod.shape)

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        change = sum(sign for pod, sign in delta.signed() if self._matches(pod.shape))
        near = (self.pod_counts.count(self.cluster.nodes.sharing(key, node.bit)) + change > 0 for key in self.keys)
        return bool(node.bit & self.keyed) and (all(near) or self._may_be_first(change))

    def passing(self, nodes: NodeSet) -> NodeSet:
        if not self._may_be_first(0):
            for key in self.keys:
                nodes &= self.cluster.nodes.sharing(key, self.pod_counts.more_than(0))
        return nodes & self.keyed


class AntiAffinity(InterpodFilter):
    """Keeps the pod out of every domain that holds one of the counted pods."""

    reason = "didn't match pod anti-affinity rules"

    def __init__(
        self, cluster: Cluster, pod: LivePod, key: str, pod_counts: PodCounts, repels: Callable[[PodShape], bool]
    ):
        super().__init__(cluster, pod)
        self.key = key
        self.pod_counts = pod_counts
        self.repels = repels

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        domain = self.cluster.nodes.sharing(self.key, node.bit)
        change = sum(sign for pod, sign in delta.signed() if self.repels(pod.shape))
        return not domain or self.pod_counts.count(domain) + change <= 0

    def passing(self, nodes: NodeSet) -> NodeSet:
        return nodes & ~self.cluster.nodes.sharing(self.key, self.pod_counts.more_than(0))


def interpod_filters(cluster: Cluster, pod: LivePod) -> Iterator[InterpodFilter]:
    shape = pod.shape
    if hard := shape.spreads and [spread for spread in shape.spreads if spread.hard]:
        keyed = having_all(cluster.nodes, (spread.key for spread in hard))
        yield from (HardSpread(cluster, pod, spread, keyed) for spread in hard)
    if wanted := shape.pod_terms and [term for term in shape.pod_terms if not term.weight and not term.anti]:
        yield Affinity(cluster, pod, wanted)
    for term in shape.pod_terms:
        if term.anti and not term.weight:
            query = cluster.query_of(term)
            yield AntiAffinity(cluster, pod, term.key, cluster.pod_counts.of(query, terminating=True), query.matches)
    for term in cluster.pod_counts.carried_terms.selecting(shape):
        if term.anti and not term.weight:
            yield AntiAffinity(cluster, pod, term.key, cluster.pod_counts.carriers[term], _carries(term))


def _carries(term: PodAffinityTerm) -> Callable[[PodShape], bool]:
    return lambda shape: term in shape.pod_terms
