"""Reports: one self-contained HTML page, or Markdown with PNGs.

A report is a `page.Page` of plain blocks, which `writing.write_page` renders either way. `drawing` holds the style
of the figures. Those three know nothing of runs, so any other report can be made of them.
"""

from pathlib import Path

from sim.analysis.history import StoredRun
from sim.report.sections import page_of
from sim.report.writing import write_page

__all__ = ["write_report"]


def write_report(runs: list[StoredRun], path: Path) -> None:
    """Several runs are overlaid. The form follows from the name: .md is Markdown, and any other is HTML."""
    write_page(page_of(runs), path)
