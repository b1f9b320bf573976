"""A controller: one simpy process that sleeps until the next of its timers."""

import heapq
import itertools
from collections.abc import Generator, Iterator
from typing import Any

import simpy
from simpy.events import EventPriority

from sim.engine.core import Engine
from sim.engine.timers import Action, ScheduledTimer, Timer, TimerKind
from sim.model.units import FOREVER


class _Alarm(simpy.Event):
    """A Timeout with a priority."""

    def __init__(self, env: simpy.Environment, at_ms: int, priority: int) -> None:
        super().__init__(env)
        self._ok = True
        self._value = None
        env.schedule(self, EventPriority(priority), at_ms - env.now)


class Controller:
    """A process that reacts to events by setting timers. In one instant, controllers act in start order."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.cluster = engine.cluster
        self.emit = engine.emit
        self.timing = engine.scenario.timing
        self._timers: dict[tuple[Timer, Any], ScheduledTimer] = {}
        self._queue: list[ScheduledTimer] = []
        self._order = itertools.count()
        self._priority = 0
        self._alarm = simpy.Event(engine.env)
        self._alarm_ms = -1
        """Negative while it is running, or not yet started."""

    def start(self, priority: int) -> None:
        self._priority = priority
        self.engine.env.process(self._run())

    def at(self, at_ms: int, timer: Timer, subject: Any, action: Action, kind: TimerKind | None = None) -> None:
        """Call `action(subject)` at that time, replacing the same timer for the same subject.

        `kind` overrides the timer's usual kind.
        """
        self.cancel(timer, subject)
        engine, kind = self.engine, timer.kind if kind is None else kind
        if kind == TimerKind.WAIT and at_ms > engine.end_ms:
            kind = TimerKind.TOO_LATE
        scheduled = ScheduledTimer(
            max(at_ms, engine.now), next(self._order), timer, subject, kind, action, engine.cause
        )
        self._timers[timer, subject] = scheduled
        engine.timers_by_kind[kind] += 1
        heapq.heappush(self._queue, scheduled)
        if scheduled.at_ms < self._alarm_ms:
            sleeping, self._alarm.callbacks = self._alarm.callbacks, []
            self._set_alarm(scheduled.at_ms).callbacks = sleeping

    def by(self, at_ms: int, timer: Timer, subject: Any, action: Action, kind: TimerKind | None = None) -> None:
        """Like `at`, but it does nothing if the timer is already set for that time or earlier."""
        earlier = self._timers.get((timer, subject))
        if earlier is None or earlier.at_ms > at_ms:
            self.at(at_ms, timer, subject, action, kind)

    def soon(self, timer: Timer, subject: Any, action: Action) -> None:
        """Call `action(subject)` later in this instant, and only once however often this is called."""
        self.by(self.engine.now, timer, subject, action)

    def cancel(self, timer: Timer, subject: Any = None) -> None:
        if scheduled := self._timers.pop((timer, subject), None):
            self.engine.timers_by_kind[scheduled.kind] -= 1

    def timers(self) -> Iterator[ScheduledTimer]:
        return iter(self._timers.values())

    def _set_alarm(self, at_ms: int) -> simpy.Event:
        env = self.engine.env
        self._alarm = simpy.Event(env) if at_ms == FOREVER else _Alarm(env, at_ms, self._priority)
        self._alarm_ms = at_ms
        return self._alarm

    def _next(self) -> ScheduledTimer | None:
        queue = self._queue
        while queue and self._timers.get((queue[0].timer, queue[0].subject)) is not queue[0]:
            heapq.heappop(queue)
        return queue[0] if queue else None

    def _run(self) -> Generator[simpy.Event, None, None]:
        engine = self.engine
        while True:
            first = self._next()
            yield self._set_alarm(first.at_ms if first else FOREVER)
            self._alarm_ms = -1
            engine.now = self.cluster.now_ms = int(engine.env.now)
            while (due := self._next()) and due.at_ms <= engine.now:
                self.cancel(due.timer, due.subject)
                engine.cause = due.cause
                due.action(due.subject)


class Reconciler:
    """A part of a controller. The parts share its timers, so ties between them go to the timer that was set first."""

    def __init__(self, controller: Controller) -> None:
        self.engine = controller.engine
        self.cluster = controller.cluster
        self.emit = controller.emit
        self.timing = controller.timing
        self.at = controller.at
        self.by = controller.by
        self.soon = controller.soon
        self.cancel = controller.cancel


def next_tick(anchor_ms: int, period_ms: int, earliest_ms: int) -> int:
    """The first time, not before `earliest_ms`, at which a loop that last ran at `anchor_ms` would run again."""
    return anchor_ms + max(1, -((anchor_ms - earliest_ms) // period_ms)) * period_ms
