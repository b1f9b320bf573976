"""The nodes that consolidation has given up on, and the changes that reopen them."""

from collections.abc import Iterable
from typing import NamedTuple

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.scheduling.schedulable_nodes import NodeProfile
from sim.model.pods import PodShape
from sim.model.resources import Amounts, fits
from sim.state.records import LivePod, StateNode


class SkipCache:
    def __init__(self, reach: PlacementBounds) -> None:
        self.reach = reach
        self.cluster = reach.karpenter.cluster
        self.nodes = 0
        self._holders: dict[PodShape, int] = {}
        """For each shape, the nodes whose verdict rests on where its pods could go."""

    def add(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        self.nodes |= node.bit
        for shape in shapes:
            self._holders[shape] = self._holders.get(shape, 0) | node.bit

    def clear(self) -> None:
        self.nodes, self._holders = 0, {}


class NodeRoom(NamedTuple):
    """All that decides which pods a destination takes."""

    look: NodeProfile
    free: Amounts
    pods: frozenset[LivePod]

    def is_within(self, other: "NodeRoom") -> bool:
        return self.look == other.look and self.pods >= other.pods and fits(self.free, other.free)


class BoundCache(SkipCache):
    """Nodes that are proved unable to go. Only more room for the pods that the proof rests on reopens one."""

    def __init__(self, reach: PlacementBounds) -> None:
        super().__init__(reach)
        self._offers: dict[int, NodeRoom] = {}

    def reopen(self, changed: int, destinations: int) -> None:
        self.nodes &= ~changed
        grown = self._grown(changed, destinations)
        for shape, holders in list(self._holders.items()) if grown else ():
            if not holders & self.nodes or self.reach.meets(shape, grown):
                self.nodes &= ~self._holders.pop(shape)

    def _grown(self, changed: int, destinations: int) -> int:
        """The destinations that may take a pod now that they would have refused before."""
        fleet, grown = self.reach.fleet, 0
        for node in self.cluster.nodes.of(changed):
            before = self._offers.pop(node.slot, None)
            if node.bit & destinations & fleet.room.everyone:
                staying = frozenset([pod for pod in node.pods.values() if pod.active])
                now = self._offers[node.slot] = NodeRoom(fleet.hosts[node].look, fleet.room.free[node.slot], staying)
                if before is None or not now.is_within(before):
                    grown |= node.bit
        return grown


class FailureCache(SkipCache):
    """Nodes whose simulation found nothing. First fit is not monotone, so any change to what it read reopens one."""

    def __init__(self, reach: PlacementBounds) -> None:
        super().__init__(reach)
        self._reading_afar = 0
        """Those that a change to any node at all reopens."""
        self._reach_then: dict[PodShape, int] = {}
        self._surroundings = (0, 0)

    def note(self, candidate: Candidate) -> None:
        """Only for a simulation of its own pods alone."""
        if candidate.pool.policy == "Balanced" or any(pod.spec.volumes for pod in candidate.movable):
            return
        shapes = candidate.cargo.shapes
        self.add(candidate.node, shapes)
        self._reach_then.update({shape: self.reach.nodes(shape) for shape in shapes})
        if any(map(self.reach.reads_beyond_node, shapes)):
            self._reading_afar |= candidate.node.bit

    def reopen(self, changed: int) -> None:
        # A new affinity term may reach beyond its node, and a volume may move a node across its attach limit.
        surroundings = (len(self.cluster.tallies.carriers), self.cluster.storage_changes)
        if surroundings != self._surroundings:
            self._surroundings = surroundings
            self.clear()
        if not changed:
            return
        self.nodes &= ~(changed | self._reading_afar)
        self._reading_afar = 0
        for shape, holders in list(self._holders.items()):
            if not holders & self.nodes or (self._reach_then[shape] | self.reach.nodes(shape)) & changed:
                self.nodes &= ~self._holders.pop(shape)
