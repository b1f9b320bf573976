"""karpsim report"""

from pathlib import Path
from typing import Annotated

import typer

import sim
from sim.cli import options, output, reports


def command(
    path: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="FILE", help="The file to write: .html, or .md with PNGs beside it."),
    ],
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...]", help="Ids or names. The default is the latest run.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Write an HTML or Markdown report with charts of stored runs."""
    reports.check_path(path, [db])
    stored = sim.open(db)
    chosen = [stored.run(wanted) for wanted in runs] if runs else [stored.run()]
    reports.write_runs(chosen, path)
    if json:
        output.say_json({"report": str(path), "runs": [run.id for run in chosen]})
