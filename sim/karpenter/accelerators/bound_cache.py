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


class BoundCache:
    """The nodes that a cost bound has ruled out.

    A bound is dropped when its node changes, or when another node gains room for one of the shapes that it rests on.
    """

    def __init__(self, placements: PlacementBounds) -> None:
        self._placements = placements
        self.nodes: NodeSet = 0
        self._resting_on: dict[PodShape, NodeSet] = {}
        self._last_room: dict[int, NodeRoom] = {}

    def add(self, node: StateNode, shapes: Iterable[PodShape]) -> None:
        self.nodes |= node.bit
        for shape in shapes:
            self._resting_on[shape] = self._resting_on.get(shape, 0) | node.bit

    def clear(self) -> None:
        self.nodes, self._resting_on = 0, {}

    def invalidate(self, changed: NodeSet, destinations: NodeSet) -> None:
        self.nodes &= ~changed
        grown = self._with_more_room(changed, destinations)
        for shape, nodes in list(self._resting_on.items()) if grown else ():
            if not nodes & self.nodes or self._placements.may_use_any(shape, grown):
                self.nodes &= ~self._resting_on.pop(shape)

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
