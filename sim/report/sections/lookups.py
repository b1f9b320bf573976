"""The work that Karpenter's two lookups did."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from sim.report.drawing import amounts, picture
from sim.report.page import Block, table
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.text import label

_CAPTION = "Counted as the simulation ran. Shortcuts skip lookups; with engine.shortcuts: false, none is skipped."


class _Lookup(NamedTuple):
    """One of Karpenter's lookups, and the names of its counters."""

    name: str
    """In a summary's `lookups`."""
    uses: str
    unit: str

    def setting(self, run: DrawnRun) -> str:
        return str(getattr(run.series.run.scenario.karpenter, f"{self.name}_lookup"))

    def counts(self, run: DrawnRun) -> tuple[int, int, float]:
        counted = run.summary["lookups"][self.name]
        return counted[self.uses], counted["examined"], counted["examined"] / max(1, counted[self.uses])


_LOOKUPS = (
    _Lookup("domain", "calls", "domains examined a call"),
    _Lookup("interruption", "messages", "objects examined a message"),
)


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    counted = [run for run in runs if "lookups" in run.summary]
    header = ("Lookup", *runs.column("Run"), "Setting", "Uses", "Examined", "Examined a use")
    rows = [_row(runs, lookup, run) for lookup in _LOOKUPS for run in counted]
    yield from table(header, rows, range(len(header) - 3, len(header)))
    if used := [lookup for lookup in _LOOKUPS if any(lookup.counts(run)[0] for run in counted)]:
        height = 0.9 + 0.28 * len(counted)
        yield picture("lookups", "Work for each lookup", height, lambda figure: _draw(figure, counted, used), _CAPTION)


def _row(runs: DrawnRuns, lookup: _Lookup, run: DrawnRun) -> tuple[str, ...]:
    uses, examined, each = lookup.counts(run)
    figures = f"{uses:,} {lookup.uses}", f"{examined:,}", f"{each:,.1f}" if uses else "-"
    return lookup.name, *runs.column(run.name), lookup.setting(run), *figures


def _draw(figure: Figure, runs: list[DrawnRun], lookups: list[_Lookup]) -> None:
    for axes, lookup in zip(figure.subplots(1, len(lookups), squeeze=False)[0], lookups, strict=True):
        work = [lookup.counts(run)[2] for run in runs]
        bars = axes.barh(range(len(runs)), work, 0.6, color=[run.style["color"] for run in runs])
        notes = [f"{each:,.1f} ({lookup.setting(run)})" for each, run in zip(work, runs, strict=True)]
        axes.bar_label(bars, notes, padding=3, size=8)
        axes.set_yticks(range(len(runs)), [label(run.name, 24) for run in runs])
        axes.set(title=f"{lookup.name.capitalize()} lookup", xlabel=lookup.unit)
        axes.set(xlim=(0, max(1, *work) * 1.45), ylim=(len(runs) - 0.5, -0.5))
        axes.grid(False)
        amounts(axes.xaxis, whole=False)
