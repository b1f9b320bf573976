"""Steps in a node's life that several controllers take or wait for."""

from sim.engine.core import Engine
from sim.state import events
from sim.state.records import StateNode

NODE_ENDS = (events.NodeDeleting, events.InstanceGone, events.LaunchFailed, events.NodeRemoved)
"""After any of these, a node neither goes on starting nor expires."""


def is_starting(node: StateNode) -> bool:
    """Whether it has a NodeClaim that is neither initialized nor being deleted."""
    return node.claim is not None and not node.deleting and not node.initialized


def remove_node(engine: Engine, node: StateNode, cause: int | None = None) -> None:
    """Its instance is gone, and so are any pods that it still had."""
    for pod in list(node.pods.values()):
        lost = pod.active and not pod.shape.is_node_bound
        engine.emit(events.PodLost(pod.key) if lost else events.PodRemoved(pod.key), cause)
    engine.emit(events.NodeRemoved(node.id), cause)
