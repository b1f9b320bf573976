"""Counts of the bound pods on each node, which both schedulers use for spread and affinity."""

from collections.abc import Callable, Iterable, Iterator

from sim.model.pods import PodAffinityTerm, PodShape
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode
from sim.state.selection import PodQuery, SelectorIndex, anchor


class PodCounts:
    """How many pods of some kind each node holds. `layers[n]` is the mask of the nodes that hold more than n."""

    def __init__(self) -> None:
        self.per_node: dict[StateNode, int] = {}
        self.layers: list[NodeSet] = []

    def add(self, node: StateNode) -> None:
        before = self.per_node.get(node, 0)
        self.per_node[node] = before + 1
        if before == len(self.layers):
            self.layers.append(0)
        self.layers[before] |= node.bit

    def remove(self, node: StateNode) -> None:
        after = self.per_node.pop(node) - 1
        if after:
            self.per_node[node] = after
        self.layers[after] ^= node.bit
        if not self.layers[-1]:
            self.layers.pop()

    def more_than(self, count: int) -> NodeSet:
        return self.layers[count] if count < len(self.layers) else 0

    def count(self, nodes: NodeSet) -> int:
        return count_in(self.layers, nodes)

    def by_count(self, nodes: NodeSet) -> list[tuple[int, NodeSet]]:
        """Each count, with those of the nodes that hold exactly so many."""
        found: list[tuple[int, NodeSet]] = []
        while nodes:
            fuller = nodes & self.more_than(len(found))
            found.append((len(found), nodes ^ fuller))
            nodes = fuller
        return found


def count_in(layers: Iterable[NodeSet], nodes: NodeSet) -> int:
    total = 0
    for layer in layers:
        held = (layer & nodes).bit_count()
        if not held:
            break
        total += held
    return total


class SelectedPodCounts(PodCounts):
    """The counts of the pods that match some queries."""

    def __init__(self, queries: tuple[PodQuery, ...], terminating: bool) -> None:
        super().__init__()
        self.queries = queries
        self.terminating = terminating

    def matches_rest(self, shape: PodShape) -> bool:
        return len(self.queries) == 1 or all(query.matches(shape) for query in self.queries[1:])


class PodCountIndex:
    """All the PodCounts of a cluster. Each is counted when it is first asked for, and then kept up to date."""

    def __init__(self, query_of: Callable[[PodAffinityTerm], PodQuery]) -> None:
        self.bound: dict[PodShape, dict[str, LivePod]] = {}
        self.version = 0
        """Rises whenever a bound pod comes, begins to terminate or goes."""
        self._shapes_by_label: dict[tuple[str, str] | None, list[PodShape]] = {}
        self._matching: dict[PodQuery, list[PodShape]] = {}
        self._selected: dict[tuple[tuple[PodQuery, ...], bool], SelectedPodCounts] = {}
        self._selected_index = SelectorIndex[SelectedPodCounts](lambda counts: counts.queries[0])
        self.carriers: dict[PodAffinityTerm, PodCounts] = {}
        """The pods, terminating ones included, that carry each affinity or anti-affinity term."""
        self.by_priority: dict[int, PodCounts] = {}
        self.carried_terms = SelectorIndex[PodAffinityTerm](query_of)

    def of(self, *queries: PodQuery, terminating: bool = False) -> PodCounts:
        """The bound pods that match every query, with or without those that are terminating."""
        counts = self._selected.get((queries, terminating))
        if counts is None:
            counts = self._selected[queries, terminating] = SelectedPodCounts(queries, terminating)
            self._selected_index.add(counts, queries[0].selector)
            for pod in self.pods_matching(queries[0]):
                if pod.node and (terminating or pod.active) and counts.matches_rest(pod.shape):
                    counts.add(pod.node)
        return counts

    def pods_matching(self, query: PodQuery) -> Iterator[LivePod]:
        for shape in self.shapes_matching(query):
            yield from self.bound[shape].values()

    def shapes_matching(self, query: PodQuery) -> list[PodShape]:
        """The shapes that match the query, among those that any bound pod has had."""
        found = self._matching.get(query)
        if found is None:
            filed = self._shapes_by_label.get(anchor(query.selector), []) if query.selector else []
            found = self._matching[query] = list(filter(query.matches, filed))
        return found

    def add(self, pod: LivePod, node: StateNode) -> None:
        if pod.shape not in self.bound:
            self._meet(pod.shape)
        self.bound[pod.shape][pod.key] = pod
        self.version += 1
        for counts in self._counting(pod):
            counts.add(node)

    def remove(self, pod: LivePod, node: StateNode) -> None:
        del self.bound[pod.shape][pod.key]
        node.pod_departures += 1
        self.version += 1
        for counts in self._counting(pod):
            counts.remove(node)

    def _counting(self, pod: LivePod) -> list[PodCounts]:
        shape, active = pod.shape, pod.active
        found: list[PodCounts] = [
            counts
            for counts in self._selected_index.selecting(shape)
            if (active or counts.terminating) and counts.matches_rest(shape)
        ]
        found.append(self.by_priority[shape.priority])
        return found + [self.carriers[term] for term in shape.pod_terms] if shape.pod_terms else found

    def _meet(self, shape: PodShape) -> None:
        self.bound[shape], self._matching = {}, {}
        self.by_priority.setdefault(shape.priority, PodCounts())
        for label in (None, *shape.labels.items()):
            self._shapes_by_label.setdefault(label, []).append(shape)
        for term in shape.pod_terms:
            if term not in self.carriers:
                self.carriers[term] = PodCounts()
                self.carried_terms.add(term, term.selector)
