"""The formats of recordings. Each is a module with `recognises` and `read`, and an entry in `FORMATS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact
from sim.inputs.traces.formats import (
    alibaba,
    audit,
    google_2011,
    imported,
    own_csv,
    own_csv_header,
    prometheus,
    simkube,
    spot,
    watch,
)


@dataclass(frozen=True)
class Format:
    """A format of recording: how to recognise it, and how to read it."""

    name: str
    recognises: Callable[[Stream], bool]
    read: Callable[[ReadContext], Iterable[AnyFact]]
    options: tuple[str, ...] = ()
    """The fields that its entry in a Scenario may have, beside path, from, to and scale."""
    in_parts: bool = False
    """Several files with the same options are parts of one recording."""


OWN_CSV = Format("csv", own_csv_header.recognises, own_csv.read, own_csv_header.OPTIONS)
FORMATS = (
    Format("karpsim", imported.recognises, imported.read),
    Format("simkube", simkube.recognises, simkube.read),
    Format("audit-log", audit.recognises, audit.read, in_parts=True),
    Format("watch-stream", watch.recognises, watch.read),
    Format("prometheus", prometheus.recognises, prometheus.read, in_parts=True),
    Format("spot-messages", spot.recognises_messages, spot.read_messages, in_parts=True),
    Format("spot-prices", spot.recognises_prices, spot.read_prices, in_parts=True),
    Format("spot-advisor", spot.recognises_advice, spot.read_advice),
    Format("alibaba-2023", alibaba.recognises_2023, alibaba.read_2023),
    Format("alibaba-2025", alibaba.recognises_2025, alibaba.read_2025),
    Format("google-2011", google_2011.recognises, google_2011.read, google_2011.OPTIONS, in_parts=True),
    OWN_CSV,
)


def format_of(stream: Stream) -> Format | None:
    return next((candidate for candidate in FORMATS if candidate.recognises(stream)), None)
