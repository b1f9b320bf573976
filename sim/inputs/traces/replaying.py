"""From the facts of recordings to the traces of a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import CALENDAR_MS
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, Life
from sim.inputs.traces.history.base_cluster import BaseCluster
from sim.inputs.traces.history.joining import History, Replay
from sim.inputs.traces.pod_lifetimes import PodLifetimes
from sim.inputs.traces.recordings import recordings
from sim.inputs.traces.window import read_window
from sim.model.errors import InputError
from sim.model.timeline import ReadMeters, Trace
from sim.model.units import format_duration


def replay_of(files: Iterable[tuple[Stream, Field]], base: BaseCluster, shapes: Shapes) -> Replay:
    recorded_shapes = shapes.empty_copy()
    replayer = Replayer(recorded_shapes, shapes)
    for recording in recordings(files, recorded_shapes):
        replayer.take(recording.facts(), recording.context)
    return replayer.finish(base)


class Replayer:
    """Turns recordings into traces. A table of pods is one trace, and all else joins the cluster's one history."""

    def __init__(self, recorded_shapes: Shapes, run_shapes: Shapes) -> None:
        self.history = History(recorded_shapes)
        self._run_shapes = run_shapes
        self._traces: list[Trace] = []
        self.dropped = Counter[str]()

    def take(self, facts: Iterable[AnyFact], context: ReadContext) -> None:
        lifetimes, is_empty = PodLifetimes(context.streams[0].name, context.dropped), True
        for fact in facts:
            if isinstance(fact, Life):
                lifetimes.add(fact)
            else:
                self.history.add(fact, context)
                is_empty = False
        if lifetimes:
            self._traces.append(self._packed(lifetimes, context))
            if self._traces[-1].chunks:
                is_empty = False
        if is_empty and not context.may_be_empty:
            reasons = _reasons(context.dropped)
            raise context.nothing_replayed(f"every row was dropped: {reasons}" if reasons else "it has no rows")
        if is_empty:
            context.notes.warnings.add(f"{context.name}: nothing in the trace is replayed")
        self._report_dropped(context.name, context.dropped, context.notes)

    def finish(self, base: BaseCluster) -> Replay:
        replay = Replay(base.initial, warm_up_ms=base.warm_up_ms or 0)
        if self.history:
            replay = self.history.join(base, self._run_shapes)
        self._report_dropped(self.history.name, self.history.dropped, base.notes)
        return replace(replay, traces=(*self._traces, *replay.traces, *_warm_up(replay.warm_up_ms, base)))

    def _packed(self, lifetimes: PodLifetimes, context: ReadContext) -> Trace:
        window = read_window(context.options, origin_ms(context))
        actions = lifetimes.actions(window, suffix=f"-{len(self._traces) + 1}" if self._traces else "")
        return Trace.pack(context.name, self._run_shapes.interning(actions, context.shapes))

    def _report_dropped(self, name: str, dropped: Counter[str], notes: Diagnostics) -> None:
        self.dropped += dropped
        if dropped:
            notes.assumptions.add(f"{name}: dropped {_reasons(dropped)}")


def _reasons(dropped: Counter[str]) -> str:
    return "; ".join(f"{reason} ({count:,})" for reason, count in sorted(dropped.items()))


def _warm_up(length_ms: int, base: BaseCluster) -> list[Trace]:
    if not length_ms:
        return []
    if base.duration_ms is not None and length_ms >= base.duration_ms:
        raise InputError("warmUp must be shorter than the run's duration, or no cost would be left")
    base.notes.assumptions.add(f"the cost leaves out the first {format_duration(length_ms)} (warmUp)")
    return [Trace.pack("warm-up", [ReadMeters(length_ms, "warm-up-end")])]


def origin_ms(context: ReadContext) -> int:
    """A recording with dates begins at its first, and any other at 0."""
    return context.span_ms[0] if context.span_ms and context.span_ms[0] >= CALENDAR_MS else 0
