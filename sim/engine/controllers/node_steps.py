"""What the lifecycle and start-up controllers both need to know about a node."""

from sim.state import events
from sim.state.records import StateNode

NODE_ENDS = (events.NodeDeleting, events.InstanceGone, events.LaunchFailed, events.NodeRemoved)
"""After any of these, a node neither goes on starting nor expires."""


def is_starting(node: StateNode) -> bool:
    """Whether it has a NodeClaim that is neither initialized nor being deleted."""
    return node.claim is not None and not node.deleting and not node.initialized
