"""The JSON values of a log, one at a time: a value a line, indented values, or either behind a log's timestamps."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from sim.inputs.fields import Field, Origin
from sim.inputs.files.json_values import VALUE_MARKS, parse_json
from sim.inputs.files.sources import Source
from sim.inputs.files.streams import Stream
from sim.inputs.limits import FILE_MIB, VALUES
from sim.model.errors import InputError
from sim.model.units import MIB

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\S+\s+([^\s{]+\s+)?")
_START = re.compile(rf"\s*({_STAMP.pattern})?[\[{{]")
_AUDIT_EVENT = re.compile(r'\{"[^\[]*"auditID"')
_LISTS = ("events", "logEvents", "results", "Messages", "Records", "items")
_BODIES = ("message", "@message", "Body", "body")
"""An envelope holds many records under one of `_LISTS`, or a single record under one of `_BODIES`."""
_Decode = Callable[[str | bytes], list[Any]]
_decode: _Decode = msgspec.json.Decoder().decode_lines


def is_log(stream: Stream) -> bool:
    return bool(_START.match(stream.head))


def records(stream: Stream, dropped: Counter[str], decode: _Decode = _decode) -> Iterator[tuple[int, Field]]:
    """Each value, or each item of a top-level list, with the line on which that value starts."""
    origin = Origin(Source(stream.name, stream.notes))
    for line, values in _values(stream, dropped, decode):
        for value in values:
            for item in value if isinstance(value, list) else [value]:
                yield line, Field(item, origin)


@contextlib.contextmanager
def located(line: int) -> Iterator[None]:
    """A record's text is not kept, so a complaint about one of its fields gets the record's line."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.file, error.line or line) from None


def _values(stream: Stream, dropped: Counter[str], decode: _Decode) -> Iterator[tuple[int, list[Any]]]:
    """Lines are held until they parse, which is tried on a value's first line and at each unindented } or ]."""
    held: list[str] = []
    first = size = 0
    has_values = False
    most, most_values = FILE_MIB.most * MIB, VALUES.most
    for number, line in enumerate(stream.lines(), start=1):
        if not held:
            if not line.strip():
                continue
            first, size = number, 0
            if stamp := _STAMP.match(line):
                line = line[stamp.end() :]
            if _is_cut_audit_event(line):
                dropped["records that were cut short"] += 1
                continue
        elif line.startswith('{"') and held[0].startswith('{"') and not held[-1].rstrip().endswith((",", "[")):
            _parsed(stream, held, first)  # the next record has begun, so this one is broken: say how
        held.append(line)
        if (size := size + len(line)) > most:
            raise stream.error(FILE_MIB.exceeded, first)
        if len(held) == 1 or line.startswith(("}", "]")):
            with contextlib.suppress(msgspec.DecodeError):
                values = decode("".join(held) if size <= most_values else _checked(stream, held, first))
                held, has_values = [], True
                yield first, values
    try:
        yield first, _parsed(stream, held, first)
    except InputError as error:
        if not has_values or "truncated" not in error.cause:
            raise
        dropped["a last record that is cut short"] += 1


def _checked(stream: Stream, lines: list[str], first: int) -> bytes:
    """The text of a record that is long enough to hold too many values."""
    source = Source(stream.name, stream.notes, "".join(lines).encode(), lines_before=first - 1)
    source.check_size(VALUE_MARKS)
    return source.data


def _is_cut_audit_event(line: str) -> bool:
    """The API server writes each event on one line, and CloudWatch cuts a line that is over its size limit."""
    if not _AUDIT_EVENT.match(line):
        return False
    try:
        msgspec.json.decode(line.rstrip().removesuffix("[Truncated...]"), type=msgspec.Raw)
    except msgspec.DecodeError as error:
        return "truncated" in str(error)
    return False


def _parsed(stream: Stream, lines: list[str], first: int) -> list[Any]:
    return parse_json(Source(stream.name, stream.notes, "".join(lines).encode(), lines_before=first - 1))


def embedded(text: Field) -> Field:
    """The JSON that a string holds, as in CloudWatch's and SQS's envelopes. Missing if it holds something else."""
    if not isinstance(text.value, str):
        return Field(text.value, text.origin)
    try:
        return Field(msgspec.json.decode(text.value), text.origin)
    except msgspec.DecodeError:
        return Field(None, text.origin)


def unwrapped(record: Field) -> Iterator[Field]:
    """What a record of CloudWatch Logs, Logs Insights or SQS carries, or else the record itself."""
    match record.value:
        case {"field": "@message"}:
            yield embedded(record["value"])
        case {"field": str(), "value": _}:
            return
        case list():
            yield from (inner for item in record for inner in unwrapped(item))
        case dict(value) if name := next((name for name in _LISTS if name in value), None):
            yield from unwrapped(record[name].holding(record[name].value or []))
        case dict(value) if name := next((name for name in _BODIES if name in value), None):
            yield embedded(record[name])
        case _:
            yield embedded(record)
