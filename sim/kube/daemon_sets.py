"""Which nodes a DaemonSet belongs on, whether or not its pod would fit."""

from sim.kube.filters import blocking_taints
from sim.model.nodes import Node
from sim.model.pods import PodShape
from sim.model.taints import NO_EXECUTE


def should_start(shape: PodShape, node: Node) -> bool:
    return not blocking_taints(node.taints, shape.tolerations) and shape.node_rule.matches(node.labels, node.name)


def may_stay(shape: PodShape, node: Node) -> bool:
    """A new NoSchedule taint stops replacement but removes nothing."""
    blocking = blocking_taints(node.taints, shape.tolerations)
    evicting = blocking and any(taint.effect == NO_EXECUTE for taint in blocking)
    return not evicting and shape.node_rule.matches(node.labels, node.name)
