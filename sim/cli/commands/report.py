"""karpsim report"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.cli import options, output

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun


def command(
    path: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A .html page, or .md with PNGs.")],
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN", help="Ids or names. The default is the latest run.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Draw one or more stored runs."""
    check_report_path(path, [db])
    stored = sim.open(db)
    chosen = [stored.run(wanted) for wanted in runs] if runs else [stored.run()]
    write_report(chosen, path)
    if json:
        output.say_json({"report": str(path), "runs": [run.id for run in chosen]})


def check_report_path(path: Path, inputs: Iterable[str | Path]) -> None:
    from sim.store.files import check_output

    check_output(path, inputs)
    if path.suffix.lower() not in (".html", ".md"):
        raise sim.InputError("a report's name must end in .html or .md", str(path))


def write_report(runs: list["StoredRun"], path: Path) -> None:
    from sim import report

    report.write_report(runs, path)
    output.remark(f"wrote {path}")
