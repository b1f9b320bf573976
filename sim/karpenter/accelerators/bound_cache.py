"""Keeps each cost bound for as long as it holds."""

from msgspec import Struct

from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.scheduling.schedulable_nodes import NodeProfile
from sim.model.pods import PodShape
from sim.model.resources import Amounts, fits
from sim.state.masks import NodeSet, slots_of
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
    """The nodes that a cost bound has ruled out. A node's bounds are dropped when it changes.

    Most bounds rest on shapes that fit on no other node. Room for those comes and is soon used, so such a bound is only
    suspended while there is any. Any other bound is dropped when a node gains room for one of its shapes.
    """

    def __init__(self, placements: PlacementBounds) -> None:
        self._placements = placements
        self._last_room: dict[int, NodeRoom] = {}
        self.clear()

    def clear(self) -> None:
        self._lasting: NodeSet = 0
        self._lasting_on: dict[PodShape, NodeSet] = {}
        self._shapes_at: dict[int, list[PodShape]] = {}
        """What the lasting bound of each slot rests on."""
        self._with_room: dict[PodShape, NodeSet] = {}
        """Each shape of a lasting bound that may have room somewhere, and nodes that are known to have it."""
        self._suspended: NodeSet = 0
        self._passing: NodeSet = 0
        self._passing_on: dict[PodShape, NodeSet] = {}
        """It also lists nodes whose bounds have been dropped, which at worst costs a later bound a second proof."""

    @property
    def nodes(self) -> NodeSet:
        return self._lasting & ~self._suspended | self._passing

    def add(self, node: StateNode, shapes: list[PodShape], destinations: NodeSet) -> None:
        bit, nodes_of = node.bit, self._placements.nodes
        if bit & self._lasting or any(nodes_of[shape] & destinations | bit != bit for shape in shapes):
            self._passing |= bit
            resting_on = self._passing_on
        else:
            self._lasting |= bit
            self._shapes_at[node.slot], resting_on = shapes, self._lasting_on
            self._with_room |= {shape: bit for shape in shapes if nodes_of[shape] & destinations}
        for shape in shapes:
            resting_on[shape] = resting_on.get(shape, 0) | bit

    def invalidate(self, changed: NodeSet, destinations: NodeSet) -> None:
        self._drop(changed)
        if grown := self._with_more_room(changed, destinations):
            watched = self._lasting_on.keys() - self._with_room.keys() | self._passing_on.keys()
            for shape in self._placements.that_may_use(watched, grown):
                self._passing &= ~self._passing_on.pop(shape, 0)
                self._with_room.setdefault(shape, 0)
        self._suspend(~changed, destinations)

    def _drop(self, nodes: NodeSet) -> None:
        for slot in slots_of(nodes & self._lasting):
            for shape in self._shapes_at.pop(slot):
                if left := self._lasting_on.pop(shape) ^ 1 << slot:
                    self._lasting_on[shape] = left
        self._lasting &= ~nodes
        self._passing &= ~nodes

    def _suspend(self, unchanged: NodeSet, destinations: NodeSet) -> None:
        """Room on a candidate itself is of no use to its own pods."""
        before, self._with_room, self._suspended = self._with_room, {}, 0
        for shape, known in before.items():
            if resting := self._lasting_on.get(shape):
                room = known & unchanged
                if not room & ~resting:
                    room = self._placements.nodes[shape] & destinations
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
                profile, available = schedulable.by_node[node].profile, schedulable.available.amounts[node.slot]
                room = self._last_room[node.slot] = NodeRoom(profile, available, (node, node.pod_departures))
                if before is None or not room.is_within(before):
                    grown |= node.bit
        return grown
