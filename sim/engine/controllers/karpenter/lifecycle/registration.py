"""Waiting for the Node of a launched NodeClaim."""

from sim.engine.controller import Controller, Reconciler
from sim.engine.controllers.node_steps import NODE_ENDS, is_starting
from sim.engine.timers import Timer, TimerKind
from sim.model import deletion_reasons
from sim.model.units import MINUTE
from sim.state import events
from sim.state.records import StateNode

REGISTRATION_TIMEOUT_MS = 15 * MINUTE

_TIMEOUT = Timer("the registration of {} times out", TimerKind.WAIT)


class Registration(Reconciler):
    """Deletes a launched NodeClaim whose Node does not register in time."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.engine.on_node(self._plan_timeout, events.NodeFound, events.InstanceLaunched)
        self.engine.on_node(self._forget, events.NodeRegistered, *NODE_ENDS)

    def _plan_timeout(self, node: StateNode) -> None:
        if node.claim and is_starting(node) and node.launched and node.node is None:
            self.at(node.claim.created_ms + REGISTRATION_TIMEOUT_MS, _TIMEOUT, node, self._time_out)

    def _time_out(self, node: StateNode) -> None:
        self.emit(events.NodeDeleting(node.id, deletion_reasons.UNREGISTERED.name))

    def _forget(self, node: StateNode) -> None:
        self.cancel(_TIMEOUT, node)
