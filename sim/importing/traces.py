"""Converts recordings to a Scenario, and beside it a file of facts for each."""

import contextlib
import gzip
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from sim.importing.figures import load_of
from sim.importing.outputs import Imported, write_object
from sim.inputs import edits
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field, Origin
from sim.inputs.files.streams import Stream
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.settings import RunTimes
from sim.inputs.traces.context import ReadContext, plain_shape, requests_of
from sim.inputs.traces.facts import AnyFact
from sim.inputs.traces.formats.imported import lines_of
from sim.inputs.traces.history.base_cluster import BaseCluster
from sim.inputs.traces.history.joining import Replay
from sim.inputs.traces.history.replicas import KINDS
from sim.inputs.traces.recordings import Recording, recordings
from sim.inputs.traces.replaying import Replayer, origin_ms
from sim.inputs.traces.window import OPTIONS, read_window
from sim.model.plain import Json
from sim.model.timeline import Apply
from sim.model.units import SECOND
from sim.model.workloads import Workload
from sim.store.files import writing


def import_traces(streams: list[Stream], out: Path | None, changes: Mapping[str, str]) -> Imported:
    notes = streams[0].notes
    options = _options(changes, notes)
    recorded_shapes = Shapes(Inventory(), RunTimes())
    shapes = Shapes(Inventory(), RunTimes())
    found = recordings(((stream, options) for stream in streams), recorded_shapes)
    replayer, written = Replayer(recorded_shapes, shapes), list[Path]()
    with contextlib.ExitStack() as files:  # which replace earlier ones only if no recording is refused
        for index, recording in enumerate(found, start=1):
            facts = recording.facts()
            if out:
                suffix = ".trace.gz" if index == 1 else f"-{index}.trace.gz"
                written.append(out.parent / (out.stem + suffix))
                facts = _saving(facts, recording.context, files.enter_context(writing(written[-1])))
            replayer.take(facts, recording.context)
        replay = replayer.finish(BaseCluster(Apply(0, _placeholders(replayer, notes)), {}, notes))
    if out:
        window = {name: options[name].value for name in OPTIONS if options[name].given}
        write_object(out, "Scenario", {"traces": [{"path": path.name, **window} for path in written]})
    figures = _figures(found, replay, shapes, options) | {"dropped": dict(replayer.dropped)}
    return Imported(figures, notes, [out, *written] if out else [])


def _figures(found: list[Recording], replay: Replay, shapes: Shapes, options: Field) -> Json:
    contexts = [recording.context for recording in found]
    own_cpu = {shape: cpu for context in contexts for shape, cpu in context.own_cpu.items()}
    span_ms = _span_ms(contexts, options)
    return {
        "format": ", ".join(dict.fromkeys(recording.format.name for recording in found)),
        "rows": sum(context.rows for context in contexts),
        "spanSeconds": span_ms / SECOND if span_ms % SECOND else span_ms // SECOND,
        **load_of(replay, shapes.by_id, own_cpu, span_ms),
        "cpuUnit": "machines" if own_cpu else "cores",
    }


def _options(changes: Mapping[str, str], notes: Diagnostics) -> Field:
    """`--set` gives the fields of a Scenario's entry for a trace."""
    blank = edits.blank_scenario(notes)
    for path, value in changes.items():
        blank = edits.set_in_scenario(blank, path, value)
    return Field(blank["spec"].value, Origin(blank.origin.source))


def _saving(facts: Iterable[AnyFact], context: ReadContext, file: IO[bytes]) -> Iterator[AnyFact]:
    """The same facts, each written to the file as it passes."""
    with gzip.GzipFile("", "wb", 4, file, mtime=0) as zipped:
        for line, fact in lines_of(facts, context):
            zipped.write(line)
            if fact:
                yield fact


def _placeholders(replayer: Replayer, notes: Diagnostics) -> tuple[Workload, ...]:
    """Workloads in place of those that only a dump will describe, so that their pods can be counted."""
    shape = plain_shape("default", "", requests_of({}))
    placeholders = []
    for key in dict.fromkeys(fact.subject for fact in replayer.history.loads):
        notes.assumptions.add("load needs a dump or the manifests of its workloads to be run", key.removeprefix("/"))
    replayer.history.set_load_aside()
    for key in replayer.history.undescribed():
        kind, _, name = key.partition("/")
        if kind in KINDS:
            notes.assumptions.add("workloads count no CPU here, and need a dump or their manifests to be run", key)
            placeholders.append(Workload(name, KINDS[kind], shape, "", replicas=0))
    return tuple(placeholders)


def _span_ms(contexts: list[ReadContext], options: Field) -> int:
    timed = [context for context in contexts if context.span_ms]
    window = read_window(options, min(map(origin_ms, timed), default=0))
    last_ms = max((context.span_ms[1] for context in contexts if context.span_ms), default=0)
    return max(0, min(last_ms, window.to_ms) - window.from_ms)
