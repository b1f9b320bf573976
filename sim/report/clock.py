"""The time axis that a report's figures share, and steps drawn along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from sim.analysis.series import Steps
from sim.model.units import DAY, HOUR, MINUTE, SECOND
from sim.report.drawing import GREY, QUIET

SLICES = 500
MOST_NUMBERED_MARKS = 12
_MOST_TICKS = 300
_UNITS = ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes"))


@dataclass(frozen=True)
class Clock:
    end_ms: int
    marks_ms: Sequence[int] = ()
    """When the timeline had an input."""
    start_ms: int = 0

    @property
    def unit(self) -> tuple[int, str]:
        return next((unit for unit in _UNITS if self.end_ms >= 3 * unit[0]), (SECOND, "seconds"))

    def scaled(self, times_ms: Sequence[int]) -> list[float]:
        length_ms, _ = self.unit
        return [at_ms / length_ms for at_ms in times_ms]

    def plot(self, axes: Axes, steps: Steps, end_ms: int, per: float = 1, **style: Any) -> Line2D:
        """Values are divided by `per`. A dot marks the run's end, so that a shorter run does not seem to vanish."""
        thin = steps.thinned(SLICES)
        times, values = self.scaled([*thin.times_ms, end_ms]), [value / per for value in (*thin.values, thin.last)]
        style = {"linewidth": 1.0 if len(values) > SLICES else 1.6, **style}
        (line,) = axes.step(times, values, where="post", **style)
        axes.plot(times[-1], values[-1], "o", markersize=3.5, color=line.get_color())
        return line

    def close(self, axes: Axes, end_ms: int) -> None:
        """Grey out the rest of a panel whose one run ended before another did."""
        start, end = self.scaled([end_ms, self.end_ms])
        if end - start > 0.01 * end:
            axes.axvspan(start, end, color="#f0f2f5", linewidth=0, zorder=1.4)
        if end - start > 0.12 * end:
            along = axes.get_xaxis_transform()
            axes.text((start + end) / 2, 0.5, "run ended", transform=along, ha="center", size=8, color=QUIET)

    def frame(self, *column: Axes) -> None:
        """Finish panels that stand one above the other: limits and inputs on each, the unit under the last."""
        start, end = self.scaled([self.start_ms, max(self.end_ms, SECOND)])
        for axes in column:
            axes.set_xlim(start - 0.01 * (end - start), end + 0.015 * (end - start))
            axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 3, 5, 6, 10]))
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)
            axes.tick_params(labelbottom=axes is column[-1])
            self._mark(axes, numbered=axes is column[0])
        column[-1].set_xlabel(f"time since the start ({self.unit[1]})")

    def _mark(self, axes: Axes, numbered: bool) -> None:
        along = axes.get_xaxis_transform()
        if len(self.marks_ms) > MOST_NUMBERED_MARKS:
            apart = {at_ms * _MOST_TICKS // max(1, self.end_ms): at_ms for at_ms in self.marks_ms}
            axes.vlines(self.scaled([*apart.values()]), 0.96, 1, transform=along, color=QUIET, linewidth=0.6)
            return
        times, room = self.scaled(self.marks_ms), self.scaled([self.end_ms])[0] / 30
        axes.vlines(times, 0, 1, transform=along, color=GREY, linewidth=0.9, linestyle=":", zorder=1.5)
        free_from = 0.0
        for number, at in enumerate(times if numbered else (), start=1):
            if at >= free_from:
                box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": GREY, "linewidth": 0.7}
                axes.text(at, 0.97, str(number), transform=along, ha="center", va="center", size=6.5, bbox=box)
                free_from = at + room
