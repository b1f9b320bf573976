"""The report of a scaling experiment."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from sim.analysis.phrases import capitalized
from sim.experiments.scale import VIEWS
from sim.experiments.scale.experiment import Column, View, by_rule, with_exponent
from sim.model.plain import Json
from sim.report.drawing import RED, legend, line_style, mark_thousands, picture
from sim.report.page import Block, Code, Page, Section, Text, bullets, table

_CAPTION = "Both axes are logarithmic: a slope of 1 is growth in proportion to size, and a level line is none."


def page_of(document: Json) -> Page:
    view = VIEWS[document["experiment"]]
    tables = [
        block
        for title, header, rows in view.tables(document)
        for block in table(header, rows, range(1, len(header)), title, most=len(rows))
    ]
    method: list[Block] = [Text(document["method"]), Text("To repeat this:"), Code(document["command"])]
    return Page(
        view.heading(document),
        bullets("Found", document["conclusions"]),
        [Section("Growth", [*_pictures(view, document)]), Section("Figures", tables), Section("Method", method)],
    )


def _pictures(view: View, document: Json) -> Iterator[Block]:
    for rule, group in by_rule(document["series"]).items():
        name = "-".join(re.findall(r"\w+", rule.lower())) or "growth"
        yield picture(name, rule or view.title, 3.4, partial(_draw, view, rule, group))
    if view.is_logarithmic:
        yield Text(_CAPTION, quiet=True)


def _draw(view: View, rule: str, group: list[Json], figure: Figure) -> None:
    columns = [column for column in view.columns if column.drawn]
    panels = figure.subplots(1, len(columns), squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        _draw_sizes(axes, [point["size"] for point in group[0]["points"]])
        (_draw_logarithmic if view.is_logarithmic else _draw_linear)(axes, column, group)
        axes.set(title=column.title, xlabel=view.size)
    if rule:
        figure.suptitle(capitalized(rule), x=0.01, ha="left", fontweight="bold")
    names = [with_exponent(series) if view.draws_fit else series["variant"] for series in group]
    legend(figure, zip(names, panels[0].lines, strict=False))


def _draw_sizes(axes: Axes, sizes: list[int]) -> None:
    axes.set(xscale="log", xlim=(sizes[0] / 1.15, sizes[-1] * 1.15))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())


def _draw_lines(axes: Axes, read: Callable[[Json], float], group: list[Json]) -> None:
    for index, series in enumerate(group):
        sizes = [point["size"] for point in series["points"]]
        values = list(map(read, series["points"]))
        axes.plot(sizes, values, marker="o", markersize=4, **line_style(index))


def _draw_linear(axes: Axes, column: Column, group: list[Json]) -> None:
    _draw_lines(axes, column.read, group)
    top = column.top or axes.get_ylim()[1]
    axes.set_ylim(-0.04 * top, 1.04 * top)


def _draw_logarithmic(axes: Axes, column: Column, group: list[Json]) -> None:
    _draw_lines(axes, lambda point: column.read(point) or float("nan"), group)  # a log axis has no 0
    if column.limit:
        _draw_limits(axes, column.limit, group)
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(low / 1.3, high * 1.3)
    axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high / low > 100 else (1, 2, 5)))
    mark_thousands(axes.yaxis)
    axes.yaxis.set_minor_locator(NullLocator())


def _draw_limits(axes: Axes, key: str, group: list[Json]) -> None:
    for limit in sorted({series[key] for series in group}):
        bound = [series["variant"] for series in group if series[key] == limit]
        text = f"{limit} s {key.removesuffix('Seconds')}"
        if len(bound) < len(group):
            text += f": {', '.join(bound)}"
        axes.axhline(limit, color=RED, linewidth=0.9)
        axes.text(0.01, limit, text, color=RED, va="bottom", transform=axes.get_yaxis_transform())
