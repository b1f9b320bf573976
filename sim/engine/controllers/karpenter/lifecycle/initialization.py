"""Marking a NodeClaim as initialized once its Node has started."""

from sim.engine.controller import Reconciler
from sim.model import taints
from sim.model.nodes import Node, missing_devices
from sim.state import events
from sim.state.records import StateNode


class Initialization(Reconciler):
    """Initializes a NodeClaim when its Node is Ready, has lost its startup taints, and has the requested devices."""

    def observe(self, state: StateNode, reported: Node) -> None:
        """Look at what the Node now has. There is no time limit, so a NodeClaim can stay uninitialized for ever."""
        claim = state.claim
        assert claim and state.node
        lacks = [f"has the taint {taint}" for taint in taints.passing(reported.taints, claim.startup_taints)]
        lacks += [f"does not advertise {name}" for name in missing_devices(claim, reported)]
        if reported.ready and not lacks:
            self.emit(events.NodeInitialized(state.id))
        elif not state.stalled or reported.taints != state.node.taints:
            reason = " and ".join(lacks) if reported.ready else "is not Ready"
            self.emit(events.StartupStalled(state.id, reported.taints, reason))
