"""The timeline of a report's first screen: incidents, above the nodes and the pending pods."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.analysis.incident_text import length_of
from sim.model.plain import Json
from sim.model.units import SECOND
from sim.report.drawing import BLUE, RED, from_zero, legend, pending_panel, picture
from sim.report.page import Picture
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.text import label

_Lanes = dict[tuple[str, str], list[Json]]
"""The incidents of each run and kind."""

_TITLE = "Incidents, nodes and pending pods over time"
_WIDE_INCHES, _NARROW_INCHES = 7.4, 4.0
_LANE_INCHES = 0.19
_PANEL_INCHES = 0.95
LETTERS = "ABC"
"""The names of the incidents that the first screen tells."""
_LETTER: dict[str, Any] = {
    "xytext": (-2, 0),
    "textcoords": "offset points",
    "horizontalalignment": "right",
    "verticalalignment": "center",
    "size": 8,
    "weight": "bold",
    "annotation_clip": False,
    "bbox": {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85},
}


def timeline(runs: DrawnRuns, told: list[Json]) -> Picture:
    """The incidents in `told` carry their letters, and are shaded across the panels."""
    lanes: _Lanes = {}
    for run in runs:
        for incident in run.summary.get("incidents", ()):
            lanes.setdefault((run.name, incident["kind"]), []).append(incident)
    height = 0.4 + 2 * _PANEL_INCHES + _lanes_inches(lanes) + 0.3 * runs.several

    def draw(figure: Figure) -> None:
        _draw(figure, runs, lanes, told)

    wide, narrow = (picture("timeline", _TITLE, height, draw, width_inches=w) for w in (_WIDE_INCHES, _NARROW_INCHES))
    return Picture(wide.name, wide.title, "", wide.png, narrow.png)


def _lanes_inches(lanes: _Lanes) -> float:
    return _LANE_INCHES * (len(lanes) + 1) if lanes else 0


def _draw(figure: Figure, runs: DrawnRuns, lanes: _Lanes, told: list[Json]) -> None:
    heights = [_lanes_inches(lanes)] * bool(lanes) + [_PANEL_INCHES, _PANEL_INCHES]
    *_, nodes, pending = column = figure.subplots(len(heights), height_ratios=heights)
    for run in runs:
        runs.time_axis.plot(nodes, run.series.nodes.running, run.series.end_ms, **run.style)
        runs.time_axis.plot(pending, run.series.pending, run.series.end_ms, **run.style)
    from_zero(nodes, "Nodes", "")
    pending_panel(pending, "Pending pods", max(run.series.pending.peak for run in runs))
    pending.set_ylabel("")
    if lanes:
        _draw_lanes(column[0], runs, lanes, told)
    for incident in told:
        start, length = _extent(runs, runs.drawn[0], incident)
        for axes in (nodes, pending):
            axes.axvspan(start, start + length, color=RED, alpha=0.1, linewidth=0)
    runs.time_axis.without_marks().frame(*column)
    pending.set_xlabel("")
    legend(figure, runs.legend_entries())


def _draw_lanes(axes: Axes, runs: DrawnRuns, lanes: _Lanes, told: list[Json]) -> None:
    by_name = {run.name: run for run in runs}
    for row, ((name, _), incidents) in enumerate(lanes.items()):
        run = by_name[name]
        colours = [run.style["color"] if runs.several else RED if one in told else BLUE for one in incidents]
        extents = [_extent(runs, run, incident) for incident in incidents]
        axes.broken_barh(extents, (row - 0.35, 0.7), color=colours, linewidth=0.9)  # the edge shows a brief one
        for incident, (start, _) in zip(incidents, extents, strict=True):
            if incident in told:
                axes.annotate(LETTERS[told.index(incident)], (start, row), **_LETTER)
    axes.set_yticks(range(len(lanes)), [label(kind) for _, kind in lanes])
    axes.set(ylim=(len(lanes) - 0.5, -0.5), title="Incidents, until they recovered")
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)


def _extent(runs: DrawnRuns, run: DrawnRun, incident: Json) -> tuple[float, float]:
    """The start and the length of an incident, in the units of the axis."""
    length_ms = length_of(incident, run.summary) * SECOND
    start, length = runs.time_axis.scaled([round(incident["atSeconds"] * SECOND), round(length_ms)])
    return start, length
