"""A controller: one simpy process that sleeps until the next of its timers."""

import heapq
import itertools
from collections.abc import Callable, Generator, Iterator
from enum import IntEnum
from typing import Any

import simpy
from msgspec import Struct
from simpy.events import EventPriority

from sim.engine.world import World
from sim.model.units import FOREVER


class TimerKind(IntEnum):
    """What a timer means for the verdict."""

    IDLE = 0
    """Nothing waits for it, as with expiry."""
    RETRY = 1
    """Another look, waited for unless looks have long been fruitless."""
    WAIT = 2
    """It could change the verdict, as `consolidateAfter` could."""
    WORK = 3
    """Work under way, such as a launch."""
    INPUT = 4
    TOO_LATE = 5
    """It could change the verdict, but comes after the longest wait."""


class Timer(Struct, order=True):
    at_ms: int
    order: int
    what: str
    subject: Any
    kind: TimerKind
    action: Callable[[Any], None]
    cause: int | None


class _Alarm(simpy.Event):
    """A Timeout with a priority."""

    def __init__(self, env: simpy.Environment, at_ms: int, priority: int) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, EventPriority(priority), at_ms - env.now)


class Controller:
    """Within an instant, controllers act in the order in which they were started."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.cluster = world.cluster
        self.emit = world.emit
        self.timing = world.scenario.timing
        self._timers: dict[tuple[str, Any], Timer] = {}
        self._queue: list[Timer] = []
        self._order = itertools.count()
        self._priority = 0
        self._alarm = simpy.Event(world.env)
        self._alarm_ms = -1
        """Negative while it is running, or not yet started."""

    def start(self, priority: int) -> None:
        self._priority = priority
        self.world.env.process(self._run())

    def at(self, at_ms: int, what: str, subject: Any, kind: TimerKind, action: Callable[[Any], None]) -> None:
        """Call `action(subject)` then. This replaces any timer for the same `what` and subject."""
        self.cancel(what, subject)
        if kind == TimerKind.WAIT and at_ms > self.world.end_ms:
            kind = TimerKind.TOO_LATE
        timer = Timer(max(at_ms, self.world.now), next(self._order), what, subject, kind, action, self.world.cause)
        self._timers[what, subject] = timer
        self.world.timers_by_kind[kind] += 1
        heapq.heappush(self._queue, timer)
        if timer.at_ms < self._alarm_ms:
            sleeping, self._alarm.callbacks = self._alarm.callbacks, []
            self._set_alarm(timer.at_ms).callbacks = sleeping

    def by(self, at_ms: int, what: str, subject: Any, kind: TimerKind, action: Callable[[Any], None]) -> None:
        """Like `at`, but an earlier timer stands."""
        earlier = self._timers.get((what, subject))
        if earlier is None or earlier.at_ms > at_ms:
            self.at(at_ms, what, subject, kind, action)

    def soon(self, what: str, subject: Any, action: Callable[[Any], None]) -> None:
        """Within this instant, once however often it is asked for."""
        self.by(self.world.now, what, subject, TimerKind.WORK, action)

    def cancel(self, what: str, subject: Any = None) -> None:
        timer = self._timers.pop((what, subject), None)
        if timer:
            self.world.timers_by_kind[timer.kind] -= 1

    def timers(self) -> Iterator[Timer]:
        return iter(self._timers.values())

    def _set_alarm(self, at_ms: int) -> simpy.Event:
        env = self.world.env
        self._alarm = simpy.Event(env) if at_ms == FOREVER else _Alarm(env, at_ms, self._priority)
        self._alarm_ms = at_ms
        return self._alarm

    def _next(self) -> Timer | None:
        queue = self._queue
        while queue and self._timers.get((queue[0].what, queue[0].subject)) is not queue[0]:
            heapq.heappop(queue)
        return queue[0] if queue else None

    def _run(self) -> Generator[simpy.Event, None, None]:
        world = self.world
        while True:
            timer = self._next()
            yield self._set_alarm(timer.at_ms if timer else FOREVER)
            self._alarm_ms = -1
            world.now = self.cluster.now_ms = int(world.env.now)
            while (timer := self._next()) and timer.at_ms <= world.now:
                self.cancel(timer.what, timer.subject)
                world.cause = timer.cause
                timer.action(timer.subject)


def next_tick(anchor_ms: int, period_ms: int, earliest_ms: int) -> int:
    """The first time, not before `earliest_ms`, at which a loop that last ran at `anchor_ms` would run again."""
    return anchor_ms + max(1, -((anchor_ms - earliest_ms) // period_ms)) * period_ms
