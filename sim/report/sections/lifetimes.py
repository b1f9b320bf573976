"""Each node's life as a bar, coloured by why it ended."""

import statistics
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sim.model.units import format_rounded_duration
from sim.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, amounts, legend, picture
from sim.report.page import Block, table
from sim.report.runs import DrawnRuns
from sim.report.series import Lifetime
from sim.report.text import label
from sim.report.time_axis import TimeAxis

_RUNNING, _STILL_DRIFTED, _OTHER = "still running", "running, drifted", "other"
_COLOURS = {
    _RUNNING: GREY,
    _STILL_DRIFTED: PINK,
    "drifted": BLUE,
    "underutilized": ORANGE,
    "empty": SKY,
    "expired": GREEN,
    "interrupted": RED,
    _OTHER: INK,
}
_MOST_BARS = 400
_MOST_NAMED = 20


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    most = max(len(run.series.nodes.lifetimes) for run in runs)
    if not most:
        return
    caption = "A bar runs from an instance's launch until it is gone, and its colour says why it was removed."
    if most > _MOST_BARS:
        caption += f" Of {most:,} nodes, {_MOST_BARS} evenly spaced ones are drawn; the table counts them all."
    height = 0.8 + len(runs) * min(0.75 + 0.16 * most, 3.9 if len(runs) < 3 else 2.4)
    yield picture("lifetimes", "The lifetime of each node", height, lambda figure: _draw(figure, runs), caption)
    header = ("Why it was removed", *runs.column("Run"), "Nodes", "Shortest lifetime", "Median", "Longest")
    yield from table(header, sorted(_rows(runs)), range(len(header) - 4, len(header)), most=30)


def _rows(runs: DrawnRuns) -> Iterator[tuple[str, ...]]:
    for run in runs:
        lives: dict[str, list[int]] = {}
        for life in run.series.nodes.lifetimes:
            if life.end_ms is not None:
                lives.setdefault(life.reason, []).append(life.end_ms - life.start_ms)
        for reason, lengths in lives.items():
            spread = min(lengths), statistics.median_low(lengths), max(lengths)
            yield reason, *runs.column(run.name), f"{len(lengths):,}", *map(format_rounded_duration, spread)


def _draw(figure: Figure, runs: DrawnRuns) -> None:
    column = figure.subplots(len(runs), squeeze=False)[:, 0]
    for axes, run in zip(column, runs, strict=True):
        _draw_bars(axes, runs.time_axis, run.series.nodes.lifetimes, run.series.end_ms)
        runs.time_axis.shade_after(axes, run.series.end_ms)
        axes.set_title(runs.titled("Nodes in order of launch", run))
    runs.time_axis.frame(*column)
    legend(figure, _legend_entries([life for run in runs for life in run.series.nodes.lifetimes]))


def _draw_bars(axes: Axes, time_axis: TimeAxis, lives: Sequence[Lifetime], end_ms: int) -> None:
    stride = max(1, len(lives) / _MOST_BARS)
    places = [int(number * stride) for number in range(min(len(lives), _MOST_BARS))]
    half = stride * (0.36 if len(lives) <= 100 else 0.5)
    least_ms = time_axis.length_ms // 500
    bars = []
    for place in places:
        life, row = lives[place], place + 1
        until_ms = max(end_ms if life.end_ms is None else life.end_ms, life.start_ms + least_ms)
        start, end = time_axis.scaled([life.start_ms, until_ms])
        bars.append([(start, row - half), (end, row - half), (end, row + half), (start, row + half)])
    colours = [_COLOURS[_ending(lives[place])] for place in places]
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0, antialiased=False, zorder=2))
    axes.set_ylim(len(lives) + 0.7, 0.3 - 0.06 * len(lives))
    axes.grid(False)
    if len(lives) <= _MOST_NAMED and len(lives) * 0.13 < axes.bbox.height / axes.figure.dpi:
        axes.set_yticks(range(1, len(lives) + 1), [label(life.name, 28) for life in lives], size=8)
    else:
        axes.set_ylabel("nodes")
        amounts(axes.yaxis)


def _legend_entries(lives: Sequence[Lifetime]) -> list[tuple[str, Patch]]:
    endings = set(map(_ending, lives))
    return [(ending, Patch(color=colour)) for ending, colour in _COLOURS.items() if ending in endings]


def _ending(life: Lifetime) -> str:
    if life.end_ms is None:
        return _RUNNING if life.drifted_ms is None else _STILL_DRIFTED
    return life.reason if life.reason in _COLOURS else _OTHER
