"""How far the replacement of drifted nodes got, and what blocks the rest."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from sim.analysis.phrases import counted
from sim.model.units import format_duration
from sim.report.drawing import from_zero, legend, picture
from sim.report.page import Block, Text, table
from sim.report.runs import DrawnRuns
from sim.report.series import RunSeries, Steps


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    if not any(run.series.nodes.drifted.peak for run in runs):
        return
    yield from (Text(runs.attributed(_progress(run.series), run)) for run in runs)
    yield picture("drift", "Drifted nodes left, and gone, over time", 2.5, lambda figure: _draw(figure, runs))
    rows = [(f"{n:,}", *runs.column(run.name), why) for run in runs for why, n in run.series.drift_blocks.most_common()]
    yield from table(("Nodes", *runs.column("Run"), "Reason"), rows, (0,), "What blocks them at the end", most=8)


def _progress(series: RunSeries) -> str:
    drifted, gone = series.nodes.drifted, series.nodes.drifted_gone.last
    if not drifted.peak:
        return "No node drifted."
    began_ms = _began_ms(drifted)
    began = f"The drift began at {format_duration(began_ms)}"
    if drifted.last:
        left = counted(drifted.last, "node", "is", "are")
        return f"{began}. At the end, {left} still drifted and {counted(gone, 'node', 'has', 'have')} gone."
    took = format_duration(drifted.times_ms[-1] - began_ms)
    return f"{began} and was over {took} later: {counted(gone, 'node', 'was', 'were')} removed."


def _began_ms(drifted: Steps) -> int:
    return next(at_ms for at_ms, nodes in zip(drifted.times_ms, drifted.values, strict=True) if nodes)


def _draw(figure: Figure, runs: DrawnRuns) -> None:
    """A close-up, as a drift is often a small part of a run."""
    drifts = [(run.series.nodes.drifted, run.series.end_ms) for run in runs if run.series.nodes.drifted.peak]
    until_ms = max(end_ms if drifted.last else drifted.times_ms[-1] for drifted, end_ms in drifts)
    time_axis = runs.time_axis.close_up(min(_began_ms(drifted) for drifted, _ in drifts), until_ms)
    left, right = figure.subplots(1, 2)
    for run in runs:
        time_axis.plot(left, run.series.nodes.drifted, run.series.end_ms, **run.style)
        time_axis.plot(right, run.series.nodes.drifted_gone, run.series.end_ms, **run.style)
    for axes, title in ((left, "Drifted and still running"), (right, "Drifted and gone")):
        from_zero(axes, title, "nodes")
        time_axis.frame(axes)
    legend(figure, runs.legend_entries())
