"""Where the pods are, counted from the events alone, so that a fault in the deciders' indexes cannot hide itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sim.model.nodes import Node
from sim.model.pods import ANY_NODE, PodAffinityTerm, PodShape, RequiredNodeAffinity
from sim.model.taints import PREFER_NO_SCHEDULE, Taints, Tolerations, untolerated
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.selection import PodQuery

_DEPARTURES = (events.PodRemoved, events.PodLost, events.PodSucceeded)


class RecountedTopology(NamedTuple):
    """A label that splits nodes into domains, and which nodes count."""

    key: str
    required_keys: frozenset[str] = frozenset()
    rule: RequiredNodeAffinity = ANY_NODE
    tolerations: Tolerations | None = None
    """None counts a node whatever its taints."""

    def domain_of(self, node: Node) -> str | None:
        if not (self.required_keys <= node.labels.keys() and self.rule.matches(node.labels, node.name)):
            return None
        is_barred = self.tolerations is not None and barring(node.taints, self.tolerations)
        return None if is_barred else node.labels.get(self.key)


def barring(taints: Taints, tolerations: Tolerations) -> Taints:
    return tuple(taint for taint in untolerated(taints, tolerations) if taint.effect != PREFER_NO_SCHEDULE)


class PodRecount:
    """An independent count of the pods on each node.

    Pods are counted afresh for each question. Only the matching shapes and the counted nodes are cached.
    """

    def __init__(self) -> None:
        self.pods_on: defaultdict[str, set[str]] = defaultdict(set)
        self.repelling: dict[PodAffinityTerm, list[PodShape]] = {}
        """The shapes that carry each required anti-affinity term."""
        self._bound: dict[str, tuple[PodShape, str]] = {}
        self._active: dict[PodShape, dict[str, str]] = {}
        """The node of each bound pod that is not terminating."""
        self._present: dict[PodShape, dict[str, str]] = {}
        """The same, with those that are."""
        self._shapes: list[PodShape] = []
        self._matching: dict[PodQuery, tuple[int, list[PodShape]]] = {}
        """How many of `_shapes` each query has tried, and those that match."""
        self._node_changes: list[str] = []
        self._domains: dict[RecountedTopology, tuple[int, dict[str, str]]] = {}
        """How many of `_node_changes` each topology has taken in, and its answer."""

    def follow(self, cluster: Cluster, event: events.Event) -> None:
        if isinstance(event, events.PodBound):
            self._add(cluster, event.pod)
        elif isinstance(event, events.PodCreated):
            self._add(cluster, event.pod.key)
        elif isinstance(event, events.PodDeleting) and event.pod in self._bound:
            self._active[self._bound[event.pod][0]].pop(event.pod, None)
        elif isinstance(event, _DEPARTURES) and event.pod in self._bound:
            self._remove(event.pod)
        elif isinstance(event, events.DisruptionStarted | events.DisruptionEnded):
            self._node_changes += event.nodes
        elif isinstance(event, events.NodeEvent | events.NodeFound):
            self._node_changes.append(event.subject.removeprefix("node/"))

    def matching(self, query: PodQuery) -> list[PodShape]:
        seen, shapes = self._matching.get(query, (0, []))
        shapes += filter(query.matches, self._shapes[seen:])
        self._matching[query] = len(self._shapes), shapes
        return shapes

    def domains(self, cluster: Cluster, topology: RecountedTopology) -> dict[str, str]:
        """The domain of each node that counts."""
        seen, domains = self._domains.get(topology, (None, {}))
        for node_id in cluster.nodes.by_id if seen is None else set(self._node_changes[seen:]):
            state = cluster.nodes.by_id.get(node_id)
            domains.pop(node_id, None)
            if state and state.node and (domain := topology.domain_of(state.node)) is not None:
                domains[node_id] = domain
        self._domains[topology] = len(self._node_changes), domains
        return domains

    def count(self, shapes: Iterable[PodShape], domains: dict[str, str], *, terminating: bool) -> Counter[str | None]:
        """Pods of these shapes by domain. Those on nodes that do not count are under None."""
        counts: Counter[str | None] = Counter()
        by_shape = self._present if terminating else self._active
        for pods in filter(None, map(by_shape.get, shapes)):
            counts.update(map(domains.get, pods.values()))
        return counts

    def _add(self, cluster: Cluster, key: str) -> None:
        pod = cluster.pods[key]
        if pod.node is None:
            return
        if pod.shape not in self._present:
            self._add_shape(pod.shape)
        self._bound[key] = pod.shape, pod.node.id
        self.pods_on[pod.node.id].add(key)
        self._present[pod.shape][key] = pod.node.id
        if pod.active:
            self._active[pod.shape][key] = pod.node.id

    def _remove(self, key: str) -> None:
        shape, node_id = self._bound.pop(key)
        self.pods_on[node_id].remove(key)
        del self._present[shape][key]
        self._active[shape].pop(key, None)

    def _add_shape(self, shape: PodShape) -> None:
        self._shapes.append(shape)
        self._active[shape], self._present[shape] = {}, {}
        for term in shape.pod_terms:
            if term.anti and not term.weight:
                self.repelling.setdefault(term, []).append(shape)
