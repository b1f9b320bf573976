"""What `karpsim import` writes: the facts of any other format, one a line, with nothing else of the original."""

from collections.abc import Iterable, Iterator

import msgspec

from sim.inputs.files.streams import Stream
from sim.inputs.traces.facts import AnyFact, Fact, Life, PodSeen, Time
from sim.inputs.traces.reading import Reading
from sim.model.pods import PodShape
from sim.model.values import decoder, encode

_HEADER = '{"format":"karpsim-trace","version":1}'


class Shape(Fact, frozen=True):
    """Comes before the first fact that names it."""

    id: str
    shape: PodShape


class End(Fact, frozen=True):
    """What the original's reader had to say."""

    span_ms: tuple[Time, Time] | None
    quiet_until_ms: int | None
    dropped: dict[str, int]
    assumptions: tuple[str, ...]
    unmodelled: tuple[str, ...]


_decode = decoder(AnyFact | Shape | End).decode


def recognises(stream: Stream) -> bool:
    return stream.head.startswith(_HEADER)


def lines_of(facts: Iterable[AnyFact], reading: Reading) -> Iterator[tuple[bytes, AnyFact | None]]:
    """Each line, with the fact that it holds."""
    yield _HEADER.encode() + b"\n", None
    written = {""}
    for fact in facts:
        if isinstance(fact, Life | PodSeen) and fact.shape not in written:
            written.add(fact.shape)
            yield encode(Shape(fact.shape, reading.shapes.by_id[fact.shape])) + b"\n", None
        yield encode(fact) + b"\n", fact
    said = reading.notes.assumptions.lines(), reading.notes.unmodelled.lines()
    end = End(reading.span_ms, reading.quiet_until_ms, dict(reading.dropped), *said)
    yield encode(end) + b"\n", None


def read(reading: Reading) -> Iterator[AnyFact]:
    stream, fact = reading.streams[0], None
    for number, line in enumerate(stream.lines(), start=1):
        if number == 1 or not line.strip():
            continue
        try:
            fact = _decode(line)
        except (msgspec.DecodeError, ValueError, TypeError):
            raise stream.error("is damaged: import the original again", number) from None
        if isinstance(fact, Shape):
            reading.shapes.by_id[fact.id] = fact.shape
        elif isinstance(fact, End):
            _finish(fact, reading)
        elif isinstance(fact, Life | PodSeen) and fact.shape and fact.shape not in reading.shapes.by_id:
            raise stream.error("names a shape that no earlier line gives: import the original again", number)
        else:
            reading.rows += 1
            yield fact
    if not isinstance(fact, End):
        raise stream.error("is cut short: import the original again")


def _finish(end: End, reading: Reading) -> None:
    reading.covers(*end.span_ms or ())
    reading.quiet_until_ms = end.quiet_until_ms
    reading.dropped.update(end.dropped)
    for sentence in end.assumptions:
        reading.notes.assumptions.add(sentence)
    for sentence in end.unmodelled:
        reading.notes.unmodelled.add(sentence)
