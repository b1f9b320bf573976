"""Keeping each static NodePool at its count of replicas."""

from sim.engine.controller import Controller, next_tick
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import StaticPoolCount, excess_nodes, node_claim, static_claim
from sim.model import deletion_reasons
from sim.model.pools import NodeClass, NodePool
from sim.model.units import MINUTE
from sim.state import events
from sim.state.records import StateNode

RECHECK_MS = MINUTE

_SCALE = Timer("NodePool {} is scaled to its replicas", TimerKind.WORK)
_RECHECK = Timer("the replicas of NodePool {} are counted again", TimerKind.RETRY)


class StaticPools(Controller):
    """Karpenter's static provisioning and deprovisioning controllers, which create and delete NodeClaims by count.

    While no offering is available, Karpenter creates NodeClaims that fail at once, over and over. Those change
    nothing, so this controller waits for an offering instead.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._scaled_ms: dict[str, int] = {}
        if any(settings.static_capacity for settings in engine.scenario.karpenter_settings):
            engine.on(self._notice_object, events.ObjectApplied)
            engine.on(lambda _: self._scale_all(), events.OfferingsRestored, events.KarpenterUpgraded)
            engine.on(self._notice_command, events.DisruptionEnded)
            engine.on_node(self._notice_failure, events.LaunchFailed)
            engine.on_node(self._notice_node, events.NodeFound, events.NodeDeleting, events.NodeRemoved)

    def _notice_object(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, NodePool | NodeClass):
            self._scale_all()

    def _scale_all(self) -> None:
        for name in filter(self._is_static, self.cluster.pools):
            self.soon(_SCALE, name, self._scale)

    def _notice_node(self, node: StateNode) -> None:
        if self._is_static(node.pool):
            self.soon(_SCALE, node.pool, self._scale)

    def _notice_failure(self, node: StateNode) -> None:
        """A launch that failed for lack of capacity is tried again at once, without the offerings that it marked."""
        if self._is_static(node.pool):
            delay_ms = 0 if self.cluster.outages and any(self.timing.launch) else RECHECK_MS
            self.by(self.engine.now + delay_ms, _RECHECK, node.pool, self._scale)

    def _notice_command(self, event: events.DisruptionEnded) -> None:
        """A failed command may leave its replacement behind, which only the periodic check notices."""
        node = self.cluster.nodes.by_id.get(event.nodes[0])
        if event.failure and node and self._is_static(node.pool):
            at_ms = next_tick(self._scaled_ms.get(node.pool, 0), RECHECK_MS, self.engine.now)
            self.by(at_ms, _RECHECK, node.pool, self._scale)

    def _is_static(self, name: str) -> bool:
        pool = self.cluster.pools.get(name)
        return pool is not None and pool.static and self.engine.settings.static_capacity

    def _scale(self, name: str) -> None:
        if not self._is_static(name):
            return
        karpenter, pool = self.engine.karpenter, self.cluster.pools[name]
        self._scaled_ms[name], count = self.engine.now, StaticPoolCount.of(self.cluster, pool)
        if count.to_create and (planned := static_claim(karpenter, pool)).types:
            for _ in range(count.to_create):
                self.emit(events.NodeClaimCreated(node_claim(karpenter, planned), ()))
        else:
            for node in excess_nodes(karpenter, count):
                self.emit(events.NodeDeleting(node.id, deletion_reasons.SCALED_DOWN.name))
