"""Part of the `kube_masks` accelerator.

It skips the retry of an unschedulable pod that is certain to fail again. Most retries do, since every pod that waits
for a new node is retried whenever any node changes.

That is sound because it applies some of the pod's own filters, and declines a pod that could preempt. What the filters
said is kept until a Node or a namespace changes, or the pods that they count do.
"""

from collections.abc import Callable
from typing import NamedTuple

from sim.kube.filters import tolerated
from sim.kube.interpod import interpod_filters
from sim.model.pods import PodShape, RequiredNodeAffinity
from sim.model.taints import Tolerations
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet, ResourceIndex
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod


class _InterpodAnswer(NamedTuple):
    """The nodes that pass a shape's spreads and affinities, and the counts that this was worked out from."""

    nodes: NodeSet
    counts: list[tuple[PodCounts, list[NodeSet]]]


class RetryPruner:
    """Tells which pods fit on no node, at a fraction of the cost of filtering."""

    def __init__(self, cluster: Cluster, available: ResourceIndex) -> None:
        self._cluster = cluster
        self._available = available
        self._class_numbers: dict[tuple[Tolerations, RequiredNodeAffinity], int] = {}
        self._class_of: dict[PodShape, int] = {}
        """Shapes with the same tolerations and node affinity have the same number."""
        self._read_from = (-1, -1)
        self._allowed: dict[int, NodeSet] = {}
        self._interpod: dict[PodShape, _InterpodAnswer] = {}

    def cannot_fit(self) -> Callable[[LivePod], bool]:
        """A test for pods that neither fit nor can preempt. It holds until the cluster changes."""
        priorities = [priority for priority, counts in self._cluster.pod_counts.by_priority.items() if counts.layers]
        lowest = min(priorities, default=FOREVER)
        return lambda pod: pod.shape.priority <= lowest and not self.possible_nodes(pod)

    def possible_nodes(self, pod: LivePod) -> NodeSet:
        """Includes every node that passes the pod's filters."""
        nodes = self._available.fitting(pod.shape.requests)
        if not nodes:
            return 0
        cluster = self._cluster
        if self._read_from != (sources := (cluster.nodes.layout, cluster.versions.namespaces)):
            self._read_from, self._allowed, self._interpod = sources, {}, {}
        nodes &= self._allowed_for(pod.shape)
        return nodes and nodes & self._passing_interpod(pod)

    def _allowed_for(self, shape: PodShape) -> NodeSet:
        number = self._class_of.get(shape)
        if number is None:
            numbers = self._class_numbers
            number = self._class_of[shape] = numbers.setdefault((shape.tolerations, shape.node_rule), len(numbers))
        allowed = self._allowed.get(number)
        if allowed is None:
            nodes = self._cluster.nodes
            allowed = self._allowed[number] = tolerated(nodes, shape.tolerations) & nodes.matching(shape.node_rule)
        return allowed

    def _passing_interpod(self, pod: LivePod) -> NodeSet:
        answer = self._interpod.get(pod.shape)
        if answer is None or any(counts.layers != layers for counts, layers in answer.counts):
            nodes, read = self._cluster.nodes.present, []
            for test in interpod_filters(self._cluster, pod):
                nodes = test.passing(nodes)
                read.append((test.pod_counts, test.pod_counts.layers.copy()))
            answer = self._interpod[pod.shape] = _InterpodAnswer(nodes, read)
        return answer.nodes
