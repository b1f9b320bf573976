"""Why a node is deleted."""

from typing import NamedTuple


class DeletionReason(NamedTuple):
    """One reason for deleting a node."""

    name: str
    """As the NodeDeleting event stores it."""
    is_disruption: bool = False
    """The summary counts it among Karpenter's disruptions."""
    command_reason: str = ""
    """The reason of the disruption commands that delete nodes for it, if any do."""


DRIFTED = DeletionReason("drifted", is_disruption=True, command_reason="Drifted")
EMPTY = DeletionReason("empty", is_disruption=True, command_reason="Empty")
UNDERUTILIZED = DeletionReason("underutilized", is_disruption=True, command_reason="Underutilized")
EXPIRED = DeletionReason("expired", is_disruption=True)
INTERRUPTED = DeletionReason("interrupted", is_disruption=True)
UNHEALTHY = DeletionReason("unhealthy", is_disruption=True)
"""Node repair deleted it, or it failed its EC2 status checks."""
UNREGISTERED = DeletionReason("unregistered")
"""It did not launch or register in time."""
DELETED = DeletionReason("deleted")
"""Someone deleted the node, or its NodePool."""
SCALED_DOWN = DeletionReason("scaled-down")
"""Its static NodePool had more nodes than its replicas."""

REASONS = (DRIFTED, EMPTY, UNDERUTILIZED, EXPIRED, INTERRUPTED, UNHEALTHY, UNREGISTERED, DELETED, SCALED_DOWN)
DISRUPTIONS = tuple(reason.name for reason in REASONS if reason.is_disruption)
BY_COMMAND_REASON = {reason.command_reason: reason.name for reason in REASONS if reason.command_reason}
