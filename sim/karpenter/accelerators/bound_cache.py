"""Keeps each cost bound for as long as it holds."""

from collections.abc import Iterable
from typing import NamedTuple

from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.scheduling.schedulable_nodes import NodeProfile
from sim.model.pods import PodShape
from sim.model.resources import Amounts, fits
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class NodeRoom(NamedTuple):
    """All that a cost bound reads of a node that pods could move to."""

    profile: NodeProfile
    available: Amounts
    pods: frozenset[LivePod]

    def is_within(self, other: "NodeRoom") -> bool:
        """Whether it takes no pod that the other would refuse."""
        return self.profile == other.profile and self.pods >= other.pods and fits(self.available, other.available)


class _Bounds:
    """At most one bound for each node, with the shapes that it rests on."""

    def __init__(self) -> None:
        self.nodes: NodeSet = 0
        self.resting_on: dict[PodShape, NodeSet] = {}
        self._shapes_at: dict[int, set[PodShape]] = {}

    def add(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        self.drop([node] if node.slot in self._shapes_at else [])
        self.nodes |= node.bit
        self._shapes_at[node.slot] = {*shapes}
        for shape in self._shapes_at[node.slot]:
            self.resting_on[shape] = self.resting_on.get(shape, 0) | node.bit

    def drop(self, nodes: Iterable[StateNode]) -> None:
        for node in nodes:
            self.nodes ^= node.bit
            for shape in self._shapes_at.pop(node.slot):
                if left := self.resting_on.pop(shape) ^ node.bit:
                    self.resting_on[shape] = left


class BoundCache:
    """The nodes that a cost bound has ruled out. A node's bounds are dropped when it changes.

    Most bounds rest on shapes that fit on no other node. Room for those comes and is soon used, so such a bound is only
    suspended while there is any. Any other bound is dropped when a node gains room for one of its shapes.
    """

    def __init__(self, placements: PlacementBounds) -> None:
        self._placements = placements
        self._last_room: dict[int, NodeRoom] = {}
        self.clear()

    def clear(self) -> None:
        self._lasting, self._passing = _Bounds(), _Bounds()
        self._with_room: dict[PodShape, NodeSet] = {}
        """Each shape of a lasting bound that may have room somewhere, and nodes that are known to have it."""
        self._suspended: NodeSet = 0

    @property
    def nodes(self) -> NodeSet:
        return self._lasting.nodes & ~self._suspended | self._passing.nodes

    def add(self, node: StateNode, shapes: list[PodShape], destinations: NodeSet) -> None:
        room = {shape: found for shape in shapes if (found := self._placements.nodes(shape) & destinations)}
        if node.bit & self._lasting.nodes or any(found != node.bit for found in room.values()):
            self._passing.add(node, shapes)
        else:
            self._lasting.add(node, shapes)
            self._with_room.update(room)

    def invalidate(self, changed: NodeSet, destinations: NodeSet) -> None:
        placements, of = self._placements, self._placements.karpenter.cluster.nodes.of
        for bounds in (self._lasting, self._passing):
            bounds.drop(of(changed & bounds.nodes))
        if grown := self._with_more_room(changed, destinations):
            without_room = self._lasting.resting_on.keys() - self._with_room.keys()
            self._with_room |= dict.fromkeys(placements.that_may_use(without_room, grown), 0)
            for shape in placements.that_may_use(self._passing.resting_on, grown):
                self._passing.drop(of(self._passing.resting_on.get(shape, 0)))
        self._suspend(~changed, destinations)

    def _suspend(self, unchanged: NodeSet, destinations: NodeSet) -> None:
        """Room on a candidate itself is of no use to its own pods."""
        before, self._with_room, self._suspended = self._with_room, {}, 0
        for shape, known in before.items():
            if resting := self._lasting.resting_on.get(shape):
                room = known & unchanged
                if not room & ~resting:
                    room = self._placements.nodes(shape) & destinations
                if room:
                    self._with_room[shape] = room
                    self._suspended |= resting & ~room if room.bit_count() == 1 else resting

    def _with_more_room(self, changed: NodeSet, destinations: NodeSet) -> NodeSet:
        """The destinations that may now take a pod that they would have refused before."""
        karpenter, grown = self._placements.karpenter, 0
        schedulable = karpenter.nodes
        for node in karpenter.cluster.nodes.of(changed):
            before = self._last_room.pop(node.slot, None)
            if node.bit & destinations & schedulable.available.all:
                staying = frozenset([pod for pod in node.pods.values() if pod.active])
                room = NodeRoom(schedulable.by_node[node].profile, schedulable.available.amounts[node.slot], staying)
                self._last_room[node.slot] = room
                if before is None or not room.is_within(before):
                    grown |= node.bit
        return grown
