"""The pods that each workload's load needed, those that it had, and what the difference was spent waiting for."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sim.analysis.phrases import duration
from sim.analysis.shortfall import WAITS
from sim.model.plain import Json
from sim.report.drawing import BLUE, GREEN, INK, ORANGE, RED, from_zero, legend, picture
from sim.report.page import Block, Text
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.series.load import PodSeries, pod_series_of
from sim.report.series.steps import Steps
from sim.report.text import label
from sim.report.time_axis import TimeAxis

_MOST_PANELS = 4
_LINES: dict[str, Json] = {
    "needed": {"color": INK, "linestyle": (0, (1, 1.2)), "zorder": 4},
    "desired": {"color": ORANGE, "linestyle": (0, (4, 2)), "zorder": 3},
    "ready": {"color": BLUE},
}
_WAIT_NAMES = dict(zip(WAITS, ("autoscaler", "at a limit", "node", "pod start"), strict=True))
_WAIT_COLOURS = (ORANGE, RED, GREEN, BLUE)
_CAPTION = (
    "Needed is the fewest ready pods at which the autoscaler would ask for no more. "
    "The bars split the time with fewer than that by what the last missing pod was waiting for."
)


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    every = _worst_first(runs)
    keys = every[: max(1, _MOST_PANELS // len(runs))]
    panels = [(run, key, series) for run in runs for key, series in _series_of(run, keys).items()]
    if not panels:
        return
    panels.sort(key=lambda panel: keys.index(panel[1]))
    title, height = "Needed, desired and ready pods", 0.9 + 1.9 * len(panels)
    yield picture("load", title, height, lambda figure: _draw(figure, runs, panels), _CAPTION)
    if len(every) > len(keys):
        yield Text(f"Of {len(every):,} workloads with a load, those that were short for longest are drawn.", quiet=True)


def _worst_first(runs: DrawnRuns) -> list[str]:
    entries = ((key, entry) for run in runs for key, entry in run.summary["workloads"].items())
    found = sorted((-entry["shortSeconds"], key) for key, entry in entries if "shortSeconds" in entry)
    return list(dict.fromkeys(key for _, key in found))


def _series_of(run: DrawnRun, keys: list[str]) -> dict[str, PodSeries]:
    own = [key for key in keys if "shortSeconds" in run.summary["workloads"].get(key, ())]
    return pod_series_of(run.series.run, own) if own else {}


def _draw(figure: Figure, runs: DrawnRuns, panels: list[tuple[DrawnRun, str, PodSeries]]) -> None:
    close_up = _close_up(runs, panels)
    widths = [2, 1.3, 0.8] if close_up else [3, 1]
    rows = figure.subplots(len(panels), len(widths), squeeze=False, width_ratios=widths)
    entries = [run.summary["workloads"][key] for run, key, _ in panels]
    longest = max(seconds for entry in entries for seconds in entry["shortSecondsByWait"].values())
    for row, (run, key, series), entry in zip(rows, panels, entries, strict=True):
        _draw_pods(row[0], runs.time_axis, run, series, runs.titled(label(key, 36), run, 24))
        if close_up:
            _draw_pods(row[1], close_up, run, series, "Close-up")
        _draw_split(row[-1], entry, longest)
    runs.time_axis.frame(*rows[:, 0])
    if close_up:
        close_up.frame(*rows[:, 1])
    lines = [(name, Line2D([], [], **style)) for name, style in _LINES.items()]
    legend(figure, [*lines, ("short", Patch(color=RED, alpha=0.15))])


def _close_up(runs: DrawnRuns, panels: list[tuple[DrawnRun, str, PodSeries]]) -> TimeAxis | None:
    """Of the longest shortfall, if it is too brief to be read on the axis of the whole run."""
    spans = []
    for run, _, series in panels:
        is_short = _is_short(series)
        ends_ms = [*is_short.times_ms[1:], run.series.end_ms]
        spans += [span for *span, short in zip(is_short.times_ms, ends_ms, is_short.values, strict=True) if short]
    from_ms, to_ms = max(spans, key=lambda span: span[1] - span[0], default=(0, runs.time_axis.end_ms))
    return runs.time_axis.close_up(from_ms, to_ms) if 5 * (to_ms - from_ms) < runs.time_axis.end_ms else None


def _is_short(series: PodSeries) -> Steps:
    is_short = Steps()
    for at_ms in sorted({*series.needed.times_ms, *series.ready.times_ms}):
        is_short.set(at_ms, int(series.ready.at(at_ms) < series.needed.at(at_ms)))
    return is_short


def _draw_pods(axes: Axes, time_axis: TimeAxis, run: DrawnRun, series: PodSeries, title: str) -> None:
    for name, style in _LINES.items():
        time_axis.plot(axes, getattr(series, name), run.series.end_ms, **style)
    times, tops = time_axis.points(_is_short(series), run.series.end_ms)
    along = axes.get_xaxis_transform()
    axes.fill_between(times, tops, step="post", transform=along, color=RED, alpha=0.15, linewidth=0)
    from_zero(axes, title, "pods")


def _draw_split(axes: Axes, entry: Json, longest: float) -> None:
    lengths = [entry["shortSecondsByWait"][wait] for wait in WAITS]
    bars = axes.barh(list(_WAIT_NAMES.values()), lengths, 0.6, color=_WAIT_COLOURS)
    axes.bar_label(bars, list(map(duration, lengths)), padding=3, size=8)
    axes.set(title=f"Short for {duration(entry['shortSeconds'])}", xlim=(0, 1.4 * longest or 1), xticks=[])
    axes.invert_yaxis()
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(axis="y", length=0)
