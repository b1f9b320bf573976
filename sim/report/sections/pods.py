"""Pods running, ready and pending, and how long they waited."""

from collections.abc import Iterator
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.model.units import MINUTE, SECOND
from sim.report.drawing import QUIET, from_zero, legend, pending_panel, picture
from sim.report.page import Block, table
from sim.report.runs import DrawnRuns

_CAPTION = (
    "Running and ready pods leave out those of DaemonSets, and those that are terminating. "
    "The wait is from a pod's creation to its binding; a pod that was never bound is not in that curve."
)


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    title = "Pods running, ready and pending over time, and their wait for a node"
    yield picture("pods", title, 3.8, lambda figure: _draw(figure, runs), _CAPTION)
    rows = [
        (f"{pods:,}", *runs.column(run.name), reason)
        for run in runs
        for reason, pods in run.figures.pods.pending_reasons.items()
    ]
    yield from table(("Pods", *runs.column("Run"), "Reason"), rows, (0,), "Why pods are pending at the end", most=10)


def _draw(figure: Figure, runs: DrawnRuns) -> None:
    panels = figure.subplot_mosaic([["running", "waits"], ["pending", "waits"]], width_ratios=[2.3, 1])
    for run in runs:
        runs.time_axis.plot(panels["running"], run.series.running, run.series.end_ms, **run.style)
        ready = runs.time_axis.points(run.series.ready, run.series.end_ms)
        panels["running"].fill_between(*ready, step="post", color=run.style["color"], alpha=0.2, linewidth=0)
        runs.time_axis.plot(panels["pending"], run.series.pending, run.series.end_ms, **run.style)
    from_zero(panels["running"], "Running (line) and ready (shaded)", "pods")
    pending_panel(panels["pending"], "Pending", max(run.series.pending.peak for run in runs))
    runs.time_axis.frame(panels["running"], panels["pending"])
    _draw_waits(panels["waits"], runs)
    legend(figure, runs.legend_entries())


def _draw_waits(axes: Axes, runs: DrawnRuns) -> None:
    longest_ms = max(SECOND, *(max(run.series.waits_ms, default=0) for run in runs))
    per, unit = (MINUTE, "minutes") if longest_ms > 5 * MINUTE else (SECOND, "seconds")
    for run in runs:
        waits, total = sorted(run.series.waits_ms), run.series.waits_ms.total()
        shares = [100 * seen / total for seen in accumulate(run.series.waits_ms[wait] for wait in waits)]
        if shares:
            times = [wait / per for wait in (0, *waits, longest_ms * 1.1)]
            axes.step(times, [0, *shares, 100], where="post", **run.style)
    if not axes.lines:
        axes.text(0.5, 0.5, "no pod was bound", transform=axes.transAxes, ha="center", color=QUIET)
    axes.set(title="Wait for a node", xlabel=f"wait ({unit})", ylabel="pods bound within it (%)")
    axes.set(xlim=(-0.02 * longest_ms / per, 1.1 * longest_ms / per), ylim=(-2, 104))
