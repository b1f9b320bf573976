"""What the cloud does of its own accord: outages, and taking instances back."""

import math

from sim.engine.controller import Controller, TimerKind, next_tick
from sim.engine.controllers.pod_steps import remove_node
from sim.engine.world import World
from sim.model.labels import SPOT
from sim.model.nodes import instance_id
from sim.model.timeline import Outage
from sim.model.units import DAY, SECOND
from sim.state import events
from sim.state.cluster import OfferingKey
from sim.state.records import StateNode

_SWEEP_MS = 10 * SECOND
_MONTH_MS = 30 * DAY


class Cloud(Controller):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._shares = {rate.instance_type: rate.interruptions_per_month for rate in world.scenario.cloud.spot_rates}
        world.on(self._begin_outage, events.OutageStarted)
        world.on(self._plan_restoring, events.OfferingsMarked)
        world.on(self._give_notice, events.InterruptionSent)
        world.on_node(self._plan_interruption, events.InstanceLaunched, events.NodeFound)
        world.on_node(self._forget, events.InstanceGone)

    def _begin_outage(self, event: events.OutageStarted) -> None:
        outage = event.outage
        if outage.for_ms is not None:
            self.at(self.world.now + outage.for_ms, "the end of an outage", outage, TimerKind.WAIT, self._end_outage)
        if outage.kill:
            self.soon("an outage", outage, self._kill)

    def _end_outage(self, outage: Outage) -> None:
        self.emit(events.OutageEnded(outage))

    def _kill(self, outage: Outage) -> None:
        for node in list(self.cluster.nodes):
            if node.running_since_ms is not None and outage.covers(*node.offering):
                self.emit(events.InstanceGone(node.id, "outage"))

    def _plan_restoring(self, event: events.OfferingsMarked) -> None:
        """An offering that is out for good will only fail again, so nothing waits for it."""
        lasting = [outage for outage in self.cluster.outages if outage.for_ms is None]
        doomed = all(any(outage.covers(*key) for outage in lasting) for key in event.offerings)
        kind = TimerKind.IDLE if doomed else TimerKind.WAIT
        self.at(next_tick(0, _SWEEP_MS, event.until_ms), "an offering's return", event.offerings, kind, self._restore)

    def _restore(self, offerings: tuple[OfferingKey, ...]) -> None:
        now, until = self.world.now, self.cluster.unavailable
        if due := tuple(key for key in offerings if until.get(key, now + 1) <= now):
            self.emit(events.OfferingsRestored(due))

    def _plan_interruption(self, node: StateNode) -> None:
        """Each spot instance is as likely to go at any moment, at the rate that takes the given share in 30 days."""
        share = self._shares.get(node.offering[0], self.world.scenario.cloud.interruptions_per_month)
        if share and node.claim and node.launched and node.offering[2] == SPOT:
            rate = -math.log1p(-share) if share < 1 else share
            life_ms = -math.log1p(-self.world.random.fraction("interruption", node.id)) / rate * _MONTH_MS
            self.at(self.world.now + int(life_ms), "a random interruption", node, TimerKind.IDLE, self._interrupt)

    def _interrupt(self, node: StateNode) -> None:
        if self.world.inputs_go_on() and node.claim:
            self.emit(events.InterruptionSent(node.id, "spot", instance_id(node.claim.provider_id)))

    def _give_notice(self, event: events.InterruptionSent) -> None:
        """The deadline is the cloud's. It does not move for a slow queue, a PDB or a grace period."""
        node = self.cluster.nodes[event.node]
        if (notice_ms := self.world.provider.cloud.notice_ms(event.kind)) is not None:
            self.by(self.world.now + notice_ms, "the reclaiming", node, TimerKind.WORK, self._reclaim)
        elif event.kind in ("stopped", "terminated"):
            delay_ms = self.world.random.between(self.timing.terminate, "terminate", node.id)
            self.by(self.world.now + delay_ms, "the reclaiming", node, TimerKind.WORK, self._reclaim)

    def _reclaim(self, node: StateNode) -> None:
        gone = self.emit(events.InstanceGone(node.id, "reclaimed"))
        remove_node(self.world, node, gone)

    def _forget(self, node: StateNode) -> None:
        self.cancel("a random interruption", node)
        self.cancel("the reclaiming", node)
