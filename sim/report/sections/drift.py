"""How far the replacement of drifted nodes got, and what holds it back."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from sim.analysis.phrases import counted
from sim.analysis.series import RunSeries
from sim.model.units import format_duration
from sim.report.drawing import from_zero, legend, picture
from sim.report.page import Block, Text, table
from sim.report.runs import Runs


def blocks(runs: Runs) -> Iterator[Block]:
    if not any(run.series.nodes.drifted.peak for run in runs):
        return
    yield from (Text(f"{run.name}: " * runs.several + _progress(run.series)) for run in runs)
    yield picture("drift", "Drifted nodes left, and gone, over time", 2.5, lambda figure: _draw(figure, runs))
    rows = [(f"{n:,}", *runs.column(run.name), why) for run in runs for why, n in run.series.drift_blocks.most_common()]
    yield from table(("Nodes", *runs.column("Run"), "Reason"), rows, (0,), "What blocks them at the end", most=8)


def _progress(series: RunSeries) -> str:
    drifted, gone = series.nodes.drifted, series.nodes.drifted_gone.last
    if not drifted.peak:
        return "No node drifted."
    began_ms = next(at_ms for at_ms, nodes in zip(drifted.times_ms, drifted.values, strict=True) if nodes)
    began = f"The drift began at {format_duration(began_ms)}"
    if drifted.last:
        left = counted(drifted.last, "node", "is", "are")
        return f"{began}. At the end, {left} still drifted and {counted(gone, 'node', 'has', 'have')} gone."
    return f"{began} and took {format_duration(drifted.times_ms[-1] - began_ms)}, with {counted(gone, 'node')} gone."


def _draw(figure: Figure, runs: Runs) -> None:
    left, right = figure.subplots(1, 2)
    runs.overlay(left, lambda series: series.nodes.drifted)
    runs.overlay(right, lambda series: series.nodes.drifted_gone)
    for axes, title in ((left, "Drifted and still running"), (right, "Drifted and gone")):
        from_zero(axes, title, "nodes")
        runs.clock.frame(axes)
    legend(figure, runs.key())
