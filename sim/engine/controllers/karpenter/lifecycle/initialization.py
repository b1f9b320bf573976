"""Marking a NodeClaim as initialized once its Node has started."""

from sim.engine.controller import Reconciler
from sim.model import taints
from sim.model.nodes import Node
from sim.state import events
from sim.state.records import StateNode


class Initialization(Reconciler):
    """Initializes a NodeClaim when its Node is Ready, and has lost its startup taints."""

    def observe(self, state: StateNode, reported: Node) -> None:
        """Look at what the Node now has. The NodeClaim stays uninitialized until a report passes."""
        assert state.claim
        if reported.ready and reported.taints == taints.lasting(reported.taints, state.claim.startup_taints):
            self.emit(events.NodeInitialized(state.id))
