"""karpsim sweep"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim.analysis.phrases import counted, listed, pools_called
from sim.cli import options, output, reports
from sim.cli.command_line import this_command
from sim.cli.statuses import BAD_INPUT, FAULT
from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.experiments.sweep.candidates import SearchResult
    from sim.experiments.sweep.patch import Patch
    from sim.experiments.sweep.recommendation import Recommendation
    from sim.experiments.sweep.study import Study
    from sim.experiments.sweep.workers import Workers

_SEEDS = 10


def command(
    inputs: options.Inputs,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="PATH=A,B", help="Values to try, with PATH as for --set. Repeatable.")
    ] = None,
    search: Annotated[
        int | None,
        typer.Option(
            metavar="RUNS",
            max=100_000,
            help="Spend up to this many runs on finding the best settings. Without --vary, it picks what to try.",
        ),
    ] = None,
    minimize: Annotated[
        str | None, typer.Option(metavar="PATH", help="The figure of the summary to minimize. The default is cost.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="BOUND", help="What every run must meet, as in 'pods.evicted<=500'. Repeatable."),
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Also compare this figure of the summary. Repeatable.")
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=10_000,
            help="How many seeds to run for each combination (10), or to confirm the winner of a search on.",
        ),
    ] = None,
    duration: options.Duration = None,
    jobs: options.Jobs = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Simulate again, even if the database already has the result.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a CSV file with one row for each run.")
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the recommended NodePools, ready to apply.")
    ] = None,
    accept: options.Accept = None,
    report: options.Report = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Compare settings over several seeds, or search for the best ones, and recommend what to set."""
    from sim.cli import sweep_text
    from sim.cli.sweep_runs import Sweep
    from sim.experiments.sweep.goal import parse_goal
    from sim.experiments.sweep.patch import patch_of
    from sim.experiments.sweep.variants import SweepInputs, parse_vary
    from sim.inputs import rereadable

    _check_paths({"--csv": csv, "--report": report, "--patch": patch}, [*inputs, db])
    settings = options.settings(changes, duration=duration)
    source = SweepInputs(inputs, settings, options.variables(var), options.acceptances(accept))
    goal_for = partial(parse_goal, minimize=minimize, require=require or (), measure=measure or ())
    with rereadable(), _workers(jobs, dask) as workers:
        sweep = Sweep(source, parse_vary(vary or ()), goal_for, workers, db, fresh)
        found = None if search is None else sweep.search(search, seeds)
        recommendation = found.recommendation if found else sweep.compare(seeds or _SEEDS)
        manifests = patch_of(source, recommendation.row.sample.variant.values if recommendation.settings else {})
    study = recommendation.as_listed
    output.warn(warning for warning in study.gathered("warnings") if warning not in sweep.warnings)
    if json:
        output.say_json(sweep_text.document(recommendation, manifests, found))
    else:
        output.say(sweep_text.lines(recommendation, manifests, found))
    _write_patch(manifests, patch, is_in_json=json)
    _write_csv_and_report(recommendation, found, csv, report)
    _exit_if_any_failed(found.studies if found else [study])


def _check_paths(outputs: dict[str, Path | None], inputs: list[str | Path]) -> None:
    from sim.store.files import check_output

    options_by_file: dict[Path, str] = {}
    for option, path in outputs.items():
        if path:
            (reports.check_path if option == "--report" else check_output)(path, inputs)
            if (other := options_by_file.setdefault(path.resolve(), option)) != option:
                raise InputError(f"{other} and {option} name the same file")


def _workers(jobs: int | None, dask: str | None) -> AbstractContextManager["Workers"]:
    from sim.experiments.sweep import workers

    if dask is None:
        return workers.Processes(jobs or workers.usable_cores())
    if jobs or not dask.strip():
        raise InputError("takes a scheduler's address, such as tcp://10.0.0.5:8786, and no --jobs", "--dask")
    return nullcontext(partial(workers.on_dask, dask, output.remark))


def _write_patch(patch: "Patch | None", path: Path | None, *, is_in_json: bool) -> None:
    from sim.store.files import write_whole

    if patch and patch.classless and (path or is_in_json):
        output.warn([f"before kubectl apply, give the patch a nodeClassRef for {pools_called(patch.classless)}"])
    if path and patch:
        write_whole(path, patch.text or "# No change is recommended.\n")
        output.remark(f"wrote {path}")
    elif path:
        output.warn([f"{path} was not written, as a patch can hold only NodePools and PDBs"])
    elif patch and patch.private and is_in_json:
        names = listed(patch.private)
        output.warn([f"the JSON has no patch, as an annotation in it may be secret ({names}): give --patch FILE"])


def _write_csv_and_report(
    recommendation: "Recommendation", found: "SearchResult | None", csv: Path | None, report: Path | None
) -> None:
    if csv:
        from sim.experiments.sweep.spreadsheet import as_csv
        from sim.store.files import write_whole

        write_whole(csv, as_csv(recommendation.as_listed))
        output.remark(f"wrote {csv}")
    if report:
        from sim.report.sweep import page_of

        reports.write_page(page_of(recommendation, this_command(), found), report)


def _exit_if_any_failed(studies: Sequence["Study"]) -> None:
    from sim.experiments.sweep import wording

    failures = [failure for study in studies for row in study.rows for failure in row.sample.failures.values()]
    trace = next((failure.trace for failure in failures if failure.trace), "")
    for line in [*trace.splitlines(), *(f"failed: {text}" for study in studies for text in wording.failures(study))]:
        output.remark(line)
    if failures:
        output.remark(f"error: {counted(len(failures), 'run')} failed; repeat the command to try only those")
        raise typer.Exit(FAULT if trace else BAD_INPUT)
