"""The cluster that a history is joined to, and the period that is replayed on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.files.tables import CALENDAR_MS
from sim.inputs.notes import Notes
from sim.inputs.traces.window import Window, read_window
from sim.model.pods import PodShape
from sim.model.timeline import Apply
from sim.model.units import FOREVER, HOUR, SECOND
from sim.model.workloads import Workload

WARM_UP_MS = HOUR
_LONGEST_GAP_MS = HOUR


@dataclass(frozen=True)
class Present:
    initial: Apply
    shapes: Mapping[str, PodShape]
    notes: Notes
    original: Mapping[str, Document] = field(default_factory=dict)
    edited: frozenset[str] = frozenset()
    dumped_ms: int | None = None
    """The calendar time of the dump, if there is one."""
    zones: tuple[str, ...] = ()
    duration_ms: int | None = None
    warm_up_ms: int | None = None
    """As the Scenario sets it."""
    on_fargate: frozenset[str] = frozenset()
    autoscaled: frozenset[str] = frozenset()

    @cached_property
    def workloads(self) -> dict[str, Workload]:
        return {found.key: found for found in self.initial.objects if isinstance(found, Workload)}


@dataclass(frozen=True)
class Period:
    """In the history's own time."""

    window: Window
    first_ms: int
    last_ms: int
    """The part of the run that the history covers."""
    dumped_ms: int
    """Long before, if the input is not a dump or the history has no dates."""

    @property
    def start_ms(self) -> int:
        return self.window.from_ms

    @property
    def is_rewound(self) -> bool:
        return self.start_ms < self.dumped_ms

    def at(self, time_ms: int) -> int:
        return max(0, time_ms - self.start_ms)


def period_of(span_ms: tuple[int, int], options: Field, dumped_ms: int | None) -> Period:
    first_ms, last_ms = span_ms
    if first_ms < CALENDAR_MS:
        first_ms, dumped_ms = 0, None
    window = read_window(options, first_ms)
    if dumped_ms is not None and not options["from"].given and _starts_near(dumped_ms, first_ms, last_ms, window):
        window = Window(dumped_ms, window.to_ms, window.scale)
    covered = max(first_ms, window.from_ms), max(window.from_ms, min(last_ms, window.to_ms))
    return Period(window, *covered, -FOREVER if dumped_ms is None else dumped_ms)


def _starts_near(dumped_ms: int, first_ms: int, last_ms: int, window: Window) -> bool:
    """A dump is the best start there is. A little history before it is not worth a warm-up."""
    before_ms, after_ms = dumped_ms - first_ms, min(last_ms, window.to_ms) - dumped_ms
    return -_LONGEST_GAP_MS <= before_ms < min(WARM_UP_MS, after_ms)


def date_of(time_ms: int) -> str:
    return f"{datetime.fromtimestamp(min(time_ms // SECOND, 10**11), UTC):%Y-%m-%dT%H:%M:%SZ}"
