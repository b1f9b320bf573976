"""The replies of Prometheus's range query API, which Thanos, Mimir and VictoriaMetrics serve too."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from operator import sub
from typing import NamedTuple

import msgspec

from sim.inputs.fields import Field
from sim.inputs.files.json_values import decode_except
from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext, as_name
from sim.inputs.traces.samples import Samples
from sim.model.units import FOREVER, SECOND

_RENAMED_ON_CLASH = ("namespace", "pod", "container", "node", "deployment", "statefulset", "replicaset")
_LONGEST_QUOTE = 200

decode_replies = partial(decode_except, ("data", "result", "*", "values"))
"""The samples of a whole reply would take ten times its size in memory."""
_decode_pairs = msgspec.json.Decoder(list[tuple[float | str, float | str]] | None).decode


class Curve(NamedTuple):
    """Samples in order of time. A history of load has millions, and they are far cheaper as columns."""

    times_ms: tuple[int, ...]
    amounts: list[float]

    @classmethod
    def of(cls, samples: Samples) -> "Curve":
        times_ms = tuple(sorted(samples))
        return cls(times_ms, [samples[at_ms] for at_ms in times_ms])

    def samples(self) -> Samples:
        return dict(zip(self.times_ms, self.amounts, strict=True))


@dataclass(eq=False)
class Reply:
    """The reply to one query. It does not state the range that was asked for, so its samples have to show that."""

    stream: Stream
    first_ms: int = FOREVER
    last_ms: int = 0
    step_ms: int = 0
    """The shortest time between two samples of a series, or 0 if no series has two."""
    times_ms: set[int] = field(default_factory=set)
    """The times at which any series has a sample."""
    _last_covered: tuple[int, ...] = ()

    def cover(self, times_ms: tuple[int, ...]) -> None:
        if times_ms is self._last_covered:
            return
        self._last_covered = times_ms
        self.times_ms.update(times_ms)
        self.first_ms, self.last_ms = min(self.first_ms, times_ms[0]), max(self.last_ms, times_ms[-1])
        if len(times_ms) > 1:
            self.step_ms = min(self.step_ms or FOREVER, _shortest_gap_ms(times_ms))


@dataclass
class Series:
    """One time series of a reply, with at least one sample."""

    reply: Reply
    labels: dict[str, str]
    curve: Curve
    values: Field
    """Where the samples came from, for an error to point to."""

    @cached_property
    def samples(self) -> Samples:
        return self.curve.samples()

    @property
    def metric(self) -> str:
        """Empty for the result of an aggregation."""
        return self.labels.get("__name__", "")

    def name_in(self, label: str) -> str:
        return as_name(self.labels.get(label, ""))

    def key_of(self, label: str) -> str:
        """The namespace and name of the object that this label names."""
        return f"{self.name_in('namespace') or 'default'}/{self.name_in(label)}"


@dataclass
class Presence:
    """When an object had samples, and in which replies."""

    first_ms: int = FOREVER
    last_ms: int = 0
    replies: set[Reply] = field(default_factory=set)

    def add(self, series: Series) -> None:
        times_ms = series.curve.times_ms
        self.first_ms, self.last_ms = min(self.first_ms, times_ms[0]), max(self.last_ms, times_ms[-1])
        self.replies.add(series.reply)

    @property
    def step_ms(self) -> int:
        return max(reply.step_ms for reply in self.replies)

    def was_created(self, replies: Iterable[Reply]) -> bool:
        """Whether a reply of the same metric shows a time at which the object did not exist yet."""
        relevant = (reply for reply in replies if reply in self.replies or reply.last_ms <= self.first_ms)
        return any(reply.first_ms < self.first_ms for reply in relevant)

    def was_deleted(self, replies: Iterable[Reply]) -> bool:
        """Whether a reply of the same metric shows a later time without the object.

        Another reply for the same time may be of another namespace, so only its own and later ones count.
        """
        relevant = (reply for reply in replies if reply in self.replies or reply.first_ms >= self.last_ms)
        return any(reply.last_ms > self.last_ms for reply in relevant)


def series_in(body: Field, stream: Stream, context: ReadContext) -> Iterator[Series]:
    _check_status(body, stream, context)
    data, reply = body["data"] or body, Reply(stream)
    if data["resultType"].text("matrix") != "matrix":
        raise data["resultType"].error("this is an instant query: ask /api/v1/query_range instead")
    for entry in data["result"]:
        context.rows += 1
        if (curve := _curve(entry["values"])).times_ms:
            reply.cover(curve.times_ms)
            context.covers(reply.first_ms, reply.last_ms)
            yield Series(reply, _labels(entry["metric"]), curve, entry["values"])
        else:
            context.dropped["series with no samples"] += 1


def _check_status(body: Field, stream: Stream, context: ReadContext) -> None:
    if body["status"].value == "error":
        said = body["error"].text()[:_LONGEST_QUOTE]
        raise body["status"].error(f"the query failed, so the file holds no samples; the server said {said!r}")
    # The text of a warning can name internal hosts, and this sentence is stored and shared.
    if any(not warning.startswith("PromQL info") for warning in body["warnings"].texts()):
        context.report_incomplete(stream, "the reply has `warnings`, so series may be missing; read them and ask again")
    if body["isPartial"].flag():
        context.report_incomplete(stream, "the reply has `isPartial`, so series may be missing; ask again")


def _labels(metric: Field) -> dict[str, str]:
    """An empty label is the same as none. A label that clashes with the scrape's own has the prefix exported_."""
    labels = {name: value for name, value in metric.labels().items() if value}
    for name in _RENAMED_ON_CLASH:
        if exported := labels.pop(f"exported_{name}", None):
            labels[name] = exported
    return labels


@lru_cache(maxsize=16384)
def _milliseconds(seconds: float | str) -> int:
    """The series of a reply share their times, which are at most 11,000."""
    return round(float(seconds) * SECOND)


@lru_cache(maxsize=1)
def _times_ms(seconds: tuple[float | str, ...]) -> tuple[int, ...]:
    """Most series have the very same times as the one before."""
    return tuple(map(_milliseconds, seconds))


@lru_cache(maxsize=1)
def _shortest_gap_ms(times_ms: tuple[int, ...]) -> int:
    """It is not positive if the times repeat or are out of order."""
    return min(map(sub, times_ms[1:], times_ms), default=FOREVER)


def _curve(values: Field) -> Curve:
    try:
        pairs = _decode_pairs(msgspec.json.encode(values.value)) or ()
        curve = Curve(_times_ms(tuple([at for at, _ in pairs])), [float(value) for _, value in pairs])
    except (msgspec.DecodeError, ValueError, OverflowError):
        raise values.error("must be pairs of a time and a number") from None
    if _shortest_gap_ms(curve.times_ms) <= 0 or any(map(math.isnan, curve.amounts)):
        curve = Curve.of({at_ms: value for at_ms, value in curve.samples().items() if not math.isnan(value)})
    times_ms, amounts = curve
    if times_ms and (times_ms[0] < 0 or times_ms[-1] >= 10**14 or min(amounts) < 0 or max(amounts) > 2**62):
        raise values.error("must hold times in seconds, and amounts that a cluster could have")
    return curve
