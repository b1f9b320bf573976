"""The progress bar of a long run."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from sim.model.units import format_duration

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Gives a `progress` for `sim.run`, or None if standard error is no terminal. A short run shows nothing."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("simulating"), BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task("")
    due = time.monotonic() + _QUIET_SECONDS

    def report(now_ms: int, end_ms: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            rest = f" of {format_duration(end_ms)}" if now_ms < end_ms else ", settling"
            bar.start()
            bar.update(task, completed=now_ms, total=end_ms + 1, description=format_duration(now_ms) + rest)
            bar.refresh()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
