"""Karpenter's interruption controller, and the queue that it polls."""

from collections import deque
from typing import NamedTuple

from sim.engine.controller import Controller, next_tick
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import MESSAGES_PER_POLL, find_nodes
from sim.model import deletion_reasons
from sim.model.units import MINUTE
from sim.state import events
from sim.state.records import StateNode

POLL_MS = 50
"""An assumption: one receive and the deletes that follow it."""
RETENTION_MS = 5 * MINUTE

_STATUS_CHECK = Timer("Karpenter checks the status of instances", TimerKind.WORK)
_LOST_MESSAGE = Timer("an interruption message is lost", TimerKind.WORK)
_POLL = Timer("Karpenter polls the interruption queue", TimerKind.WORK)


class QueuedMessage(NamedTuple):
    """An interruption message, with the time and the number of the event that sent it."""

    sent: events.InterruptionSent
    at_ms: int
    seq: int


class Interruption(Controller):
    """Deletes the NodeClaims of instances that the cloud is about to take away, if Karpenter hears of it."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._messages: deque[QueuedMessage] = deque()
        self._free_at_ms = 0
        engine.on(self._receive, events.InterruptionSent)

    def _receive(self, event: events.InterruptionSent) -> None:
        message = QueuedMessage(event, self.engine.now, self.cluster.seq)
        settings = self.engine.settings
        if settings.interruption_queue:
            self._messages.append(message)
            self._plan_poll()
        elif event.kind == "scheduled-change" and self.cluster.behavior.checks_instance_status:
            due_ms = next_tick(0, MINUTE, self.engine.now)
            self.at(due_ms, _STATUS_CHECK, message, self._check_status)
        else:
            self.soon(_LOST_MESSAGE, message, self._lose)

    def _lose(self, message: QueuedMessage) -> None:
        self._drop(message, "Karpenter has no interruption queue")

    def _check_status(self, message: QueuedMessage) -> None:
        node = self.cluster.nodes.by_instance.get(message.sent.instance)
        if node and node.claim:
            self._handle(message, node)

    def _plan_poll(self) -> None:
        if self._messages:
            self.by(max(self.engine.now, self._free_at_ms), _POLL, None, self._poll)

    def _poll(self, _: None) -> None:
        while self._messages and self.engine.now - self._messages[0].at_ms > RETENTION_MS:
            self._drop(self._messages.popleft(), "it outlived the queue's retention")
        batch = [self._messages.popleft() for _ in range(min(MESSAGES_PER_POLL, len(self._messages)))]
        karpenter, clock = self.engine.karpenter, self.engine.karpenter.new_clock()
        nodes = find_nodes(karpenter, [message.sent.instance for message in batch], clock) if batch else []
        for message, node in zip(batch, nodes, strict=True):
            if node is None:
                self._drop(message, "no NodeClaim has this instance")
            else:
                self._handle(message, node)
        self._free_at_ms = self.engine.now + POLL_MS + clock.ms
        self._plan_poll()

    def _drop(self, message: QueuedMessage, reason: str) -> None:
        self.emit(events.InterruptionDropped(message.sent.node, message.sent.kind, reason), message.seq)

    def _handle(self, message: QueuedMessage, node: StateNode) -> None:
        """Deletion asks no budget. The provisioner finds a replacement while the drain runs."""
        kind, now = message.sent.kind, self.engine.now
        handled = self.emit(events.InterruptionHandled(node.id, kind, now - message.at_ms), message.seq)
        if unavailable_ms := self.engine.provider.cloud.unavailable_ms(kind):
            self.emit(events.OfferingsMarked((node.offering,), now + unavailable_ms), handled)
        if kind not in ("rebalance", "no-op") and not node.deleting:
            self.emit(events.NodeDeleting(node.id, deletion_reasons.INTERRUPTED.name), handled)
