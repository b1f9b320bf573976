"""The conditions that make a Node unhealthy, and the rules by which Karpenter repairs one."""

from sim.model.nodes import READY, Fault, Node
from sim.model.units import MINUTE, share_of

TOLERATIONS_MS = {
    (READY, "False"): 30 * MINUTE,
    (READY, "Unknown"): 30 * MINUTE,
    ("AcceleratedHardwareReady", "False"): 10 * MINUTE,
    ("StorageReady", "False"): 30 * MINUTE,
    ("NetworkingReady", "False"): 30 * MINUTE,
    ("KernelReady", "False"): 30 * MINUTE,
    ("ContainerRuntimeReady", "False"): 30 * MINUTE,
}
"""The AWS provider's repair policies: how long a Node may have a condition with that status."""
CONDITIONS = tuple(dict.fromkeys(condition for condition, _ in TOLERATIONS_MS))
UNHEALTHY_SHARE = "20%"


def faults_of(node: Node) -> tuple[Fault, ...]:
    """A Node that is not Ready, with no time given for that, has never been Ready."""
    if node.ready or any(fault.condition == READY for fault in node.faults):
        return node.faults
    return Fault(READY, "False", node.created_ms), *node.faults


def repair_due_ms(fault: Fault) -> int:
    return fault.since_ms + TOLERATIONS_MS[fault.condition, fault.status]


def first_fault(node: Node | None) -> Fault | None:
    """The fault for which the Node would be repaired soonest, or None if it is healthy."""
    return min(faults_of(node), key=repair_due_ms, default=None) if node else None


def most_unhealthy(nodes: int) -> int:
    """Karpenter repairs none of a NodePool's Nodes while more than this many of them are unhealthy."""
    return share_of(UNHEALTHY_SHARE, nodes, round_up=True)
