"""Keeping each NodeClaim's Drifted condition up to date."""

from sim.engine.controller import Controller, Reconciler
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import drift_reason
from sim.model.pools import NodeClass, NodePool
from sim.state import events
from sim.state.records import StateNode

_CHECK = Timer("{} is checked for drift", TimerKind.WORK)
_TYPE_CHECK = Timer("the instance type of {} is found to be withdrawn", TimerKind.WAIT)


class DriftDetection(Reconciler):
    """Sets or clears the Drifted condition. The disruption controller then replaces the drifted nodes."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.engine.on_node(self._plan_check, events.NodeFound, events.InstanceLaunched, events.InstanceOutdated)
        self.engine.on(self._notice_object, events.ObjectApplied)
        self.engine.on(lambda _: self._check_all(), events.KarpenterUpgraded)

    def _notice_object(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, NodePool | NodeClass):
            self._check_all()

    def _check_all(self) -> None:
        for node in self.cluster.nodes:
            self._plan_check(node)

    def _plan_check(self, node: StateNode) -> None:
        if node.claim:
            self.soon(_CHECK, node, self._check)

    def _check(self, node: StateNode) -> None:
        if self.cluster.nodes.holds(node) and node.launched and not node.deleting:
            reason = drift_reason(self.engine.provider, node)
            if bool(reason) != node.drifted:
                self.emit(events.NodeDrifted(node.id, reason))
            if not reason and self.cluster.behavior.drifts_unlisted_types:
                self._plan_type_check(node)

    def _plan_type_check(self, node: StateNode) -> None:
        claim, pool = node.claim, self.cluster.pools.get(node.pool)
        if claim and pool and not self.engine.provider.cloud.still_sells(claim, pool):
            self.at(claim.type_checked_from_ms, _TYPE_CHECK, node, self._check)
