"""Deleting nodes that are unhealthy, by their conditions or by their EC2 status checks."""

from sim.engine.controller import Controller, next_tick
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import fault_to_repair, pool_health
from sim.model import deletion_reasons
from sim.model.node_health import repair_due_ms
from sim.model.units import MINUTE
from sim.state import events
from sim.state.records import StateNode

_IMPAIRED_FOR_MS = 2 * MINUTE
_RETRY_MS = 5 * MINUTE

_REPAIR = Timer("{} is due for repair", TimerKind.WAIT)
_STATUS_CHECK = Timer("Karpenter acts on the failed status checks of {}", TimerKind.WAIT)

_HEALTH_EVENTS = (
    events.NodeFound,
    events.NodeRegistered,
    events.NodeReady,
    events.NodeUnreachable,
    events.NodeConditionChanged,
    events.NodeRemoved,
)


class Repair(Controller):
    """Karpenter's node health and instance status controllers. Neither asks a budget, or launches a replacement."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._blocked: dict[StateNode, int] = {}
        """When each node that is held back was first tried."""
        if any(settings.node_repair for settings in engine.scenario.karpenter_settings):
            engine.on_node(self._plan_repair, *_HEALTH_EVENTS)
        engine.on(self._notice_upgrade, events.KarpenterUpgraded)
        engine.on_node(self._plan_status_check, events.StatusCheckChanged)
        engine.on_node(lambda node: self.cancel(_STATUS_CHECK, node), events.InstanceGone)

    def _notice_upgrade(self, _: events.KarpenterUpgraded) -> None:
        for node in self.cluster.nodes:
            self._plan_repair(node)
            self._plan_status_check(node)

    def _plan_repair(self, node: StateNode) -> None:
        """Retries are slept through until the health of some node changes, as they would only be blocked again."""
        self._blocked.pop(node, None)
        is_watched = self.engine.settings.node_repair and node.claim and self.cluster.nodes.holds(node)
        fault = fault_to_repair(self.cluster, node.node) if is_watched else None
        if fault:
            self.at(repair_due_ms(fault), _REPAIR, node, self._repair)
        else:
            self.cancel(_REPAIR, node)
        for other, since_ms in self._blocked.items():
            self.by(next_tick(since_ms, _RETRY_MS, self.engine.now), _REPAIR, other, self._repair)

    def _repair(self, node: StateNode) -> None:
        health = pool_health(self.cluster, node.pool)
        if health.allows_repair:
            self._blocked.pop(node, None)
            self._delete(node, forced=True)
        elif node not in self._blocked:
            self._blocked[node] = self.engine.now
            self.emit(events.RepairBlocked(node.id, *health), node.last_event)

    def _plan_status_check(self, node: StateNode) -> None:
        if node.impaired_since_ms is None or node.claim is None or not self.cluster.behavior.checks_instance_status:
            self.cancel(_STATUS_CHECK, node)
        else:
            at_ms = next_tick(0, MINUTE, node.impaired_since_ms + _IMPAIRED_FOR_MS)
            self.at(at_ms, _STATUS_CHECK, node, self._act_on_status)

    def _act_on_status(self, node: StateNode) -> None:
        """Unlike repair, this leaves in place a deadline that a drain already has."""
        has_deadline = node.deadline_ms is not None
        self._delete(node, forced=self.cluster.behavior.status_failure_is_forceful and not has_deadline)

    def _delete(self, node: StateNode, *, forced: bool) -> None:
        if forced and node.forced_ms is None:
            self.emit(events.DrainForced(node.id))
        if not node.deleting:
            self.emit(events.NodeDeleting(node.id, deletion_reasons.UNHEALTHY.name))
