"""Proof that a simulation would plan a pod onto a node that is still starting, which fails it.

Every simulation also places the crowd: the pending pods and those of leaving nodes. If a candidate's pods cannot
reach any running node that the crowd takes when placed alone, the crowd takes the same nodes in the candidate's
simulation too. So one solve tells, for all candidates, how much room each starting node has at each turn.
"""

import functools

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.proofs import Leftovers
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.scheduling.solver import QueueOrder, queue_order
from sim.karpenter.scheduling.wishes import EVERY_NODE, Wish
from sim.model.pods import PodShape
from sim.model.resources import fits, less
from sim.model.units import FOREVER
from sim.state.records import LivePod, StateNode

_FIRST: QueueOrder = (-FOREVER, 0, 0, "")
_LAST: QueueOrder = (FOREVER, 0, 0, "")


class Traps:
    """Good for one instant."""

    def __init__(self, reach: Reach, simulator: Simulator, shielded: int) -> None:
        self.reach = reach
        self.karpenter = karpenter = reach.karpenter
        crowd = {pod.shape for pod in (*simulator.pending, *simulator.displaced)}
        local = all(_is_local(reach, karpenter.wishes[shape]) for shape in crowd)
        self.starting = karpenter.fleet.starting & ~shielded if local else 0
        self.taken = simulator.without([], shielded).existing if crowd and self.starting else {}
        self.used = sum(node.bit for node in self.taken)
        self.contested = self.used & ~karpenter.fleet.starting & ~shielded
        self.last_turn = functools.cache(self._last_turn)

    def catch(self, candidate: Candidate, leftovers: Leftovers) -> bool:
        pods, contested = candidate.movable, self.contested
        if candidate.node.bit & self.used or any(pod.phase_pending for pod in pods):
            return False
        if contested and any(self.reach.nodes(pod.shape) & contested for pod in pods):
            return False
        return any(all(self._is_caught(pod) for pod in pods if pod.shape in shapes) for shapes in leftovers)

    def _is_caught(self, pod: LivePod) -> bool:
        turn = self.last_turn(pod.shape)
        return not pod.spec.volumes and (turn is _LAST or queue_order(pod) < turn)

    def _last_turn(self, shape: PodShape) -> QueueOrder:
        """Before this place in the queue, some starting node is sure to take such a pod."""
        traps = self.karpenter.cluster.nodes.of(self.reach.sure_nodes(shape) & self.starting)
        return max((self._closing_turn(shape, node) for node in traps), default=_FIRST)

    def _closing_turn(self, shape: PodShape, node: StateNode) -> QueueOrder:
        wishes, free = self.karpenter.wishes, self.karpenter.fleet.room.free[node.slot]
        room = {rule: max(1, rule.max_skew) - self.reach.count(rule, node) for rule in wishes[shape].rules}
        for rival in self.taken.get(node, ()):
            free = less(free, rival.shape.requests)
            room = {rule: left - rule.query.matches(rival.shape) for rule, left in room.items()}
            repelled = any(rule.query.matches(shape) for rule in wishes[rival.shape].inverse_rules)
            if repelled or 0 in room.values() or not fits(shape.requests, free):
                return queue_order(rival)
        return _LAST


def _is_local(reach: Reach, wish: Wish) -> bool:
    """Whether a pod's choice of node depends only on what that node holds, whoever else is placed."""
    own_groups = all(rule.nodes == EVERY_NODE and rule.query.selector for rule in wish.rules)
    return own_groups and wish.relaxed is None and not reach.reads_beyond_node(wish.shape)
