"""Proof that a candidate's first pod would take a node that is still starting, from one solve for all candidates.

Until that pod's turn, a simulation has placed only the crowd: the pending pods and those of leaving nodes. If their
rules look no further than one node, they go where they would with no candidate, so that solve tells what room is left.
"""

import functools

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.disruption.traps import FIRST, LAST, closing_turn
from sim.karpenter.scheduling.solver import QueueOrder, queue_order
from sim.karpenter.scheduling.wishes import EVERY_NODE
from sim.model.pods import PodShape
from sim.model.resources import fits, less
from sim.state.records import StateNode


class Rehearsal:
    """Good for one instant."""

    def __init__(self, reach: Reach, simulator: Simulator, shielded: int = 0) -> None:
        self.reach = reach
        self.karpenter = karpenter = reach.karpenter
        self.shielded = shielded
        crowd = {pod.shape for pod in (*simulator.pending, *simulator.displaced)}
        self.holds = bool(crowd and karpenter.fleet.starting) and all(map(self._is_local, crowd))
        self.taken = simulator.without([], shielded).existing if self.holds else {}
        self.used = sum(node.bit for node in self.taken)
        self.window = functools.cache(self._window)

    def _is_local(self, shape: PodShape) -> bool:
        wish = self.karpenter.wishes[shape]
        own_groups = all(rule.nodes == EVERY_NODE and rule.query.selector for rule in wish.rules)
        return own_groups and wish.relaxed is None and not self.reach.reads_beyond_node(shape)

    def catches(self, candidate: Candidate) -> bool:
        if not self.holds or not candidate.movable or candidate.node.bit & self.used:
            return False
        first = min(candidate.movable, key=queue_order)
        opens, closes = self.window(first.shape)
        return opens < queue_order(first) < closes and not first.phase_pending and not first.spec.volumes

    def _window(self, shape: PodShape) -> tuple[QueueOrder, QueueOrder]:
        """The turns at which no running node has room for such a pod, and a starting one is sure to take it."""
        nodes, starting = self.karpenter.cluster.nodes, self.karpenter.fleet.starting
        running = self.reach.nodes(shape) & ~starting & ~self.shielded
        if running & ~self.used:
            return LAST, FIRST
        traps = nodes.of(self.reach.sure_nodes(shape) & starting & ~self.shielded)
        opens = max((self._filling_turn(shape, node) for node in nodes.of(running)), default=FIRST)
        closings = (closing_turn(self.karpenter, shape, node, self.taken.get(node, [])) for node in traps)
        return opens, max(closings, default=FIRST)

    def _filling_turn(self, shape: PodShape, node: StateNode) -> QueueOrder:
        free, latest = self.karpenter.fleet.room.free[node.slot], FIRST
        for pod in self.taken[node]:
            free, latest = less(free, pod.shape.requests), max(latest, queue_order(pod))
            if not fits(shape.requests, free):
                return latest
        return LAST
