"""Recorded histories. A format is a module with `recognises` and `read`, and an entry in `FORMATS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from sim.inputs.fields import Field, Origin
from sim.inputs.files.sources import Source, read_source
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.traces import alibaba_2025
from sim.inputs.traces.replay import Replay
from sim.model.timeline import AnyAction, Trace
from sim.model.units import FOREVER


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Replay], Iterable[AnyAction]]
    """Gives actions in order of time."""
    options: tuple[str, ...] = ()
    """The fields that its entry in a Scenario may have, beside path, from and to."""


FORMATS = (Format("Alibaba 2025", alibaba_2025.recognises, alibaba_2025.read),)


def format_of(source: Source) -> Format | None:
    return next((candidate for candidate in FORMATS if candidate.recognises(source)), None)


def read_traces(entries: Iterable[Field], given: Iterable[Source], shapes: Shapes) -> tuple[Trace, ...]:
    """Those that a Scenario lists, and those given as inputs, which are replayed whole."""
    sources = []
    for entry in entries:
        options = entry.holding({"path": entry.value}) if isinstance(entry.value, str) else entry
        sources.append((read_source(options["path"].existing_path(), entry.notes), options))
    sources += [(source, Field(None, Origin(source))) for source in given]
    return tuple(_trace(source, options, shapes, index) for index, (source, options) in enumerate(sources))


def _trace(source: Source, options: Field, shapes: Shapes, index: int) -> Trace:
    found = format_of(source)
    if found is None:
        raise source.error(f"not a trace in a known format ({', '.join(known.name for known in FORMATS)})")
    options.only("path", "from", "to", *found.options)
    from_ms = options["from"].duration_ms()
    to_ms = options["to"].duration_ms() if options["to"].given else FOREVER
    if to_ms <= from_ms:
        raise options["to"].error("must come after from")
    replay = Replay(source, options, shapes, from_ms, to_ms, suffix=f"-{index + 1}" if index else "")
    trace = Trace.pack(Path(source.name).name, found.read(replay))
    for reason, count in replay.dropped.items():
        source.notes.assumptions.add(f"{trace.name}: dropped {reason} ({count:,})")
    if not trace.chunks:
        source.notes.warnings.add(f"{source.name}: no pod of the trace is replayed")
    return trace
