"""Deleting NodeClaims that reach their expireAfter."""

from sim.engine.controller import Controller, Reconciler
from sim.engine.controllers.node_steps import NODE_ENDS
from sim.engine.timers import Timer, TimerKind
from sim.model import deletion_reasons
from sim.state import events
from sim.state.records import StateNode

_EXPIRY = Timer("{} expires", TimerKind.IDLE, always_reported=True)


class Expiration(Reconciler):
    """Deletes a NodeClaim when it expires. It ignores disruption budgets, and waits for no replacement."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.engine.on_node(self._plan, events.NodeFound, events.InstanceLaunched)
        self.engine.on_node(self._forget, *NODE_ENDS)

    def _plan(self, node: StateNode) -> None:
        claim = node.claim
        if claim and claim.expire_after_ms is not None and not node.deleting:
            self.at(claim.created_ms + claim.expire_after_ms, _EXPIRY, node, self._expire)

    def _expire(self, node: StateNode) -> None:
        self.emit(events.NodeDeleting(node.id, deletion_reasons.EXPIRED.name))

    def _forget(self, node: StateNode) -> None:
        self.cancel(_EXPIRY, node)
