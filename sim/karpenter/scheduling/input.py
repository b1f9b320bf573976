"""The question that the scheduler is asked."""

from collections.abc import Iterable

from msgspec import Struct, field

from sim.karpenter.compute import ComputeClock
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class SchedulingInput(Struct):
    """The pods to place. Provisioning gives only those, and disruption also names the nodes that it would remove."""

    pods: list[LivePod]
    candidates: Iterable[StateNode] = ()
    """Nodes to treat as gone."""
    within_consolidate_after: NodeSet = 0
    """Nodes that refuse the candidates' running pods, because their `consolidateAfter` has not run out."""
    strict_reservations: bool = False
    """If other NodeClaims hold the reservations that a pod could use, leave it pending instead of falling back."""
    max_claims: int | None = None
    """If set, the caller rejects a result with more NodeClaims, or with a candidate's pod on an uninitialized node.

    The scheduler may then stop as soon as either is certain.
    """
    clock: ComputeClock = field(default_factory=ComputeClock)
    """Is told of each attempt. The scheduler stops when it expires."""


def is_candidates_pod(pod: LivePod) -> bool:
    """Every other pod that the scheduler is given is pending, or on a node that is already marked for deletion."""
    return pod.node is not None and not pod.node.marked_for_deletion
