"""kube-scheduler's decision for one pod. It knows nothing of NodeClaims, or of the node that Karpenter had in mind."""

from collections.abc import Sequence
from itertools import chain, compress, count, islice, zip_longest

from sim.kube.filters import AttachLimits, Filter, PodDelta, Ports, Room, fixed_filters, free_on
from sim.kube.interpod import interpod_filters
from sim.kube.resource_scores import ResourceScores
from sim.kube.retries import RetryPruner
from sim.kube.scores import ScoringInput, total_scores, weighted_scores
from sim.model.accelerators import is_on
from sim.model.labels import ZONE
from sim.model.nodes import Node
from sim.model.resources import Amounts, fits
from sim.model.scenario import Scenario
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet, ResourceIndex, flags, mask_of
from sim.state.records import LivePod, StateNode

_LEAST_SAMPLE = 100


class KubeScheduler:
    """Filters and scores the Nodes for one pod at a time, as kube-scheduler does."""

    def __init__(self, cluster: Cluster, scenario: Scenario) -> None:
        self.cluster = cluster
        self.random = SeededRandom(scenario.seed)
        self.uses_masks = is_on(scenario, "kube_masks")
        self._changes = cluster.nodes.watch()
        self._room = ResourceIndex()
        self._retries = RetryPruner(cluster, self._room)
        self._loads = ResourceScores(scenario.scoring)
        self._indexed: dict[StateNode, tuple[Node | None, Amounts]] = {}
        """The Node, and the requests of its pods, from which the room of each was worked out."""
        self._salts: dict[StateNode, int] = {}
        self._ring: tuple[int, list[int]] = (-1, [])
        self._next_in_ring = 0

    def _catch_up(self) -> None:
        for node in self._changes:
            self._loads.pop(node, None)
            if node.node and self.cluster.nodes.holds(node):
                self._index(node)
            elif self._indexed.pop(node, None):
                self._room.put(node.slot, None)
                self._salts.pop(node, None)
        self._changes.clear()

    def _index(self, node: StateNode) -> None:
        described, requested = self._indexed.get(node, (None, None))
        if described is not node.node or requested != node.requested:
            self._indexed[node], free = (node.node, node.requested.copy()), free_on(node)
            if described is not node.node or not fits(free, self._room.amounts[node.slot]):
                self._retries.note_gain(node)
            self._room.put(node.slot, free)

    def _fitting(self, requests: Amounts) -> NodeSet:
        self._catch_up()
        return self._room.fitting(requests)

    def retries(self) -> RetryPruner:
        """It is right only until a node next changes."""
        self._catch_up()
        return self._retries

    def filters(self, pod: LivePod) -> list[Filter]:
        found: list[Filter] = [Room(self.cluster, pod, self._fitting)]
        if pod.shape.ports:
            found.append(Ports(self.cluster, pod))
        if pod.spec.volumes:
            found.append(AttachLimits(self.cluster, pod))
        return [*found, *interpod_filters(self.cluster, pod)]

    def eligible(self, pod: LivePod) -> NodeSet:
        """The nodes that could take the pod if their other pods allowed."""
        nodes = self.cluster.nodes.present
        for _, passing in fixed_filters(self.cluster, pod):
            nodes &= passing
        return nodes

    def feasible(self, pod: LivePod, nominated: Sequence[LivePod] = ()) -> NodeSet:
        """Pods that have preempted others keep their room against this one, unless it outranks them."""
        if pod.unschedulable and self.uses_masks and not self.retries().possible_nodes(pod):
            return 0
        nodes, filters = self.eligible(pod), self.filters(pod)
        for test in filters:
            nodes = test.passing(nodes) if self.uses_masks else test.each_passing(nodes)
            if not nodes:
                return 0
        for node, waiting in self.promised(pod, nominated).items():
            if node.bit & nodes and not all(test.allows(node, PodDelta(added=waiting)) for test in filters):
                nodes ^= node.bit
        return nodes

    def promised(self, pod: LivePod, nominated: Sequence[LivePod]) -> dict[StateNode, list[LivePod]]:
        found: dict[StateNode, list[LivePod]] = {}
        for other in nominated:
            node = self.cluster.nodes.by_name.get(other.nominated_to)
            if node and other is not pod and other.shape.priority >= pod.shape.priority:
                found.setdefault(node, []).append(other)
        return found

    def rejections(self, pod: LivePod) -> dict[str, list[StateNode]]:
        """The nodes that fail, each under the first filter that rejects it."""
        left, found = self.cluster.nodes.present, dict[str, list[StateNode]]()
        tests = ((test.reason, test.passing(left)) for test in self.filters(pod))
        for reason, passing in chain(fixed_filters(self.cluster, pod), tests):
            if left & ~passing:
                found.setdefault(reason, []).extend(self.cluster.nodes.of(left & ~passing))
            left &= passing
        return found

    def scores(self, pod: LivePod, mask: NodeSet) -> tuple[list[StateNode], dict[str, list[int]]]:
        """The nodes of a feasible mask, and what each plugin gives each of them."""
        self._catch_up()
        nodes = self.cluster.nodes.of(mask)
        by_plugin = {
            name: [score for node in nodes for score, among in scores if among & node.bit]
            for name, scores in weighted_scores(ScoringInput(self.cluster, pod.shape, mask)).items()
        }
        return nodes, self._loads.by_plugin(pod.shape, nodes) | by_plugin

    def choose(self, pod: LivePod, feasible: NodeSet) -> StateNode:
        promised = self.cluster.nodes.by_name.get(pod.nominated_to)
        if promised and promised.bit & feasible:
            return promised
        best = self.cluster.nodes.of(feasible) if feasible.bit_count() == 1 else self._best(pod, self._sample(feasible))
        if len(best) == 1:
            return best[0]
        salt = self.random.draw("bind", pod.key) | 1
        return min(best, key=lambda node: self._salt_of(node) * salt % 2**64)

    def _salt_of(self, node: StateNode) -> int:
        if node not in self._salts:
            self._salts[node] = self.random.draw("node-tie", node.id)
        return self._salts[node]

    def _best(self, pod: LivePod, mask: NodeSet) -> list[StateNode]:
        if self.uses_masks:
            self._catch_up()
            others = total_scores(ScoringInput(self.cluster, pod.shape, mask))
            return self._loads.best(pod.shape, self.cluster.nodes.of(mask), others)
        nodes, by_plugin = self.scores(pod, mask)
        totals = list(map(sum, zip(*by_plugin.values(), strict=True)))
        return list(compress(nodes, map(max(totals).__eq__, totals)))

    def _sample(self, feasible: NodeSet) -> NodeSet:
        """In a large cluster, filtering stops once it has enough nodes, and the next pod starts where it stopped."""
        size = len(self.cluster.nodes.by_name)
        enough = max(_LEAST_SAMPLE, size * max(5, 50 - size // 125) // 100)
        if feasible.bit_count() <= enough:
            return feasible
        ring, start = self._zones_in_turn(), self._next_in_ring % size
        passes = flags(feasible).ljust(self.cluster.nodes.capacity, b"\0")
        found = compress(count(start), map(passes.__getitem__, islice(ring, start, None)))
        taken = list(islice(found, enough))
        self._next_in_ring = taken[-1] % size + 1
        return mask_of(map(ring.__getitem__, taken), len(passes))

    def _zones_in_turn(self) -> list[int]:
        """The slots of the nodes, twice over, so that a walk can start anywhere."""
        nodes = self.cluster.nodes
        if self._ring[0] != nodes.layout:
            zones = sorted(nodes.domains(ZONE).items(), key=lambda zone: zone[0] or "")
            rounds = zip_longest(*(nodes.of(mask) for _, mask in zones))
            self._ring = (nodes.layout, [node.slot for node in chain.from_iterable(rounds) if node] * 2)
        return self._ring[1]
