"""A blocked pod or node, with its cause."""

from typing import Literal, NamedTuple

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.finding import Cause
from sim.state.records import LivePod, StateNode

Effect = Literal["pending", "daemon", "drain", "drift", "saving", "kept"]


class Blocker(NamedTuple):
    """One pod or node that is blocked, with the cause and the money at stake."""

    effect: Effect
    cause: Cause
    subject: str
    """The workload that is affected, or else the node's NodePool."""
    target: LivePod | StateNode
    price: float
    """A node's price, the price of the CPUs that a pod waits for, or a node's share of a saving."""
    drift: str = ""
    """For a drifted node, a sentence on what made it drift."""


class BlockerCause(NamedTuple):
    """Why a node is blocked, and the pod that blocks it, if there is one."""

    cause: Cause
    pod: LivePod | None = None

    def on(self, node: StateNode, effect: Effect, price: float) -> Blocker:
        return Blocker(effect, self.cause, owner_of(self.pod) if self.pod else f"nodepool/{node.pool}", node, price)
