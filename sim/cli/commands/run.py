"""karpsim run"""

from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.cli import options, output, reports
from sim.cli.command_line import this_command
from sim.cli.progress import progress_bar
from sim.cli.statuses import FAILED
from sim.cli.summary_text import summary_lines
from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.inputs import Input
    from sim.model.scenario import Scenario


def command(
    inputs: options.Inputs,
    duration: options.Duration = None,
    seed: options.Seed = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Store the run under this name.")] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEST", help="Exit 1 unless this holds, such as converged or 'cost.hourly<=12'. Repeatable."
        ),
    ] = None,
    accept: options.Accept = None,
    report: options.Report = None,
    probe: Annotated[bool, typer.Option("--probe", help="Add one small pod for each NodePool.")] = False,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Simulate a cluster, print the verdict and findings, and store the run."""
    from sim import runner
    from sim.experiments.mend.proofs import Prover
    from sim.inputs import rereadable

    if report:
        reports.check_path(report, [*inputs, db])
    settings = options.settings(changes, duration=duration, seed=seed)
    variables = options.variables(var)
    with rereadable():
        prover = Prover(_with_probes(inputs, settings, variables) if probe else inputs, settings, variables)
        output.warn(prover.scenario.warnings)
        scenario = _without_expect_if_cut_short(prover.scenario) if duration else prover.scenario
        scenario = prover.scenario = _amended(scenario, name, expect or []).accepting(options.acceptances(accept))
        with progress_bar() as progress:
            result = runner.run(scenario, db, progress=progress, command=this_command(), revise=prover.revised)
    output.warn(warning for warning in result.summary["warnings"] if warning not in scenario.warnings)
    if json:
        output.say_json(result.summary)
        for check in result.summary["expectations"]:
            if not check["held"]:
                output.remark(f"failed: {check['message']}")
    else:
        output.say(summary_lines(result.summary))
    if report:
        reports.write_runs([result], report)
    if not result.ok:
        raise typer.Exit(FAILED)


def _with_probes(inputs: list[str], settings: dict[str, object], variables: dict[str, str]) -> "list[Input]":
    """The inputs are read once just for their pools, each of which gets a probe."""
    from sim.experiments.probe import probes_for

    return [*inputs, *probes_for(sim.load(*inputs, set=settings, var=variables))]


def _without_expect_if_cut_short(scenario: "Scenario") -> "Scenario":
    """Drops the Scenario's `expect` if the run stops early, because it describes the whole timeline."""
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
        raise InputError("must be printable text, and not empty", "--name")
    texts = (text.encode(errors="replace").decode() for text in expect)  # an argument need not be valid text
    added = [parse_expectation(text) for text in texts]
    kept = [own for own in scenario.expect if all(own.path != new.path for new in added)]
    return replace(scenario, name=name or scenario.name, expect=(*kept, *added))
