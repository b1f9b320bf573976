"""Proof that a simulation would plan a pod onto a node that is still starting, which fails it.

The pod must have no room on a running node. The starting nodes must have room for it however the crowd (the pending
pods, and those of leaving nodes) that comes earlier in the queue is spread over them.
"""

import functools
from collections.abc import Iterable

from sim.karpenter.context import Karpenter
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.simulation import Simulator
from sim.karpenter.scheduling.solver import QueueOrder, queue_order
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.model.resources import fits, less
from sim.model.units import FOREVER
from sim.state.records import LivePod, StateNode

FIRST: QueueOrder = (-FOREVER, 0, 0, "")
LAST: QueueOrder = (FOREVER, 0, 0, "")


class Traps:
    """Good for one instant."""

    def __init__(self, reach: Reach, simulator: Simulator, shielded: int = 0) -> None:
        self.reach = reach
        self.karpenter = karpenter = reach.karpenter
        crowd = sorted([*simulator.pending, *simulator.displaced], key=queue_order)
        repels_afar = any(term.anti and term.key != HOSTNAME for pod in crowd for term in pod.shape.pod_terms)
        self.starting = 0 if repels_afar else karpenter.fleet.starting & ~shielded
        self.crowd = [pod for pod in crowd if pod.spec.volumes or reach.nodes(pod.shape) & self.starting]
        self.last_turn = functools.cache(self._last_turn)

    def catch(self, leftovers: Iterable[list[LivePod]]) -> bool:
        return any(all(map(self._is_caught, pods)) for pods in leftovers)

    def _is_caught(self, pod: LivePod) -> bool:
        turn = self.last_turn(pod.shape)
        return turn is LAST or (turn is not FIRST and queue_order(pod) < turn)

    def _last_turn(self, shape: PodShape) -> QueueOrder:
        """Before this place in the queue, some starting node is sure to take such a pod."""
        traps = self.karpenter.cluster.nodes.of(self.reach.sure_nodes(shape) & self.starting)
        if not traps:
            return FIRST
        places = [self._places(shape, node) for node in traps]
        roomiest = traps[places.index(max(places))]
        return max(self._last_place_turn(shape, places), closing_turn(self.karpenter, shape, roomiest, self.crowd))

    def _places(self, shape: PodShape, node: StateNode) -> int:
        free, rules = self.karpenter.fleet.room.free[node.slot], self.karpenter.wishes[shape].rules
        by_rules = [max(1, rule.max_skew) - self.reach.count(rule, node) for rule in rules]
        return min([*by_rules, *(free[name] // amount for name, amount in shape.requests.items())])

    def _last_place_turn(self, shape: PodShape, places: list[int]) -> QueueOrder:
        """When the crowd could have spoilt every place, each of its pods spoiling as many as its size allows."""
        left = sum(places)
        for rival in self.crowd:
            sizes = (-(-rival.shape.requests.get(name, 0) // amount) for name, amount in shape.requests.items())
            left -= max(places) if _repels(self.karpenter, rival, shape) else min(max(places), max(sizes))
            if left <= 0:
                return queue_order(rival)
        return LAST


def closing_turn(karpenter: Karpenter, shape: PodShape, node: StateNode, rivals: list[LivePod]) -> QueueOrder:
    """Before this turn, a node that is sure to take such a pod still is, though these pods all go there."""
    free, rules = karpenter.fleet.room.free[node.slot], karpenter.wishes[shape].rules
    for rival in sorted(rivals, key=queue_order):
        free = less(free, rival.shape.requests)
        counted = any(rule.query.matches(rival.shape) for rule in rules)
        if counted or _repels(karpenter, rival, shape) or not fits(shape.requests, free):
            return queue_order(rival)
    return LAST


def _repels(karpenter: Karpenter, rival: LivePod, shape: PodShape) -> bool:
    return any(rule.query.matches(shape) for rule in karpenter.wishes[rival.shape].inverse_rules)
