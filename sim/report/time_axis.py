"""The time axis that a report's figures share, and steps drawn along it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sim.model.units import DAY, HOUR, MINUTE, SECOND, format_duration
from sim.report.drawing import GREY, QUIET
from sim.report.series import Steps

SLICES = 500
MOST_NUMBERED_MARKS = 12
_MOST_TICKS = 300
_INCHES_A_TICK = 0.6
_TICK_STEPS_MS = (
    *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
)
_UNITS = ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes"))
_NUMBER: dict[str, Any] = {
    "horizontalalignment": "center",
    "verticalalignment": "center",
    "size": 6.5,
    "bbox": {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": GREY, "linewidth": 0.7},
}


@dataclass(frozen=True)
class TimeAxis:
    """The time axis of a figure: its range, its unit, and the times of the timeline's inputs."""

    end_ms: int
    marks_ms: Sequence[int] = ()
    """When the timeline had an input."""
    start_ms: int = 0
    """Later than 0 for a close-up."""
    epoch_ms: int | None = None
    """The date and time at which the runs start, or None if they differ in it."""

    def without_marks(self) -> "TimeAxis":
        return replace(self, marks_ms=())

    def close_up(self, from_ms: int, to_ms: int) -> "TimeAxis":
        """With a margin, and starting on a round time."""
        margin_ms = max(SECOND, (to_ms - from_ms) // 10)
        round_ms = next((length_ms for length_ms, _ in _UNITS if length_ms <= 5 * margin_ms), SECOND)
        start_ms = max(0, from_ms - margin_ms) // round_ms * round_ms
        return replace(self, end_ms=min(self.end_ms, to_ms + margin_ms), start_ms=start_ms)

    @property
    def length_ms(self) -> int:
        return max(SECOND, self.end_ms - self.start_ms)

    @property
    def unit(self) -> tuple[int, str]:
        return next((unit for unit in _UNITS if self.length_ms >= 3 * unit[0]), (SECOND, "seconds"))

    def scaled(self, times_ms: Sequence[int]) -> list[float]:
        length_ms, _ = self.unit
        return [(at_ms - self.start_ms) / length_ms for at_ms in times_ms]

    def points(self, steps: Steps, end_ms: int, per: float = 1) -> tuple[list[float], list[float]]:
        """Few enough to draw, with every peak among them. Values are divided by `per`."""
        end_ms = min(end_ms, self.end_ms)
        if end_ms < self.start_ms:
            return [], []
        thin = steps.between(self.start_ms, end_ms).thinned(SLICES)
        return self.scaled([*thin.times_ms, end_ms]), [value / per for value in (*thin.values, thin.last)]

    def plot(self, axes: Axes, steps: Steps, end_ms: int, per: float = 1, **style: Any) -> Line2D:
        """A dot marks the run's end, so that a shorter run does not seem to vanish."""
        times, values = self.points(steps, end_ms, per)
        style = {"linewidth": 1.0 if len(values) > SLICES else 1.6, **style}
        (line,) = axes.step(times, values, where="post", **style)
        if self.start_ms <= end_ms <= self.end_ms:
            axes.plot(times[-1], values[-1], "o", markersize=3.5, color=line.get_color())
        return line

    def shade_after(self, axes: Axes, end_ms: int) -> None:
        """Grey out the rest of a panel whose one run ended before another did."""
        start, end = self.scaled([end_ms, self.end_ms])
        if end - start > 0.01 * end:
            axes.axvspan(start, end, color="#f0f2f5", linewidth=0, zorder=1.4)
        if end - start > 0.12 * end:
            along = axes.get_xaxis_transform()
            axes.text((start + end) / 2, 0.5, "run ended", transform=along, ha="center", size=8, color=QUIET)

    def frame(self, *column: Axes) -> None:
        """Finish panels that stand one above the other: limits and inputs on each, the times under the last."""
        length_ms, _ = self.unit
        ticks = self._ticks(column[-1].get_window_extent().width / column[-1].figure.dpi)
        for axes in column:
            axes.set_xlim(-0.01 * self.length_ms / length_ms, 1.015 * self.length_ms / length_ms)
            axes.set_xticks(self.scaled([*ticks]), ticks.values())
            axes.tick_params(labelbottom=axes is column[-1])
            self._mark(axes, numbered=axes is column[0])
        column[-1].set_xlabel("time since the start" + ("" if self.epoch_ms is None else ", and by the clock (UTC)"))

    def _ticks(self, inches: float) -> dict[int, str]:
        """Round times since the start, as findings and `--at` give them, each above its time of day."""
        least_ms = self.length_ms * _INCHES_A_TICK / inches
        step_ms = next((step_ms for step_ms in _TICK_STEPS_MS if step_ms >= least_ms), math.ceil(least_ms / DAY) * DAY)
        times_ms = range(math.ceil(self.start_ms / step_ms) * step_ms, self.start_ms + self.length_ms + 1, step_ms)
        if self.epoch_ms is None:
            return {at_ms: format_duration(at_ms) for at_ms in times_ms}
        form = "%H:%M:%S" if step_ms < MINUTE else "%H:%M" if self.end_ms <= DAY else "%a %H:%M"
        form = "%b %d" if step_ms >= DAY else form
        clock = {at_ms: datetime.fromtimestamp((self.epoch_ms + at_ms) // SECOND, UTC) for at_ms in times_ms}
        return {at_ms: f"{format_duration(at_ms)}\n{time.strftime(form)}" for at_ms, time in clock.items()}

    def _mark(self, axes: Axes, numbered: bool) -> None:
        along = axes.get_xaxis_transform()
        shown = {at_ms: n for n, at_ms in enumerate(self.marks_ms, start=1) if self.start_ms <= at_ms <= self.end_ms}
        if len(self.marks_ms) > MOST_NUMBERED_MARKS:
            apart = {at_ms * _MOST_TICKS // self.length_ms: at_ms for at_ms in shown}
            axes.vlines(self.scaled([*apart.values()]), 0.97, 1, transform=along, color=QUIET, linewidth=0.6)
            return
        axes.vlines(self.scaled([*shown]), 0, 1, transform=along, color=GREY, linewidth=0.9, linestyle=":", zorder=1.5)
        if not numbered:
            return
        free_from_ms = 0
        for at_ms, number in shown.items():
            if at_ms >= free_from_ms:
                axes.text(self.scaled([at_ms])[0], 0.96, str(number), transform=along, **_NUMBER)
                free_from_ms = at_ms + self.length_ms // 30
