"""karpsim sweep"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output, reports
from sim.cli.command_line import this_command
from sim.cli.statuses import BAD_INPUT, FAULT
from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.experiments.sweep.study import Study
    from sim.experiments.sweep.workers import Workers

_MOST_ASSUMPTIONS = 10


def command(
    inputs: options.Inputs,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="PATH=A,B", help="Values to try, with PATH as for --set. Repeatable.")
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="How many seeds to run for each combination.")
    ] = 10,
    duration: options.Duration = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many processes to use. The default is one per core.")
    ] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Simulate again, even if the database already has the result.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a CSV file with one row for each run.")
    ] = None,
    accept: options.Accept = None,
    report: options.Report = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Simulate every combination of some settings over several seeds, and compare them."""
    from sim.experiments.sweep.running import run_variants
    from sim.experiments.sweep.study import Study
    from sim.experiments.sweep.variants import load_variants, parse_vary
    from sim.store.database import Database
    from sim.store.results import Results

    _check_paths(csv, report, [*inputs, db])
    workers = _workers(jobs, dask)
    settings = options.settings(changes, duration=duration)
    variants = load_variants(
        inputs, parse_vary(vary or ()), settings, options.variables(var), options.acceptances(accept)
    )
    warnings = dict.fromkeys(warning for variant in variants for warning in variant.scenario.warnings)
    output.warn(warnings)
    first = variants[0].scenario.seed
    store = Results(Database(db, create=True), "sweep")
    try:
        samples = run_variants(variants, range(first, first + seeds), workers, store, fresh=fresh, progress=_counter())
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"the finished runs are kept in {db}; to resume, repeat the command without --fresh")
        raise
    study = Study(samples)
    output.warn(warning for warning in study.gathered("warnings") if warning not in warnings)
    if json:
        output.say_json(study.to_dict())
    else:
        output.say(_lines(study))
    _write(study, csv, report)
    _exit_if_any_failed(study)


def _check_paths(csv: Path | None, report: Path | None, inputs: list[str | Path]) -> None:
    from sim.store.files import check_output

    if report:
        reports.check_path(report, inputs)
    if csv:
        check_output(csv, inputs)
    if csv and report and csv.resolve() == report.resolve():
        raise InputError("--csv and --report name the same file")


def _workers(jobs: int | None, dask: str | None) -> "Workers":
    from sim.experiments.sweep import workers

    if dask is None:
        return partial(workers.in_processes, jobs or workers.usable_cores())
    if jobs or not dask.strip():
        raise InputError("takes a scheduler's address, such as tcp://10.0.0.5:8786, and no --jobs", "--dask")
    return partial(workers.on_dask, dask, output.remark)


def _counter() -> Callable[[int, int], None]:
    """Says what was resumed and, on a terminal, each tenth of the way."""
    is_first = True

    def count(done: int, total: int) -> None:
        nonlocal is_first
        if is_first and done:
            output.remark(f"{done:,} of {counted(total, 'run')} found in the database")
        elif sys.stderr.isatty() and _tenths(done, total) > _tenths(done - 1, total):
            output.remark(f"{done:,} of {counted(total, 'run')} done")
        is_first = False

    return count


def _tenths(done: int, total: int) -> int:
    return 10 * done // total


def _lines(study: "Study") -> Iterator[output.Line]:
    from sim.experiments.sweep import wording

    yield output.Styled(wording.headline(study))
    yield from output.incomplete(study.gathered("incomplete"))
    yield from ("", *output.table(*wording.overview(study)), "")
    yield from (line for note in wording.notes(study) for line in output.paragraph(note, ""))
    for row in study.ran[1:]:
        title = f"{wording.called(study, row)}, against #{study.baseline.number}"
        yield from output.section(title, output.bullets(wording.differences(study, row)))
    assumptions = study.gathered("assumptions")
    yield from output.section("Assumptions", output.bullets(assumptions[:_MOST_ASSUMPTIONS]))
    yield from output.left_out(len(assumptions), _MOST_ASSUMPTIONS)
    yield from output.section("Not modelled", output.bullets(study.gathered("unmodelled")))


def _write(study: "Study", csv: Path | None, report: Path | None) -> None:
    if csv:
        from sim.experiments.sweep.spreadsheet import as_csv
        from sim.store.files import write_whole

        write_whole(csv, as_csv(study))
        output.remark(f"wrote {csv}")
    if report:
        from sim.report.sweep import page_of

        reports.write_page(page_of(study, this_command()), report)


def _exit_if_any_failed(study: "Study") -> None:
    from sim.experiments.sweep import wording

    failures = [failure for row in study.rows for failure in row.sample.failures.values()]
    trace = next((failure.trace for failure in failures if failure.trace), "")
    for line in [*trace.splitlines(), *(f"failed: {failure}" for failure in wording.failures(study))]:
        output.remark(line)
    if failures:
        output.remark(f"error: {counted(len(failures), 'run')} failed; repeat the command to try only those")
        raise typer.Exit(FAULT if trace else BAD_INPUT)
