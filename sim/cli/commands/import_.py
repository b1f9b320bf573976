"""karpsim import"""

import re
from pathlib import Path
from typing import Annotated

import typer

from sim.cli import options, output


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Traces, logs, or instance types and prices.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help="The file to write. Without it, only the counts are printed."
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="A field of a trace, such as from=2d or columns.cpu=10."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Convert a trace, a log or AWS instance data into karpsim's input.

    A trace or log becomes a Scenario, and instance types become an InstanceCatalog.
    """
    from sim.importing import import_files
    from sim.inputs import parse_assignments

    imported = import_files(files, out, parse_assignments(changes or ()))
    figures, notes = imported.figures, imported.notes
    # What was dropped has a section of its own.
    assumptions = [line for line in notes.assumptions.lines() if ": dropped " not in line]
    output.warn(notes.warnings.lines())
    if json:
        messages = {"unmodelled": notes.unmodelled.lines(), "incomplete": notes.incomplete.lines()}
        output.say_json(figures | {"assumptions": assumptions} | messages)
        return
    output.say(
        [
            *(f"{_title(name):<16}{_shown(value)}" for name, value in figures.items() if name != "dropped"),
            *output.section("Dropped", output.bullets(f"{n:,} {reason}" for reason, n in figures["dropped"].items())),
            *output.section("Not modelled", output.bullets(notes.unmodelled.lines())),
            *output.section("Assumptions", output.bullets(assumptions)),
            *output.section("Written", output.bullets(map(str, imported.written))),
        ]
    )


def _title(name: str) -> str:
    """peakCpu is "Peak CPU"."""
    words = re.sub("(?=[A-Z])", " ", name).capitalize()
    return re.sub("(?i)cpu", "CPU", words)


def _shown(value: object) -> str:
    return value if isinstance(value, str) else f"{value:,}"
