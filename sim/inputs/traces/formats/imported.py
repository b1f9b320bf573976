"""What `karpsim import` writes: the facts of any other format, one a line, with nothing else of the original."""

import itertools
import zlib
from collections.abc import Iterable, Iterator

import msgspec

from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, Fact, Life, PodSeen, Time
from sim.model.pods import PodShape
from sim.model.values import decoder, encode

_HEADER = '{"format":"karpsim-trace","version":1}'
_DAMAGED = "is damaged, edited or cut short: import the original again"


class Shape(Fact, frozen=True):
    """A pod shape. It comes before the first fact that names it."""

    id: str
    shape: PodShape


class End(Fact, frozen=True):
    """What the reader of the original file counted and reported."""

    span_ms: tuple[Time, Time] | None
    quiet_until_ms: int | None
    dropped: dict[str, int]
    assumptions: tuple[str, ...]
    unmodelled: tuple[str, ...]
    incomplete: tuple[str, ...] = ()


class Checksum(Fact, frozen=True):
    """The last line, which shows whether the lines before it were changed."""

    crc32: int


_decode = decoder(AnyFact | Shape | End | Checksum).decode


def recognises(stream: Stream) -> bool:
    return stream.head.startswith(_HEADER)


def lines_of(facts: Iterable[AnyFact], context: ReadContext) -> Iterator[tuple[bytes, AnyFact | None]]:
    """Each line, with the fact that it holds. The last is a checksum, since no reader has checked an edited fact."""
    yield _HEADER.encode() + b"\n", None
    checksum = 0
    for entry in _entries(facts, context):
        checksum = zlib.crc32(line := encode(entry), checksum)
        yield line + b"\n", None if isinstance(entry, Shape | End) else entry
    yield encode(Checksum(checksum)) + b"\n", None


def _entries(facts: Iterable[AnyFact], context: ReadContext) -> Iterator[AnyFact | Shape | End]:
    written = {""}
    for fact in facts:
        if isinstance(fact, Life | PodSeen) and fact.shape not in written:
            written.add(fact.shape)
            yield Shape(fact.shape, context.shapes.by_id[fact.shape])
        yield fact
    assumptions = context.notes.assumptions.lines()
    unmodelled = context.notes.unmodelled.lines()
    dropped, incomplete = dict(context.dropped), tuple(context.incomplete)
    yield End(context.span_ms, context.quiet_until_ms, dropped, assumptions, unmodelled, incomplete)


def read(context: ReadContext) -> Iterator[AnyFact]:
    stream, checksum = context.streams[0], 0
    for number, line in itertools.islice(enumerate(stream.lines(), start=1), 1, None):
        try:
            entry = _decode(text := line.strip().encode())
        except (msgspec.DecodeError, ValueError, TypeError):
            raise stream.error(_DAMAGED, number) from None
        if isinstance(entry, Checksum):
            if entry.crc32 == checksum:
                return
        elif isinstance(entry, Shape):
            context.shapes.by_id[entry.id] = entry.shape
        elif isinstance(entry, End):
            _finish(entry, context)
        elif isinstance(entry, Life | PodSeen) and entry.shape and entry.shape not in context.shapes.by_id:
            raise stream.error(_DAMAGED, number)  # `import` looks the shape up before the checksum is reached
        else:
            context.rows += 1
            yield entry
        checksum = zlib.crc32(text, checksum)
    raise stream.error(_DAMAGED)


def _finish(end: End, context: ReadContext) -> None:
    context.covers(*end.span_ms or ())
    context.quiet_until_ms = end.quiet_until_ms
    context.dropped.update(end.dropped)
    context.may_be_empty = not context.rows  # `import` has accepted it
    for sentence in end.incomplete:
        context.add_incomplete(sentence)
    for sentence in end.assumptions:
        context.notes.assumptions.add(sentence)
    for sentence in end.unmodelled:
        context.notes.unmodelled.add(sentence)
