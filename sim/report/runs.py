"""The runs of one report, with what every section needs to draw them together."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.lines import Line2D

from sim.analysis.figures import Figures
from sim.analysis.finding_groups import every_finding
from sim.analysis.history import StoredRun
from sim.model.labels import HOSTNAME
from sim.model.plain import Json
from sim.report.drawing import COLOURS, LegendEntries, line_style
from sim.report.series import RunSeries, series_of
from sim.report.series.marks import marks_of
from sim.report.text import label
from sim.report.time_axis import TimeAxis

ConstraintKey = tuple[str, int, str]

MOST_RUNS_DRAWN = len(COLOURS)
_MOST_CONSTRAINTS_DRAWN = 6
_STATUSES = ("unsatisfiable", "skewed", "satisfied")


@dataclass(frozen=True)
class DrawnRun:
    """One run of a report, with its time series and its line style."""

    name: str
    """It is unique in the report."""
    series: RunSeries
    style: dict[str, Any]

    @property
    def summary(self) -> Json:
        return self.series.summary

    @cached_property
    def figures(self) -> Figures:
        return Figures.from_summary(self.summary)


class DrawnRuns:
    """The runs of one report. Iterating gives those that are drawn; the others appear only in tables."""

    def __init__(self, stored: Sequence[StoredRun]) -> None:
        self.stored = dict(zip(_names(stored), stored, strict=True))
        first = list(self.stored.items())[:MOST_RUNS_DRAWN]
        self.constraints = _worst_first([run for _, run in first])
        self.followed = self.constraints[:_MOST_CONSTRAINTS_DRAWN]
        self.drawn = [
            DrawnRun(name, series_of(run, self._entries(run)), line_style(index))
            for index, (name, run) in enumerate(first)
        ]
        self.summaries = {name: run.summary for name, run in self.stored.items()} | {r.name: r.summary for r in self}
        self.marks = {run.name: marks_of(run.series.run.scenario, run.series.end_ms) for run in self}
        instants = sorted({at_ms for marks in self.marks.values() for at_ms in marks})
        starts = {run.series.run.scenario.start_ms for run in self}
        epoch_ms = starts.pop() if len(starts) == 1 else None
        self.time_axis = TimeAxis(max(run.series.end_ms for run in self), instants, epoch_ms=epoch_ms)
        self.several = len(stored) > 1

    def __iter__(self) -> Iterator[DrawnRun]:
        return iter(self.drawn)

    def __len__(self) -> int:
        return len(self.drawn)

    def legend_entries(self) -> LegendEntries:
        """A single run needs none."""
        return [(run.name, Line2D([], [], **run.style)) for run in self] if self.several else []

    def titled(self, title: str, run: DrawnRun, longest: int = 40) -> str:
        """For a panel that shows one run."""
        return f"{title}: {label(run.name, longest)}" if self.several else title

    def attributed(self, sentence: str, run: DrawnRun) -> str:
        """For a sentence about one run."""
        return f"{run.name}: {sentence}" if self.several else sentence

    def column(self, text: str) -> list[str]:
        """The cell that names a row's run, which the report of a single run does without."""
        return [text] if self.several else []

    def gathered(self, items_of: Callable[[StoredRun], Sequence[str]]) -> list[str]:
        """Each item once. One that only some of the runs have says which."""
        owners: dict[str, list[str]] = {}
        for name, run in self.stored.items():
            for item in dict.fromkeys(items_of(run)):
                owners.setdefault(item, []).append(name)
        return [item if len(by) == len(self.stored) else f"{', '.join(by)}: {item}" for item, by in owners.items()]

    def _entries(self, run: StoredRun) -> list[Json]:
        own = entries_of(run.summary)
        return [own[key] for key in self.followed if key in own]


def entries_of(summary: Json) -> dict[ConstraintKey, Json]:
    return {key_of(entry): entry for entry in summary.get("constraints", ())}


def key_of(entry: Json) -> ConstraintKey:
    return entry["subject"], entry["index"], entry["topologyKey"]


def _names(runs: Sequence[StoredRun]) -> list[str]:
    uses = Counter(run.name for run in runs)
    names = [run.name if uses[run.name] == 1 else f"{run.name} (run {run.id})" for run in runs]
    return names if len(set(names)) == len(names) else [f"{n}. {run.name}" for n, run in enumerate(runs, start=1)]


def _worst_first(runs: Sequence[StoredRun]) -> list[ConstraintKey]:
    """By status, then those that a finding is about, then zones before nodes, then the closest to its limit."""
    with_findings = {finding["subject"] for run in runs for finding in every_finding(run.summary)}

    def rank(entry: Json) -> tuple[float, ...]:
        strain = (entry["skew"] or 0) / (entry["maxSkew"] or 1)
        pods, by_node = sum(entry["counts"].values()), entry["topologyKey"] == HOSTNAME
        return (
            _STATUSES.index(entry["status"]),
            entry["subject"] not in with_findings,
            not pods,
            by_node,
            -strain,
            -pods,
        )

    entries = sorted((entry for run in runs for entry in run.summary.get("constraints", ())), key=rank)
    return list(dict.fromkeys(map(key_of, entries)))
