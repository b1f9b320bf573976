"""Noticing that the cluster keeps coming back to the same state."""

from collections import Counter
from typing import NamedTuple

from sim.engine.core import Engine
from sim.model import deletion_reasons
from sim.model.autoscalers import ON_SCHEDULE
from sim.model.units import DAY, DOLLAR, HOUR
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import StateNode

RETURNS = 3


class Visit(NamedTuple):
    """One moment at which the cluster was in a given state, and what had been spent by then."""

    at_ms: int
    seq: int
    spent: int


class Loop(NamedTuple):
    """A cycle of launches and deletions, or of scaling up and down, that the cluster keeps repeating."""

    period_ms: int
    first_event: int
    """The events of one whole turn."""
    last_event: int
    dollars_a_day: float
    workload: str = ""
    """The workload whose autoscaler goes round, if that is what repeats."""


class OscillationDetector:
    """Finds a loop of launches and deletions, by noticing that the cluster returns to an earlier state.

    It compares states, without names, ages or zones, when a node is removed after another was launched.
    An autoscaler that keeps scaling down to the same count under a constant load is a loop too.
    Expiry, interruptions, CronJobs and cron triggers repeat by design, so they count as inputs here.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.cluster = engine.cluster
        self._loop: Loop | None = None
        self._visits: dict[object, list[Visit]] = {}
        self._autoscaled_to: dict[str, int] = {}
        self._since_ms = 0
        self._launched = 0
        self._hashes: dict[StateNode, int] = {}
        self._total = 0
        self._changes = engine.cluster.nodes.watch()
        engine.on_node(self._visit, events.NodeRemoved)
        engine.on(self._notice_scaling, events.WorkloadScaled)
        engine.on(self._notice_input, events.NodeDeleting, events.InterruptionSent, events.ObjectApplied)

    @property
    def loop(self) -> Loop | None:
        return self._loop if self._since_ms >= self.engine.last_input_ms else None

    def _notice_input(self, event: events.Event) -> None:
        expired = isinstance(event, events.NodeDeleting) and event.reason == deletion_reasons.EXPIRED.name
        scheduled = isinstance(event, events.ObjectApplied) and isinstance(event.object, Workload)
        if expired or scheduled or isinstance(event, events.InterruptionSent):
            self._restart()

    def _notice_scaling(self, event: events.WorkloadScaled) -> None:
        if not event.by:
            return
        before = self._autoscaled_to.get(event.workload, 0)
        self._autoscaled_to[event.workload] = event.replicas
        if event.reason == ON_SCHEDULE or self._since_ms < self.engine.last_input_ms:
            self._restart()
        if event.replicas < before and not self._loop:
            self._record((event.workload, event.replicas), event.workload)

    def _restart(self) -> None:
        self._loop, self._visits, self._since_ms = None, {}, self.engine.now

    def _visit(self, _: StateNode) -> None:
        cluster = self.cluster
        if self._since_ms < self.engine.last_input_ms:
            self._restart()
        if cluster.ledger.launched == self._launched or self._loop:
            return
        self._launched = cluster.ledger.launched
        self._record(self._state())

    def _record(self, state: object, workload: str = "") -> None:
        cluster, visits = self.cluster, self._visits.setdefault(state, [])
        visits.append(Visit(self.engine.now, cluster.seq, sum(cluster.spent().values()) if visits else 0))
        if len(visits) > RETURNS:
            first, before, last = visits[1], visits[-2], visits[-1]
            length_ms = max(1, last.at_ms - first.at_ms)
            cost = (last.spent - first.spent) / length_ms * DAY / HOUR / DOLLAR
            self._loop = Loop(length_ms // (RETURNS - 1), before.seq + 1, last.seq, cost, workload)

    def _state(self) -> int:
        for node in self._changes:
            self._total -= self._hashes.pop(node, 0)
            if self.cluster.nodes.holds(node):
                self._hashes[node] = _hash_of(node)
                self._total += self._hashes[node]
        self._changes.clear()
        pending = Counter(pod.shape.id for pod in self.cluster.unbound.values() if not pod.shape.is_daemon)
        return hash((self._total, frozenset(pending.items())))


def _hash_of(node: StateNode) -> int:
    instance_type, _, capacity_type = node.offering
    stage = (node.initialized, node.marked_for_deletion, node.drifted)
    return hash(f"{node.pool} {instance_type} {capacity_type} {stage} {node.shapes_hash}")
