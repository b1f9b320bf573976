"""A controller: one simpy process that sleeps until the next of its timers."""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Generator
from typing import Any

import simpy
from simpy.events import EventPriority

from sim.engine.core import Engine
from sim.engine.timers import Action, ScheduledTimer, Timer, TimerKind
from sim.model.units import FOREVER


class _Alarm(simpy.Event):
    """A Timeout with a priority."""

    def __init__(self, env: simpy.Environment, at_ms: int, priority: EventPriority) -> None:
        super().__init__(env)
        self._ok = True
        self._value = None
        env.schedule(self, priority, at_ms - env.now)


class Controller:
    """A process that reacts to events by setting timers. In one instant, controllers act in start order."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.cluster = engine.cluster
        self.emit = engine.emit
        self.timing = engine.scenario.timing
        self._timers: defaultdict[Timer, dict[Any, ScheduledTimer]] = defaultdict(dict)
        """By timer, and then by subject."""
        self._queue: list[ScheduledTimer] = []
        self._present: deque[ScheduledTimer] = deque()
        """Those that were set for the instant in which they were set. They follow any of the queue that are due."""
        self._order = itertools.count()
        self._priority = EventPriority(0)
        self._alarm = simpy.Event(engine.env)
        self._alarm_ms = -1
        """Negative while it is running, or not yet started."""
        self._idle_alarms: dict[float, simpy.Event] = {}
        """By time, the alarms that earlier ones have replaced. simpy cannot withdraw them, so they are used again."""

    def start(self, priority: int) -> None:
        self._priority = EventPriority(priority)
        self.engine.env.process(self._run())

    def at(self, at_ms: int, timer: Timer, subject: Any, action: Action, kind: TimerKind | None = None) -> None:
        """Call `action(subject)` at that time, replacing the same timer for the same subject.

        `kind` overrides the timer's usual kind.
        """
        engine, of_timer = self.engine, self._timers[timer]
        if subject in of_timer:
            self.cancel(timer, subject)
        if kind is None:
            kind = timer.kind
        if at_ms < engine.now:
            at_ms = engine.now
        if at_ms > engine.end_ms and kind == TimerKind.WAIT:
            kind = TimerKind.TOO_LATE
        scheduled = ScheduledTimer(at_ms, next(self._order), timer, subject, kind, action, engine.cause)
        of_timer[subject] = scheduled
        engine.timers_by_kind[kind] += 1
        if at_ms == engine.now:
            self._present.append(scheduled)
        else:
            heapq.heappush(self._queue, scheduled)
        if at_ms < self._alarm_ms:
            self._wake_earlier(at_ms)

    def by(self, at_ms: int, timer: Timer, subject: Any, action: Action, kind: TimerKind | None = None) -> None:
        """Like `at`, but it does nothing if the timer is already set for that time or earlier."""
        earlier = self._timers[timer].get(subject)
        if earlier is None or earlier.at_ms > at_ms:
            self.at(at_ms, timer, subject, action, kind)

    def soon(self, timer: Timer, subject: Any, action: Action) -> None:
        """Call `action(subject)` later in this instant, and only once however often this is called."""
        self.by(self.engine.now, timer, subject, action)

    def cancel(self, timer: Timer, subject: Any = None) -> None:
        if scheduled := self._timers[timer].pop(subject, None):
            scheduled.is_set = False
            self.engine.timers_by_kind[scheduled.kind] -= 1

    def cancel_all(self, timers: tuple[Timer, ...], subject: Any) -> None:
        for timer in timers:
            if subject in self._timers[timer]:
                self.cancel(timer, subject)

    def timers(self) -> list[ScheduledTimer]:
        return sorted(scheduled for of_timer in self._timers.values() for scheduled in of_timer.values())

    def _wake_earlier(self, at_ms: int) -> None:
        self._idle_alarms[self._alarm_ms] = self._alarm
        sleeping, self._alarm.callbacks = self._alarm.callbacks, [self._drop_alarm]
        self._set_alarm(at_ms).callbacks = sleeping

    def _drop_alarm(self, alarm: simpy.Event) -> None:
        del self._idle_alarms[alarm.env.now]

    def _set_alarm(self, at_ms: int) -> simpy.Event:
        if alarm := self._idle_alarms.pop(at_ms, None):
            alarm.callbacks = []
        else:
            alarm = simpy.Event(self.engine.env) if at_ms == FOREVER else _Alarm(self.engine.env, at_ms, self._priority)
        self._alarm, self._alarm_ms = alarm, at_ms
        return alarm

    def _run(self) -> Generator[simpy.Event, None, None]:
        engine, queue, present = self.engine, self._queue, self._present
        while True:
            while queue and not queue[0].is_set:
                heapq.heappop(queue)
            yield self._set_alarm(engine.now if present else queue[0].at_ms if queue else FOREVER)
            now = engine.now = self.cluster.now_ms = self._alarm_ms
            self._alarm_ms = -1
            while queue and queue[0].at_ms == now:
                self._go_off(heapq.heappop(queue))
            while present:
                self._go_off(present.popleft())

    def _go_off(self, due: ScheduledTimer) -> None:
        if due.is_set:
            del self._timers[due.timer][due.subject]
            self.engine.timers_by_kind[due.kind] -= 1
            self.engine.cause = due.cause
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
        self.cancel_all = controller.cancel_all


def next_tick(anchor_ms: int, period_ms: int, earliest_ms: int) -> int:
    """The first time, not before `earliest_ms`, at which a loop that last ran at `anchor_ms` would run again."""
    return anchor_ms + max(1, -((anchor_ms - earliest_ms) // period_ms)) * period_ms
