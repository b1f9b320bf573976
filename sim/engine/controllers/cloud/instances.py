"""What the cloud does of its own accord: outages, and taking instances back."""

import math

from sim.cloud.available_offerings import ANY
from sim.engine.controller import Controller, next_tick
from sim.engine.controllers.node_steps import remove_node
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.model.labels import CAPACITY_TYPES, RESERVED, SPOT
from sim.model.nodes import instance_id
from sim.model.timeline import Outage
from sim.model.units import DAY, SECOND
from sim.state import events
from sim.state.cluster import OfferingKey
from sim.state.records import StateNode

_SWEEP_MS = 10 * SECOND
_MONTH_MS = 30 * DAY

_OUTAGE_END = Timer("an outage ends", TimerKind.WAIT)
_OUTAGE_KILL = Timer("an outage stops its instances", TimerKind.WORK)
_OFFERING_RETURN = Timer("an offering becomes available again", TimerKind.WAIT)
_RANDOM_INTERRUPTION = Timer("{} gets a spot interruption", TimerKind.IDLE)
_RECLAIM = Timer("{} is reclaimed", TimerKind.WORK)


class Cloud(Controller):
    """Plays the cloud: it ends outages, interrupts spot instances, and reclaims them."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._shares = {rate.instance_type: rate.interruptions_per_month for rate in engine.scenario.cloud.spot_rates}
        engine.on(self._begin_outage, events.OutageStarted)
        engine.on(self._plan_restoring, events.OfferingsMarked)
        engine.on(self._give_notice, events.InterruptionSent)
        engine.on_node(self._plan_interruption, events.InstanceLaunched, events.NodeFound)
        engine.on_node(self._forget, events.InstanceGone)

    def _begin_outage(self, event: events.OutageStarted) -> None:
        outage = event.outage
        if outage.for_ms is not None:
            self.at(self.engine.now + outage.for_ms, _OUTAGE_END, outage, self._end_outage)
        if outage.kill:
            self.soon(_OUTAGE_KILL, outage, self._kill)

    def _end_outage(self, outage: Outage) -> None:
        self.emit(events.OutageEnded(outage))

    def _kill(self, outage: Outage) -> None:
        for node in list(self.cluster.nodes):
            if node.running_since_ms is not None and outage.covers(*node.offering):
                self.emit(events.InstanceGone(node.id, "outage"))

    def _plan_restoring(self, event: events.OfferingsMarked) -> None:
        """An offering that is out for good will only fail again, so nothing waits for it."""
        lasting = [outage for outage in self.cluster.outages if outage.for_ms is None]
        capacity_of = {kind: kind for kind in CAPACITY_TYPES}  # a reservation is marked by its ID
        tried = [(name, zone, capacity_of.get(kind, RESERVED)) for name, zone, kind in event.offerings if name != ANY]
        out_for_good = all(any(outage.covers(*key) for outage in lasting) for key in tried)
        kind = TimerKind.IDLE if out_for_good else TimerKind.WAIT
        self.at(next_tick(0, _SWEEP_MS, event.until_ms), _OFFERING_RETURN, event.offerings, self._restore, kind)

    def _restore(self, offerings: tuple[OfferingKey, ...]) -> None:
        now, until = self.engine.now, self.cluster.unavailable
        if due := tuple(key for key in offerings if until.get(key, now + 1) <= now):
            self.emit(events.OfferingsRestored(due))

    def _plan_interruption(self, node: StateNode) -> None:
        """Each spot instance is as likely to go at any moment, at the rate that takes the given share in 30 days."""
        share = self._shares.get(node.instance_type, self.engine.scenario.cloud.interruptions_per_month)
        if share and node.claim and node.launched and node.capacity_type == SPOT:
            rate = -math.log1p(-share) if share < 1 else share
            life_ms = -math.log1p(-self.engine.random.fraction("interruption", node.id)) / rate * _MONTH_MS
            self.at(self.engine.now + int(life_ms), _RANDOM_INTERRUPTION, node, self._interrupt)

    def _interrupt(self, node: StateNode) -> None:
        if self.engine.inputs_go_on() and node.claim:
            self.emit(events.InterruptionSent(node.id, "spot", instance_id(node.claim.provider_id)))

    def _give_notice(self, event: events.InterruptionSent) -> None:
        """The deadline is the cloud's. It does not move for a slow queue, a PDB or a grace period."""
        node = self.cluster.nodes[event.node]
        if (notice_ms := self.engine.provider.cloud.notice_ms(event.kind)) is not None:
            self.by(self.engine.now + notice_ms, _RECLAIM, node, self._reclaim)
        elif event.kind in ("stopped", "terminated"):
            delay_ms = self.engine.random.between(self.timing.terminate, "terminate", node.id)
            self.by(self.engine.now + delay_ms, _RECLAIM, node, self._reclaim)

    def _reclaim(self, node: StateNode) -> None:
        gone = self.emit(events.InstanceGone(node.id, "reclaimed"))
        remove_node(self.engine, node, gone)

    def _forget(self, node: StateNode) -> None:
        self.cancel(_RANDOM_INTERRUPTION, node)
        self.cancel(_RECLAIM, node)
