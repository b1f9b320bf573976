"""karpsim run"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.cli import options, output
from sim.cli.command_line import shareable
from sim.cli.commands.report import check_report_path, write_report
from sim.cli.progress import progress_bar
from sim.cli.statuses import FAILED
from sim.cli.summary_text import summary_lines

if TYPE_CHECKING:
    from sim.model.scenario import Scenario


def command(
    inputs: options.Inputs,
    duration: Annotated[str | None, typer.Option(metavar="T", help="Stop exactly then, as in 6h or 2d.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes every draw and every tie.")] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Store the run under this name.")] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="TEST", help="Exit 1 unless it holds: a verdict, or as in 'cost.hourly<=12'. Repeatable."),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, .html or .md.")] = None,
    probe: Annotated[bool, typer.Option("--probe", help="Add a small workload that fits each pool.")] = False,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Simulate, store the run, and print its verdict."""
    if report:
        check_report_path(report, [*inputs, db])
    options.time_ms(duration, "--duration")
    load = _load_with_probes if probe else options.load
    scenario = load(inputs, changes, var, {"duration": duration, "seed": seed})
    scenario = _amended(_cut_short(scenario) if duration else scenario, name, expect or [])
    with progress_bar() as progress:
        result = sim.run(scenario, db, progress=progress, command=shareable(sys.argv[1:]))
    output.warn(warning for warning in result.summary["warnings"] if warning not in scenario.warnings)
    if json:
        output.say_json(result.summary)
        for check in result.summary["expectations"]:
            if not check["held"]:
                output.remark(f"failed: {check['message']}")
    else:
        output.say(summary_lines(result.summary))
    if report:
        write_report([result], report)
    if not result.ok:
        raise typer.Exit(FAILED)


def _load_with_probes(
    inputs: list[str], changes: list[str] | None, var: list[str] | None, more: dict[str, object]
) -> "Scenario":
    from sim.experiments.probe import probes_for
    from sim.inputs import parse_assignments, rereadable

    with rereadable():
        plain = sim.load(*inputs, set=options.settings(changes, more), var=parse_assignments(var or ()))
        return options.load([*inputs, *probes_for(plain)], changes, var, more)


def _cut_short(scenario: "Scenario") -> "Scenario":
    """What a Scenario expects of its whole story says nothing of a first part of it."""
    from msgspec.structs import replace

    if not scenario.expect or (scenario.duration_ms or 0) >= scenario.last_input_ms:
        return scenario
    output.warn(["--duration ends the run before its last input, so the Scenario's own `expect` is not checked"])
    return replace(scenario, expect=())


def _amended(scenario: "Scenario", name: str | None, expect: list[str]) -> "Scenario":
    """An --expect replaces what the Scenario expects of the same path."""
    from msgspec.structs import replace

    from sim.analysis.expectations import parse_expectation

    if name is not None and not (name.strip() and name.isprintable()):
        raise sim.InputError("must be printable text, and not empty", "--name")
    added = [parse_expectation(text.encode(errors="replace").decode()) for text in expect]
    kept = [own for own in scenario.expect if all(own.path != new.path for new in added)]
    return replace(scenario, name=name or scenario.name, expect=(*kept, *added))
