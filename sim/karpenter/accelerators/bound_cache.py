"""Keeps each cost bound for as long as it holds."""

from msgspec import Struct

from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.scheduling.schedulable_nodes import NodeProfile
from sim.model.pods import PodShape
from sim.model.resources import Amounts, fits
from sim.state.masks import NodeSet
from sim.state.records import StateNode


class NodeRoom(Struct):
    """All that a cost bound reads of a node that pods could move to."""

    profile: NodeProfile
    available: Amounts
    departures: tuple[StateNode, int]
    """A pod that leaves may let in another that it kept away."""

    def is_within(self, other: "NodeRoom") -> bool:
        """Whether it takes no pod that the other would refuse."""
        is_same = self.departures == other.departures and self.profile == other.profile
        return is_same and (self.available is other.available or fits(self.available, other.available))


class BoundCache:
    """The nodes that a cost bound has ruled out.

    A node stays so until it changes, or another gains room for one of the shapes that its bound rests on.
    """

    def __init__(self, placements: PlacementBounds) -> None:
        self._placements = placements
        self._last_room: dict[int, NodeRoom] = {}
        self.nodes: NodeSet = 0
        self._resting_on: dict[PodShape, NodeSet] = {}
        """It also lists nodes for bounds that they no longer have, which at worst costs a later one a second check."""

    def add(self, node: StateNode, shapes: list[PodShape]) -> None:
        self.nodes |= node.bit
        for shape in shapes:
            self._resting_on[shape] = self._resting_on.get(shape, 0) | node.bit

    def invalidate(self, changed: NodeSet, destinations: NodeSet) -> None:
        self.nodes &= ~changed
        if grown := self._with_more_room(changed, destinations):
            for shape in self._placements.that_may_use(self._resting_on, grown):
                self.nodes &= ~self._resting_on.pop(shape)

    def _with_more_room(self, changed: NodeSet, destinations: NodeSet) -> NodeSet:
        """The destinations that may now take a pod that they would have refused before."""
        karpenter, grown = self._placements.karpenter, 0
        schedulable = karpenter.nodes
        for node in karpenter.cluster.nodes.of(changed):
            before = self._last_room.pop(node.slot, None)
            if node.bit & destinations & schedulable.available.all:
                profile, available = schedulable.by_node[node].profile, schedulable.available.amounts[node.slot]
                room = self._last_room[node.slot] = NodeRoom(profile, available, (node, node.pod_departures))
                if before is None or not room.is_within(before):
                    grown |= node.bit
        return grown
