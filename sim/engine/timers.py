"""Timers, and what each kind of timer means for the verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from msgspec import Struct

Action = Callable[[Any], object]
"""What a timer calls, with its subject."""


class TimerKind(IntEnum):
    """Whether a run waits for a timer before it gives its verdict."""

    IDLE = 0
    """The run does not wait for it, as with a node's expiry."""
    RETRY = 1
    """Another attempt. The run waits for it, unless attempts have changed nothing for a long time."""
    WAIT = 2
    """It could change the verdict, as `consolidateAfter` could, so the run waits for it."""
    WORK = 3
    """Work is under way, such as a launch. A run that ends before it fires is unsettled."""
    INPUT = 4
    """The next step of the timeline or of a trace."""
    TOO_LATE = 5
    """It could change the verdict, but it fires after the latest time at which the run can end."""


@dataclass(frozen=True, eq=False)
class Timer:
    """Something that a controller can schedule. Each is a constant, and is compared by identity."""

    label: str
    """What happens when it fires, for users to read before "in 5m". `{}` stands for the subject."""
    kind: TimerKind
    always_reported: bool = False
    """Whether the summary lists it even though the run does not wait for it."""


class ScheduledTimer(Struct, order=True):
    """A timer that is set for one subject, such as a pod or a node."""

    at_ms: int
    order: int
    timer: Timer
    subject: Any
    kind: TimerKind
    action: Action
    cause: int | None
    """The event that set it."""
    is_set: bool = True
    """False once it has been cancelled or replaced."""
