"""karpsim sweep"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.cli.command_line import shareable
from sim.cli.commands.report import check_report_path
from sim.cli.statuses import BAD_INPUT, FAULT
from sim.model.errors import InputError

if TYPE_CHECKING:
    from sim.experiments.sweep.study import Study
    from sim.experiments.sweep.workers import Workers


def command(
    inputs: options.Inputs,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="PATH=A,B", help="Values to try, with PATH as for --set. Repeatable.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="Runs of each variant.")] = 10,
    duration: Annotated[str | None, typer.Option(metavar="T", help="Stop each run exactly then.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes. The default is one a core.")] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run again what the database already holds.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a line for each run.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, .html or .md.")] = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Compare every combination of some settings, over several seeds."""
    from sim.experiments.sweep.running import run_variants
    from sim.experiments.sweep.study import Study
    from sim.experiments.sweep.variants import load_variants, parse_vary
    from sim.inputs import parse_assignments
    from sim.store.database import Database
    from sim.store.results import Results

    _check_paths(csv, report, [*inputs, db])
    workers = _workers(jobs, dask)
    options.time_ms(duration, "--duration")
    settings = options.settings(changes, {"duration": duration})
    variants = load_variants(inputs, parse_vary(vary or ()), settings, parse_assignments(var or ()))
    warnings = dict.fromkeys(warning for variant in variants for warning in variant.scenario.warnings)
    output.warn(warnings)
    first, store = variants[0].scenario.seed, Results(Database(db, create=True), "sweep")
    try:
        samples = run_variants(variants, range(first, first + seeds), workers, store, fresh=fresh, progress=_counter())
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"the finished runs are kept in {db}; to resume, repeat the command without --fresh")
        raise
    study = Study(samples)
    output.warn(warning for warning in _run_warnings(study) if warning not in warnings)
    if json:
        output.say_json(study.to_dict())
    else:
        output.say(_lines(study))
    _write(study, csv, report)
    _exit_if_any_failed(study)


def _check_paths(csv: Path | None, report: Path | None, inputs: list[str | Path]) -> None:
    from sim.store.files import check_output

    if report:
        check_report_path(report, inputs)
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
        elif sys.stderr.isatty() and 10 * done // total > 10 * (done - 1) // total:
            output.remark(f"{done:,} of {counted(total, 'run')} done")
        is_first = False

    return count


def _run_warnings(study: "Study") -> list[str]:
    from sim.experiments.sweep import wording

    return wording.gathered(study, "warnings")


def _lines(study: "Study") -> Iterator[output.Line]:
    from sim.experiments.sweep import wording

    yield from (output.Styled(wording.headline(study)), "", *output.table(*wording.overview(study)), "")
    yield from (line for note in wording.notes(study) for line in output.paragraph(note, ""))
    for row in study.ran[1:]:
        title = f"{wording.called(study, row)}, against #{study.baseline.number}"
        yield from output.section(title, output.bullets(wording.differences(study, row)))
    yield from output.section("Assumed", output.bullets(wording.gathered(study, "assumptions")[:10]))
    yield from output.section("Not modelled", output.bullets(wording.gathered(study, "unmodelled")))


def _write(study: "Study", csv: Path | None, report: Path | None) -> None:
    if csv:
        from sim.experiments.sweep.spreadsheet import as_csv
        from sim.store.files import write_whole

        write_whole(csv, as_csv(study))
        output.remark(f"wrote {csv}")
    if report:
        from sim.report.sweep import page_of
        from sim.report.writing import write_page

        write_page(page_of(study, shareable(sys.argv[1:])), report)
        output.remark(f"wrote {report}")


def _exit_if_any_failed(study: "Study") -> None:
    from sim.experiments.sweep import wording

    failures = [failure for row in study.rows for failure in row.sample.failures.values()]
    trace = next((failure.trace for failure in failures if failure.trace), "")
    for line in [*trace.splitlines(), *(f"failed: {failure}" for failure in wording.failures(study))]:
        output.remark(line)
    if failures:
        output.remark(f"error: {counted(len(failures), 'run')} failed; repeat the command to try only those")
        raise typer.Exit(FAULT if trace else BAD_INPUT)
