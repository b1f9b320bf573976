"""Opens the recordings that a Scenario lists, and those given as inputs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sim.inputs.fields import Field
from sim.inputs.files.streams import Stream
from sim.inputs.folders import files_at
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact
from sim.inputs.traces.formats import FORMATS, OWN_CSV, Format, format_of
from sim.inputs.traces.formats.prometheus.downloads import refuse_failed_downloads
from sim.inputs.traces.window import OPTIONS


class Recording(NamedTuple):
    """One or more files of one format, ready to be read."""

    format: Format
    context: ReadContext

    def facts(self) -> Iterable[AnyFact]:
        return self.format.read(self.context)


def listed_files(entries: Iterable[Field]) -> Iterator[tuple[Stream, Field]]:
    """Each file that the entries of `traces` name, with its entry as its options."""
    for entry in entries:
        options = entry.holding({"path": entry.value}) if isinstance(entry.value, str) else entry
        path = options["path"].existing_path()
        yield from ((Stream(file, entry.notes), options) for file in files_at(path))


def plain_files(streams: Iterable[Stream]) -> Iterator[tuple[Stream, Field]]:
    """Files that were given as inputs, and so have no options."""
    return ((stream, Field.without_text(None, stream.name, stream.notes)) for stream in streams)


def recordings(files: Iterable[tuple[Stream, Field]], shapes: Shapes) -> list[Recording]:
    found: list[Recording] = []
    files = list(files)
    refuse_failed_downloads([stream for stream, _ in files])
    for stream, options in _without_empty(files):
        kind = _format(stream, options)
        options.only("path", *OPTIONS, *kind.options)
        alike = (one for one in found if one.format is kind and _settings(one.context.options) == _settings(options))
        if kind.in_parts and (whole := next(alike, None)):
            whole.context.streams.append(stream)
        else:
            found.append(Recording(kind, ReadContext([stream], options, shapes)))
    return found


def _without_empty(files: list[tuple[Stream, Field]]) -> Iterator[tuple[Stream, Field]]:
    """kubectl writes nothing when it watches a kind that has no objects, so some files of an entry may be empty."""
    entries_with_content = {id(options) for stream, options in files if stream.head.strip()}
    for stream, options in files:
        if stream.head.strip():
            yield stream, options
        elif id(options) in entries_with_content:
            stream.notes.warnings.add("skipped empty files", stream.name)
        else:
            raise stream.error("is empty")


def _format(stream: Stream, options: Field) -> Format:
    kind = OWN_CSV if options["columns"] else format_of(stream)
    if kind is None:
        names = ", ".join(known.name for known in FORMATS)
        raise stream.error(f"not a trace in a known format ({names}); any other table needs `columns`")
    return kind


def _settings(options: Field) -> dict[str, object]:
    return {name: value for name, value in options.mapping().items() if name != "path"}
