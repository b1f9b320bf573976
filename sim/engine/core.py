"""What the controllers share: the clock, the cluster, and the one way to change it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import simpy

from sim.cloud.aws import MachineTable
from sim.cloud.provider import Provider
from sim.cloud.real_nodes import RealNodes
from sim.engine.timers import TimerKind
from sim.karpenter import new_context
from sim.model.accelerators import is_on
from sim.model.scenario import KarpenterSettings, Scenario
from sim.model.seeded_random import SeededRandom
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.events import Event
from sim.state.log import Digest, Record, Sink
from sim.state.records import LivePod, StateNode

E = TypeVar("E", bound=Event)
Observer = Callable[[Cluster, Event, Record], None]

_RETRY_EVENTS = frozenset(
    {
        events.NodeClaimCreated,
        events.LaunchFailed,
        events.OfferingsMarked,
        events.OfferingsRestored,
        events.ProvisioningFailed,
        events.BufferPodsPlaced,
        events.NodesAwaited,
        events.NodesNominated,
        events.ControllerTimedOut,
        events.DriftBlocked,
        events.DisruptionProposed,
        events.DisruptionRejected,
        events.DisruptionStarted,
        events.DisruptionEnded,
    }
)
"""Events that do not count as a change, because a failing retry can repeat them for ever."""


class Engine:
    """The state of one run. It applies each event and then calls its listeners, which may set timers but not emit."""

    def __init__(
        self, scenario: Scenario, sink: Sink, machines: MachineTable | None = None, observer: Observer | None = None
    ) -> None:
        self.scenario = scenario
        self.env = simpy.Environment()
        self.cluster = Cluster.of(scenario)
        self.provider = Provider(self.cluster, scenario, machines)
        self.real_nodes = RealNodes(self.provider)
        self.karpenter = new_context(self.provider)
        self.random = SeededRandom(scenario.seed)
        self.digest = Digest()
        self.now = 0
        self.cause: int | None = None
        """The event that is being reacted to."""
        self.last_input_ms = 0
        self.last_change_ms = 0
        self.end_ms = (
            scenario.last_input_ms + scenario.settle_ms if scenario.duration_ms is None else scenario.duration_ms
        )
        """The latest that the run can end."""
        self.timers_by_kind = dict.fromkeys(TimerKind, 0)
        self.assumptions: dict[str, None] = {}
        self.warnings: dict[str, str] = {}
        self.runs_idle_passes = not is_on(scenario, "idle_passes") or scenario.karpenter.compute_time == "calibrated"
        """A pass that takes time shifts the next, so then none can be skipped."""
        self._timing_out: set[str] = set()
        self._at_next_event: list[Callable[[], None]] = []
        self._sink = sink
        self._observer = observer
        self._listeners: defaultdict[type[Event], list[tuple[Callable[[Any], None], bool]]] = defaultdict(list)
        """By kind of event: each listener, and whether it wants the pod or the node in place of the event."""

    @property
    def settings(self) -> KarpenterSettings:
        """Karpenter's settings now. They are the scenario's until the timeline upgrades it."""
        return self.cluster.upgraded_to or self.scenario.karpenter

    def on(self, listener: Callable[[E], None], *kinds: type[E]) -> None:
        for kind in kinds:
            self._listeners[kind].append((listener, False))

    def on_pod(self, listener: Callable[[LivePod], None], *kinds: type[Event]) -> None:
        """The listener gets the pod, even if the event has removed it."""
        for kind in kinds:
            self._listeners[kind].append((listener, True))

    def on_node(self, listener: Callable[[StateNode], None], *kinds: type[Event]) -> None:
        """The listener gets the node, even if the event has removed it."""
        for kind in kinds:
            self._listeners[kind].append((listener, True))

    def at_next_event(self, wake: Callable[[], None]) -> None:
        """Calls `wake` once, after the next event that is more than a change of load."""
        if wake not in self._at_next_event:
            self._at_next_event.append(wake)

    def emit(self, event: Event, cause: int | None = None) -> int:
        """Apply and log an event. Its cause defaults to the event that set the running timer."""
        cluster, outer, kind = self.cluster, self.cause, type(event)
        subject = event.subject_in(cluster)
        cluster.apply(event, self.now)
        record = Record.of(seq := cluster.seq, self.now, event, cause or outer)
        self.digest.add(record)
        self._sink(record)
        if self._observer:
            self._observer(cluster, event, record)
        if kind not in _RETRY_EVENTS:
            self.last_change_ms = self.now
        self.cause, subject = seq, subject or event.subject_in(cluster)
        for listener, wants_subject in self._listeners[kind]:
            listener(subject if wants_subject else event)
        while self._at_next_event and kind is not events.LoadChanged:
            self._at_next_event.pop()()
        self.cause = outer
        return seq

    def inputs_go_on(self) -> bool:
        """With no duration, CronJobs and random interruptions stop with the last input."""
        return self.scenario.duration_ms is not None or self.now <= self.scenario.last_input_ms

    def note_timeout(self, controller: str, untried: int) -> None:
        """Called after each pass. Of several passes in a row that time out, only the first is logged."""
        if untried and controller not in self._timing_out:
            self.emit(events.ControllerTimedOut(controller, untried))
            self._timing_out.add(controller)
        elif not untried:
            self._timing_out.discard(controller)

    def assume(self, assumption: str) -> None:
        self.assumptions[assumption] = None

    def warn(self, what: str, when: str) -> None:
        self.warnings.setdefault(what, when)
