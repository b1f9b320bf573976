"""Part of the `kube_masks` accelerator.

It skips the retry of an unschedulable pod that is certain to fail again. Most retries do, since every pod that waits
for a new node is retried whenever any node changes.

That is sound because it applies some of the pod's own filters, and declines a pod that could preempt. What the filters
said is kept until a Node or a namespace changes, or the pods that they count do. A shape that lacks room is tested
again only on nodes that gain some, or when a pod of lower priority than any other is bound.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache, partial
from typing import NamedTuple

from sim.kube.filters import usable_nodes
from sim.kube.interpod import interpod_filters
from sim.model.pods import PodShape
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet, ResourceIndex
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod, StateNode


class _InterpodAnswer(NamedTuple):
    """The nodes that pass a shape's spreads and affinities, and the counts that this was worked out from."""

    nodes: NodeSet
    counts: list[tuple[PodCounts, list[NodeSet]]]


class RetryPruner:
    """Tells which pods fit on no node, at a fraction of the cost of filtering."""

    def __init__(self, cluster: Cluster, available: ResourceIndex) -> None:
        self._cluster = cluster
        self._available = available
        self._representatives: dict[Hashable, PodShape] = {}
        self._placed_like = cache(self._find_representative)
        self._read_from = (-1, -1)
        self._usable = cache(partial(usable_nodes, cluster))
        self._interpod: dict[PodShape, _InterpodAnswer] = {}
        self._without_room: defaultdict[PodShape, set[PodShape]] = defaultdict(set)
        """Each is filed under the shape that it is placed like."""
        self._lowest_priority = FOREVER
        self._gained: NodeSet = 0

    def note_gain(self, node: StateNode) -> None:
        """Call for each Node that is new, has been edited or has more of any resource available."""
        self._gained |= node.bit

    def regained_room(self) -> list[PodShape]:
        """The shapes that have lacked room, and may no longer. Call it before a run of `lacks_room`."""
        self._refresh()
        priorities = [priority for priority, counts in self._cluster.pod_counts.by_priority.items() if counts.layers]
        before, self._lowest_priority = self._lowest_priority, min(priorities, default=FOREVER)
        gained, self._gained = self._gained, 0
        found: list[PodShape] = []
        for alike, shapes in list(self._without_room.items()):
            if self._lowest_priority < before:
                regained = list(shapes)
            elif nodes := gained and gained & self._usable(alike):
                regained = [shape for shape in shapes if self._available.fitting(shape.requests, nodes)]
            else:
                continue
            shapes.difference_update(regained)
            found += regained
            if not shapes:
                del self._without_room[alike]
        return found

    def lacks_room(self, shape: PodShape) -> bool:
        """Whether its pods neither fit nor can preempt. That then holds until `regained_room` returns the shape.

        Spreads and affinities play no part in it, because a binding can satisfy those.
        """
        if shape.priority > self._lowest_priority or self._with_room(shape):
            return False
        self._without_room[self._placed_like(shape)].add(shape)
        return True

    def possible_nodes(self, pod: LivePod) -> NodeSet:
        """Includes every node that passes the pod's filters now."""
        self._refresh()
        nodes = self._with_room(pod.shape)
        return nodes and nodes & self._passing_interpod(pod)

    def _refresh(self) -> None:
        cluster = self._cluster
        if self._read_from != (sources := (cluster.nodes.layout, cluster.versions.namespaces)):
            self._read_from, self._interpod = sources, {}
            self._usable.cache_clear()

    def _find_representative(self, shape: PodShape) -> PodShape:
        """The first shape seen with the same tolerations and node affinity."""
        return self._representatives.setdefault((shape.tolerations, shape.node_rule), shape)

    def _with_room(self, shape: PodShape) -> NodeSet:
        return self._available.fitting(shape.requests, self._usable(self._placed_like(shape)))

    def _passing_interpod(self, pod: LivePod) -> NodeSet:
        answer = self._interpod.get(pod.shape)
        if answer is None or any(counts.layers != layers for counts, layers in answer.counts):
            nodes, read = self._cluster.nodes.present, []
            for test in interpod_filters(self._cluster, pod):
                nodes = test.passing(nodes)
                read.append((test.pod_counts, test.pod_counts.layers.copy()))
            answer = self._interpod[pod.shape] = _InterpodAnswer(nodes, read)
        return answer.nodes
