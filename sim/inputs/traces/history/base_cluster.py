"""The cluster that a history is joined to, and the period that is replayed on it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.files.tables import CALENDAR_MS
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.window import OPTIONS, Window, read_window
from sim.model.errors import InputError
from sim.model.pods import PodShape
from sim.model.timeline import Apply
from sim.model.units import FOREVER, HOUR, format_duration
from sim.model.workloads import Workload

WARM_UP_MS = HOUR
_LONGEST_GAP_MS = HOUR


@dataclass(frozen=True)
class BaseCluster:
    """The cluster that the rest of the input describes, before any history is joined to it."""

    initial: Apply
    shapes: Mapping[str, PodShape]
    notes: Diagnostics
    original: Mapping[str, Document] = field(default_factory=dict)
    edited: frozenset[str] = frozenset()
    dumped_ms: int | None = None
    """The calendar time of the dump, if there is one."""
    zones: tuple[str, ...] = ()
    duration_ms: int | None = None
    warm_up_ms: int | None = None
    """None unless the Scenario sets it."""
    on_fargate: frozenset[str] = frozenset()

    @cached_property
    def workloads(self) -> dict[str, Workload]:
        return {found.key: found for found in self.initial.objects if isinstance(found, Workload)}


@dataclass(frozen=True)
class Period:
    """The period that is replayed, in the history's own time."""

    window: Window
    first_ms: int
    last_ms: int
    """The part of the run that the history covers."""
    dumped_ms: int
    """-FOREVER if the input is not a dump or the history has no dates."""

    @property
    def start_ms(self) -> int:
        return self.window.from_ms

    @property
    def is_rewound(self) -> bool:
        return self.start_ms < self.dumped_ms

    def at(self, time_ms: int) -> int:
        """The run's time for a time of the history."""
        return max(0, time_ms - self.start_ms)


def shared_options(contexts: Collection[ReadContext]) -> Field:
    """The histories are of one cluster, so they share one window."""
    every = [context.options for context in contexts]
    given = [options for options in every if any(options[name].given for name in OPTIONS)]
    for options in given:
        if any(options[name].value != given[0][name].value for name in OPTIONS):
            raise options.error("histories are replayed together: give from, to and scale on one, or alike on all")
    return (given or every)[0]


def period_of(contexts: Collection[ReadContext], options: Field, base: BaseCluster) -> Period:
    first_ms, last_ms = _span_ms(contexts, base.dumped_ms)
    dumped_ms = base.dumped_ms
    if first_ms < CALENDAR_MS:
        first_ms, dumped_ms = 0, None
    window = read_window(options, first_ms)
    if dumped_ms is not None and not options["from"].given:
        # A dump is the best start there is, and a little history before it is not worth a warm-up.
        before_ms, after_ms = dumped_ms - first_ms, min(last_ms, window.to_ms) - dumped_ms
        gap_ms = 0 if any(context.quiet_until_ms for context in contexts) else _LONGEST_GAP_MS
        if -gap_ms <= before_ms < min(WARM_UP_MS, after_ms):
            window = Window(dumped_ms, window.to_ms, window.scale)
            if before_ms > 0:
                skipped = format_duration(before_ms)
                base.notes.assumptions.add(f"the run starts at the dump, which is {skipped} into the history")
    covered = max(first_ms, window.from_ms), max(window.from_ms, min(last_ms, window.to_ms))
    return Period(window, *covered, -FOREVER if dumped_ms is None else dumped_ms)


def _span_ms(contexts: Collection[ReadContext], dumped_ms: int | None) -> tuple[int, int]:
    """The first and last times of the histories together.

    A watch takes its times from its objects, and so can seem to open long before it did. So the span starts at the
    latest opening, or at the dump, that is not after the first change.
    """
    spans = [(*context.span_ms, context.quiet_until_ms) for context in contexts if context.span_ms]
    if not spans:
        return dumped_ms or 0, dumped_ms or 0
    if len({first_ms < CALENDAR_MS for first_ms, _, _ in spans}) > 1:
        raise InputError("one history has dates and another has none, so they cannot be lined up: give dates in all")
    changes_ms = min(quiet_until_ms or first_ms for first_ms, _, quiet_until_ms in spans)
    openings = [first_ms for first_ms, _, _ in spans]
    first_ms = max(opening for opening in (*openings, dumped_ms) if opening is not None and opening <= changes_ms)
    return first_ms, max(first_ms, *(last_ms for _, last_ms, _ in spans))
