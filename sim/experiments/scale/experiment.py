"""What the scaling experiments share: their definition, their tables, CPU timing and the fitted exponent."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import linear_regression
from typing import NamedTuple

from sim.collector import collector_paused
from sim.model.plain import Json


class Column(NamedTuple):
    """One column of an experiment's table, and how to read its value from a measured point."""

    title: str
    read: Callable[[Json], float]
    form: str = "{:,.0f}"
    drawn: bool = False
    """Whether a report plots it, besides listing it."""
    limit: str = ""
    """The key, in a series, of the value that this must stay under."""
    top: float | None = None
    """Where a linear axis ends, if not at the largest value."""


class ResultTable(NamedTuple):
    """A table of results, with its cells already formatted."""

    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class View:
    """How an experiment's result is shown as tables and charts."""

    title: str
    variant: str
    """What its series differ in, such as domainLookup."""
    size: str
    """What grows, such as nodes."""
    columns: Sequence[Column]
    draws_fit: bool = True
    """Whether a legend gives the exponent, which fits only the first column that is drawn."""
    is_logarithmic: bool = True
    """Whether values are drawn on a logarithmic axis, as sizes always are."""

    def heading(self, document: Json) -> str:
        return f"{document['name']}: {self.title}" if "name" in document else self.title

    def tables(self, document: Json) -> Iterator[ResultTable]:
        header = [self.variant, self.size, *(column.title for column in self.columns)]
        for rule, group in by_rule(document["series"]).items():
            yield ResultTable(
                rule, header, [self._row(series, point) for series in group for point in series["points"]]
            )

    def _row(self, series: Json, point: Json) -> list[str]:
        return [series["variant"], f"{point['size']:,}", *(one.form.format(one.read(point)) for one in self.columns)]


@dataclass(frozen=True)
class Experiment:
    """A scaling experiment: what to measure at each size, and how to state and show the result."""

    name: str
    method: str
    sizes: Sequence[int]
    largest: int
    measure: Callable[[int], Iterable[tuple[Json, Json]]]
    """At one size, a pair for each series: the fields that name it, and its point."""
    conclude: Callable[[list[Json]], Iterable[str]]
    view: View

    def run(self, sizes: Sequence[int] = (), progress: Callable[[int], None] = lambda _size: None) -> Json:
        found: dict[str, Json] = {}
        for size in sorted(set(sizes or self.sizes)):
            progress(size)
            for naming, point in self.measure(size):
                series = found.setdefault(str(naming), {**naming, "exponent": None, "points": []})
                series["points"].append({"size": size, **point})
        every = list(found.values())
        for series in every:
            series["exponent"] = exponent((point["size"], examined_a_call(point)) for point in series["points"])
        return {"experiment": self.name, "method": self.method, "series": every, "conclusions": [*self.conclude(every)]}


def by_rule(every: Iterable[Json]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for series in every:
        groups.setdefault(series.get("rule", ""), []).append(series)
    return groups


def examined_a_call(point: Json) -> float:
    return float(point["examined"] / max(1, point["calls"]))


def exponent(points: Iterable[tuple[float, float]]) -> float | None:
    """The slope of the best line on log-log axes. None without two sizes to draw it through."""
    logs = [(math.log(size), math.log(value)) for size, value in points if size > 0 and value > 0]
    if len({size for size, _ in logs}) < 2:
        return None
    return round(linear_regression(*zip(*logs, strict=True)).slope, 3) + 0.0  # never -0.0


def with_exponent(series: Json) -> str:
    name: str = series["variant"]
    return name if series["exponent"] is None else f"{name} (exponent {series['exponent']:z.2f})"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of `work`. Garbage collection is paused, so that the set-up's garbage is not charged to it."""
    with collector_paused():
        started = time.process_time()
        work()
        return round(time.process_time() - started, 6)
