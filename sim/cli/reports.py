"""Writing the report that a command was asked for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sim.cli import output
from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun
    from sim.report.page import Page


def check_path(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuses a bad report path. Call it before long work, so that none is wasted."""
    from sim.store.files import check_output

    check_output(path, inputs)
    if path.suffix.lower() not in (".html", ".md"):
        raise InputError("a report's name must end in .html or .md", str(path))


def write_runs(runs: list["StoredRun"], path: Path) -> None:
    from sim import report

    report.write_report(runs, path)
    output.remark(f"wrote {path}")


def write_page(page: "Page", path: Path) -> None:
    from sim.report import writing

    writing.write_page(page, path)
    output.remark(f"wrote {path}")
