"""The arguments and options that commands share, and how their values are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim.cli import output
from sim.model.errors import InputError
from sim.model.units import parse_duration

if TYPE_CHECKING:
    from sim.inputs import Input
    from sim.model.scenario import Acceptance, Scenario

DEFAULT_DB = Path("karpsim.db")

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...", help="Files, folders, example scenarios or - for standard input, merged in order."
    ),
]
Run = Annotated[
    str | None, typer.Argument(metavar="[RUN]", help="The id or name of a stored run. The default is the latest.")
]
Db = Annotated[
    Path, typer.Option("--db", envvar="KARPSIM_DB", metavar="FILE", help="The SQLite file that stores runs.")
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="PATH=VALUE",
        help="Override a setting, or an object's field as in nodepool/general:spec.weight=10. Repeatable.",
    ),
]
Var = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="Replace ${NAME}, <<NAME>> and __NAME__. Repeatable."),
]
Duration = Annotated[
    str | None, typer.Option(metavar="T", help="Stop after this much simulated time, such as 6h or 2d.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The random seed. The same seed gives the same run.")]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="How many processes to use. The default is one per core.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report to this .html or .md file.")]
Accept = Annotated[
    list[str] | None,
    typer.Option(
        "--accept", metavar="CODE[:SUBJECT]", help="Treat this finding as known, so that it fails nothing. Repeatable."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


def load(
    inputs: Sequence["Input"], changes: Set, var: Var, *, duration: Duration = None, seed: Seed = None
) -> "Scenario":
    """The Scenario of INPUT and the options that change it, with its warnings printed."""
    import sim.inputs

    scenario = sim.inputs.load(*inputs, set=settings(changes, duration=duration, seed=seed), var=variables(var))
    output.warn(scenario.warnings)
    return scenario


def settings(changes: Set, *, duration: Duration = None, seed: Seed = None) -> dict[str, object]:
    """The values of --set. --duration and --seed are settings too, and win over it."""
    from sim.inputs import parse_assignments

    time_ms(duration, "--duration")  # so that a bad one is refused under its own name
    shorthands = {"duration": duration, "seed": seed}
    given = {path: value for path, value in shorthands.items() if value is not None}
    return {**parse_assignments(changes or ()), **given}


def variables(var: Var) -> dict[str, str]:
    from sim.inputs import parse_assignments

    return parse_assignments(var or ())


def acceptances(accept: Accept) -> "tuple[Acceptance, ...]":
    from sim.inputs.acceptances import parse_acceptance

    return tuple(map(parse_acceptance, accept or ()))


def time_ms(text: str | None, option: str) -> int | None:
    """A time since the start of a run, such as 90s or 1h30m."""
    if text is None:
        return None
    try:
        at_ms = parse_duration(text)
    except ValueError as error:
        raise InputError(str(error), f"{option} {text}") from None
    if at_ms < 0:
        raise InputError("a run starts at 0s", f"{option} {text}")
    return at_ms
