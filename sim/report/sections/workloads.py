"""Evictions and the lowest ready count of the workloads that fared worst."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sim.analysis.figures import WorkloadFigures
from sim.report.drawing import amounts, legend, picture
from sim.report.page import Block, Text, long_table
from sim.report.runs import DrawnRuns
from sim.report.text import label

_MOST_BARS = 24
_MOST_WORKLOADS = 12
_CAPTION = (
    "The lowest ready count is taken from when a workload was first fully ready, so a scale-down lowers it too. "
    "DaemonSets are left out unless they end short of pods."
)


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    every = _worst_first(runs)
    shown = every[: min(_MOST_WORKLOADS, _MOST_BARS // len(runs))]
    if not shown:
        return
    height = (1.3 if runs.several else 1.0) + len(shown) * (0.1 + 0.16 * len(runs))
    title = "Evictions and lowest ready count by workload"
    yield picture("workloads", title, height, lambda figure: _draw(figure, runs, shown), _CAPTION)
    if len(every) > len(shown):
        yield Text(
            f"The {len(shown)} worst of {len(every):,} workloads are drawn: those short of pods at the end, "
            "then the most evicted.",
            quiet=True,
        )
    header = ("Workload", *runs.column("Run"), "Desired at the end", "Ready at the end", "Evictions")
    yield from long_table(header, [*_rows(runs, every)], range(len(header) - 3, len(header)))


def _rows(runs: DrawnRuns, keys: list[str]) -> Iterator[tuple[str, ...]]:
    for key in keys:
        for run in runs:
            if entry := run.figures.workloads.get(key):
                yield key, *runs.column(run.name), f"{entry.desired:,}", f"{entry.ready:,}", f"{entry.evicted:,}"


def _worst_first(runs: DrawnRuns) -> list[str]:
    found = [
        (not entry.is_short_of_pods, -entry.evicted, -entry.desired, key)
        for run in runs
        for key, entry in run.figures.workloads.items()
        if entry.is_short_of_pods or not key.startswith("daemonset/")
    ]
    return list(dict.fromkeys(key for *_, key in sorted(found)))


def _draw(figure: Figure, runs: DrawnRuns, keys: list[str]) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    _draw_bars(left, runs, keys, "evicted")
    _draw_bars(right, runs, keys, "lowest_ready")
    left.set(title="Evictions", xlabel="pods evicted", ylim=(len(keys) - 0.5, -0.5))
    right.set(title="Lowest ready count", xlabel="pods ready")
    left.set_yticks(range(len(keys)), [label(key, 44) for key in keys])
    legend(figure, [(run.name, Patch(color=run.style["color"])) for run in runs if runs.several])


def _draw_bars(axes: Axes, runs: DrawnRuns, keys: list[str], field: str) -> None:
    thickness = 0.72 / len(runs)
    for number, run in enumerate(runs):
        entries = [run.figures.workloads.get(key) for key in keys]
        places = [row - 0.36 + (number + 0.5) * thickness for row in range(len(keys))]
        values = [(getattr(entry, field) or 0) if entry else 0 for entry in entries]
        bars = axes.barh(places, values, thickness * 0.9, color=run.style["color"])
        axes.bar_label(bars, [_note(entry, field) for entry in entries], padding=3, size=8)
    axes.set_xlim(0, max(1, axes.dataLim.x1) * (1.15 if field == "evicted" else 1.9))
    axes.grid(False)
    axes.tick_params(axis="y", length=0)
    amounts(axes.xaxis)


def _note(entry: WorkloadFigures | None, field: str) -> str:
    if entry is None:
        return "not in this run"
    count = getattr(entry, field)
    if count is None:
        return "never fully ready" if entry.is_short_of_pods else "-"
    return f"{count:,}" + (f" ({entry.desired:,} desired at the end)" if field == "lowest_ready" else "")
