"""karpsim show"""

from typing import Annotated

import typer

import sim
from sim.cli import options, output
from sim.cli.summary_text import summary_lines


def command(
    run: options.Run = None,
    whole: Annotated[bool, typer.Option("--all", help="Show all of it, even if it is longer than one screen.")] = False,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Show the verdict, findings and figures of a stored run."""
    summary = sim.open(db).run(run).summary
    output.warn(summary.get("warnings", ()))
    if json:
        output.say_json(summary)
    else:
        output.say(summary_lines(summary, whole=whole))
