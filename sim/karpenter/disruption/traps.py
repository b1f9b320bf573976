"""Proof that a simulation would plan a pod onto a node that is still starting, which fails it.

The pod must have no room on a running node. The starting node must have room for it even if every pod of the crowd
(the pending pods, and those of leaving nodes) that comes earlier in the queue goes there too.
"""

import functools

from sim.karpenter.disruption.proofs import Leftovers
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.scheduling.solver import QueueOrder, queue_order
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.model.resources import fits, less
from sim.model.units import FOREVER
from sim.state.records import LivePod, StateNode

_FIRST: QueueOrder = (-FOREVER, 0, 0, "")
_LAST: QueueOrder = (FOREVER, 0, 0, "")


class Traps:
    """Good for one instant."""

    def __init__(self, reach: Reach, simulator: Simulator, shielded: int = 0) -> None:
        self.reach = reach
        self.karpenter = karpenter = reach.karpenter
        self.crowd = sorted([*simulator.pending, *simulator.displaced], key=queue_order)
        repels_afar = any(term.anti and term.key != HOSTNAME for pod in self.crowd for term in pod.shape.pod_terms)
        self.starting = 0 if repels_afar else karpenter.fleet.starting & ~shielded
        self.last_turn = functools.cache(self._last_turn)

    def catch(self, leftovers: Leftovers) -> bool:
        return any(all(map(self._is_caught, pods)) for pods in leftovers)

    def _is_caught(self, pod: LivePod) -> bool:
        turn = self.last_turn(pod.shape)
        return turn is _LAST or (turn is not _FIRST and queue_order(pod) < turn)

    def _last_turn(self, shape: PodShape) -> QueueOrder:
        """Before this place in the queue, some starting node is sure to take such a pod."""
        traps = self.karpenter.cluster.nodes.of(self.reach.sure_nodes(shape) & self.starting)
        return max((self._closing_turn(shape, node) for node in traps), default=_FIRST)

    def _closing_turn(self, shape: PodShape, node: StateNode) -> QueueOrder:
        wishes, free = self.karpenter.wishes, self.karpenter.fleet.room.free[node.slot]
        room = {rule: max(1, rule.max_skew) - self.reach.count(rule, node) for rule in wishes[shape].rules}
        for rival in self.crowd:
            if self.reach.nodes(rival.shape) & node.bit or rival.spec.volumes:
                free = less(free, rival.shape.requests)
                room = {rule: left - rule.query.matches(rival.shape) for rule, left in room.items()}
                repelled = any(rule.query.matches(shape) for rule in wishes[rival.shape].inverse_rules)
                if repelled or 0 in room.values() or not fits(shape.requests, free):
                    return queue_order(rival)
        return _LAST
