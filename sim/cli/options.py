"""The arguments and options that commands share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.inputs import Input
    from sim.model.scenario import Scenario

DEFAULT_DB = Path("karpsim.db")

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT", help="Files, folders, - or names of shipped scenarios, merged in order."),
]
Run = Annotated[str | None, typer.Argument(metavar="RUN", help="An id or a name. The default is the latest run.")]
Db = Annotated[Path, typer.Option("--db", envvar="KARPSIM_DB", metavar="FILE", help="The database of runs.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Change a setting, or an object as KIND/NAME:PATH. Repeatable."),
]
Var = Annotated[
    list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="Fill ${NAME} and <<NAME>>. Repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


def load(
    inputs: Sequence["Input"],
    changes: list[str] | None,
    var: list[str] | None,
    more: Mapping[str, object] | None = None,
) -> "Scenario":
    """The Scenario of INPUT, --set and --var, with its warnings printed. `more` holds further settings, or Nones."""
    import sim.inputs
    from sim.cli.output import warn

    scenario = sim.inputs.load(*inputs, set=settings(changes, more), var=sim.inputs.parse_assignments(var or ()))
    warn(scenario.warnings)
    return scenario


def settings(changes: list[str] | None, more: Mapping[str, object] | None = None) -> dict[str, object]:
    from sim.inputs import parse_assignments

    given = {path: value for path, value in (more or {}).items() if value is not None}
    return {**parse_assignments(changes or ()), **given}


def time_ms(text: str | None, option: str) -> int | None:
    """A time since the start of a run, such as 90s or 1h30m."""
    from sim.model.units import parse_duration

    try:
        at_ms = None if text is None else parse_duration(text)
    except ValueError as error:
        raise InputError(str(error), f"{option} {text}") from None
    if at_ms is not None and at_ms < 0:
        raise InputError("a run starts at 0s", f"{option} {text}")
    return at_ms
