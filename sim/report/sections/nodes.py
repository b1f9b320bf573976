"""Nodes by NodePool and capacity type, and by zone."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sim.analysis.phrases import dollars
from sim.model.labels import RESERVED, SPOT
from sim.model.units import HOUR
from sim.report.drawing import COLOURS, GREY, from_zero, legend, line_style, picture
from sim.report.page import Block, Text, bullets, long_table
from sim.report.runs import DrawnRuns
from sim.report.series import RunSeries
from sim.report.text import label
from sim.report.time_axis import SLICES, TimeAxis

_OTHERS = "other pools"
_HATCHES = {SPOT: "////", RESERVED: "...."}
_CAPTION = "Karpenter's instances, from launch until they are gone. The colour is the NodePool, and spot is hatched."


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    if not any(run.series.nodes.lifetimes for run in runs):
        yield Text("Karpenter had no nodes.")
        return
    height = 0.9 + 1.7 * len(runs) if runs.several else 3
    yield picture("nodes", "Nodes by pool and capacity type", height, lambda figure: _draw(figure, runs), _CAPTION)
    yield picture("zones", "Nodes by zone", 0.7 + 1.5 * len(runs), lambda figure: _draw_zones(figure, runs))
    header = ("NodePool", *runs.column("Run"), "Capacity types", "Nodes at the end", "Node-hours", "Cost")
    yield from long_table(header, [*_rows(runs)], range(len(header) - 3, len(header)))
    named = ((f"{run.name}: " if runs.several else "", line) for run in runs for line in run.series.features)
    yield from bullets("Optional features", [name + line for name, line in named])


def _rows(runs: DrawnRuns) -> Iterator[tuple[str, ...]]:
    for pool in _pools(runs):
        for run in runs:
            if groups := {kind: steps for (name, kind), steps in run.series.nodes.groups.items() if name == pool}:
                hours = sum(steps.area(run.series.end_ms) for steps in groups.values()) / HOUR
                figures = f"{sum(steps.last for steps in groups.values()):,}", f"{hours:,.1f}"
                cost = dollars(run.figures.cost.by_node_pool.get(pool, 0))
                yield pool, *runs.column(run.name), ", ".join(sorted(groups)), *figures, cost


def _pools(runs: DrawnRuns) -> list[str]:
    """The most used first."""
    used: Counter[str] = Counter()
    for run in runs:
        for (pool, _), steps in run.series.nodes.groups.items():
            used[pool] += steps.area(run.series.end_ms)
    return [pool for pool, _ in used.most_common()]


def _draw(figure: Figure, runs: DrawnRuns) -> None:
    colours = dict(zip(_pools(runs), COLOURS, strict=False))
    column = figure.subplots(len(runs), squeeze=False)[:, 0]
    entries = []
    for axes, run in zip(column, runs, strict=True):
        entries += _stack(axes, runs.time_axis, run.series, colours)
        axes.update_datalim([(0, max(one.series.nodes.running.peak for one in runs))])
        runs.time_axis.shade_after(axes, run.series.end_ms)
        from_zero(axes, runs.titled("Nodes by pool", run), "nodes")
    runs.time_axis.frame(*column)
    legend(figure, entries)


def _draw_zones(figure: Figure, runs: DrawnRuns) -> None:
    zones = sorted({zone for run in runs for zone in run.series.nodes.zones})
    column = figure.subplots(len(runs), squeeze=False)[:, 0]
    entries = []
    for axes, run in zip(column, runs, strict=True):
        for zone, steps in sorted(run.series.nodes.zones.items()):
            line = runs.time_axis.plot(axes, steps, run.series.end_ms, **line_style(zones.index(zone)))
            entries.append((zone or "no zone", line))
        runs.time_axis.shade_after(axes, run.series.end_ms)
        from_zero(axes, runs.titled("Nodes by zone", run), "nodes")
    runs.time_axis.frame(*column)
    legend(figure, entries)


def _stack(axes: Axes, time_axis: TimeAxis, series: RunSeries, colours: dict[str, str]) -> list[tuple[str, Patch]]:
    """Every layer is read at the instants that keep the peaks of the total and of each layer that has a colour."""
    groups, order = series.nodes.groups, [*colours, _OTHERS]
    leading = [series.nodes.running, *(steps for (pool, _), steps in groups.items() if pool in colours)]
    times_ms = [*sorted({at_ms for steps in leading for at_ms in steps.thinned(SLICES).times_ms}), series.end_ms]
    layers: dict[tuple[int, str], list[int]] = {}
    for (pool, kind), steps in groups.items():
        layer = order.index(pool if pool in colours else _OTHERS), kind
        layers[layer] = _raised(layers.get(layer, [0] * len(times_ms)), [steps.at(at_ms) for at_ms in times_ms])
    entries, floor = [], [0] * len(times_ms)
    for (place, kind), counts in sorted(layers.items()):
        style = _fill(colours.get(order[place], GREY), kind)
        ceiling = _raised(floor, counts)
        axes.fill_between(time_axis.scaled(times_ms), floor, ceiling, step="post", **style)
        entries.append((f"{label(order[place], 32)} ({kind or 'unknown'})", Patch(**style)))
        floor = ceiling
    return entries


def _raised(floor: list[int], counts: list[int]) -> list[int]:
    return [below + count for below, count in zip(floor, counts, strict=True)]


def _fill(colour: str, capacity_type: str) -> dict[str, Any]:
    hatch = _HATCHES.get(capacity_type)
    return {"facecolor": to_rgba(colour, 0.35 if hatch else 0.85), "edgecolor": colour, "hatch": hatch, "linewidth": 0}
