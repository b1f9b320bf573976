"""What the nodes cost, against what their pods ask for."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sim.model.resources import CPU, MEMORY, STORAGE
from sim.model.units import GIB
from sim.report.drawing import QUIET, from_zero, legend, picture
from sim.report.page import Block, table
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.series import RunSeries
from sim.report.text import label

_UNITS = {CPU: ("CPU", "cores", 1000), MEMORY: ("Memory", "GiB", GIB)}
_CAPTION = "The shade is what Karpenter's nodes can hold; the line is what their pods request, DaemonSets included."


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    if not any(run.series.nodes.lifetimes for run in runs):
        return
    resources = _resources(runs)
    title = "Cost an hour, and requested against allocatable resources"
    yield picture("cost", title, 4.4, lambda figure: _draw(figure, runs, resources), _CAPTION)
    header = (*runs.column("Run"), *(f"{_unit(name)[0]} requested" for name in resources), "Cost a requested core-hour")
    rows = [
        (*runs.column(run.name), *(_share(run.series, name) for name in resources), _core_price(run.series))
        for run in runs
    ]
    yield from table(header, rows, range(len(runs.column("Run")), len(header)), "Over the whole run")


def _resources(runs: DrawnRuns) -> list[str]:
    """CPU, memory, and the first device that pods ask for, such as a GPU."""
    asked = {name for run in runs for name, steps in run.series.nodes.requested.items() if steps.peak}
    devices = [name for name in asked - {*_UNITS, STORAGE} if not name.startswith("hugepages-")]
    return [*_UNITS, *sorted(devices, key=lambda name: ("gpu" not in name, name))[:1]]


def _unit(resource: str) -> tuple[str, str, int]:
    return _UNITS.get(resource, (resource, "devices", 1))


def _share(series: RunSeries, resource: str) -> str:
    held = series.nodes.allocatable[resource].area(series.end_ms)
    return f"{series.nodes.requested[resource].area(series.end_ms) / held:.0%} of allocatable" if held else "-"


def _core_price(series: RunSeries) -> str:
    cores = series.nodes.requested[CPU].area(series.end_ms) / 1000
    return f"${series.nodes.price.area(series.end_ms) / series.price_of_a_dollar / cores:,.4f}" if cores else "-"


def _draw(figure: Figure, runs: DrawnRuns, resources: list[str]) -> None:
    panels = figure.subplot_mosaic([["cost" for _ in resources], [*resources]])
    for run in runs:
        series = run.series
        runs.time_axis.plot(panels["cost"], series.nodes.price, series.end_ms, series.price_of_a_dollar, **run.style)
    from_zero(panels["cost"], "Cost", "dollars an hour", whole=False)
    for resource in resources:
        title, unit, per = _unit(resource)
        if resource == MEMORY and any(run.series.nodes.allocatable[MEMORY].peak > 10_000 * GIB for run in runs):
            unit, per = "TiB", 1024 * GIB
        for run in runs:
            _draw_use(panels[resource], runs, run, resource, per)
        from_zero(panels[resource], label(title, 30), unit, whole=per == 1)
    for axes in panels.values():
        runs.time_axis.frame(axes)
    colour = QUIET if runs.several else runs.drawn[0].style["color"]
    key = [("requested", Line2D([], [], color=colour)), ("allocatable", Patch(color=colour, alpha=0.2, linewidth=0))]
    legend(figure, [*runs.legend_entries(), *key])


def _draw_use(axes: Axes, runs: DrawnRuns, run: DrawnRun, resource: str, per: int) -> None:
    nodes, end_ms = run.series.nodes, run.series.end_ms
    times, values = runs.time_axis.points(nodes.allocatable[resource], end_ms, per)
    axes.fill_between(times, values, step="post", color=run.style["color"], alpha=0.2 / len(runs) ** 0.5, linewidth=0)
    runs.time_axis.plot(axes, nodes.requested[resource], end_ms, per, **run.style)
