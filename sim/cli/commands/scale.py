"""karpsim scale"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sim.cli import options, output
from sim.cli.command_line import shareable
from sim.cli.commands.report import check_report_path
from sim.model.errors import InputError
from sim.model.plain import Json


def command(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="EXPERIMENT | INPUT...", help="topology, interruption, domains, or a cluster to grow."),
    ],
    sizes: Annotated[str | None, typer.Option(metavar="N,N", help="For an experiment: nodes, or pools.")] = None,
    factors: Annotated[str | None, typer.Option(metavar="N,N", help="For inputs. The default is 1,2,5,10.")] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Show the latest stored result, and run nothing.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, .html or .md.")] = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Measure how Karpenter's work grows with a cluster."""
    from sim.experiments.scale import EXPERIMENTS
    from sim.store.database import Database
    from sim.store.results import Results

    if report:
        check_report_path(report, [*inputs, db])
    given = {"--sizes": sizes, "--factors": factors, "--set": changes, "--var": var, "INPUT": inputs[1:]}
    if stored:
        _refuse(given, "--stored", *given)
        document = _latest(inputs[0], db)
    else:
        if inputs[0] in EXPERIMENTS:
            _refuse(given, f"the experiment {inputs[0]}", "--factors", "--set", "--var", "INPUT")
            measure = _experiment(inputs[0], sizes)
        else:
            _refuse(given, f"inputs; the experiments are {', '.join(EXPERIMENTS)}", "--sizes")
            measure = _growth(inputs, factors, changes, var)
        database = Database(db, create=True)
        document = {**measure(), "command": shareable(sys.argv[1:])}
        Results(database, document["experiment"]).add(document)
    if json:
        output.say_json(document)
    else:
        output.say(_lines(document))
    if report:
        _write_report(document, report)


def _refuse(given: dict[str, Any], beside: str, *unwanted: str) -> None:
    if name := next((name for name in unwanted if given[name]), None):
        raise InputError(f"{name} does not go with {beside}")


def _numbers(text: str | None, option: str, largest: int) -> list[int]:
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 and 1 <= int(part) <= largest for part in parts):
        raise InputError(f"takes whole numbers from 1 to {largest:,}, separated by commas", f"{option} {text}")
    return list(map(int, parts))


def _progress(form: str) -> Callable[[int], None]:
    return lambda size: output.remark(form.format(size)) if sys.stderr.isatty() else None


def _experiment(name: str, sizes: str | None) -> Callable[[], Json]:
    from sim.experiments.scale import EXPERIMENTS

    experiment = EXPERIMENTS[name]
    progress = _progress(f"measuring {{:,}} {experiment.view.size}")
    return partial(experiment.run, _numbers(sizes, "--sizes", experiment.largest), progress)


def _growth(inputs: list[str], factors: str | None, changes: options.Set, var: options.Var) -> Callable[[], Json]:
    from sim.experiments.scale import EXPERIMENTS, growth
    from sim.inputs.notes import suggestion

    wanted = _numbers(factors, "--factors", growth.LARGEST_FACTOR)
    try:
        scenario = options.load(inputs, changes, var)
    except InputError as error:
        if (near := suggestion(inputs[0], EXPERIMENTS)) and not Path(inputs[0]).exists() and error.file == inputs[0]:
            raise InputError(f"no such experiment, file or scenario{near}", inputs[0]) from None
        raise
    return partial(growth.run, growth.sizes_of(scenario, wanted), _progress("simulating x{:,}"))


def _latest(name: str, db: Path) -> Json:
    from sim.experiments.scale import VIEWS
    from sim.store.database import Database
    from sim.store.results import Results

    if name not in VIEWS:
        raise InputError(f"takes one of {', '.join(VIEWS)}", "--stored")
    if document := Results(Database(db), name).latest():
        return document
    raise InputError(f"holds no result of {name}", str(db))


def _lines(document: Json) -> Iterator[output.Line]:
    from sim.experiments.scale import VIEWS

    view = VIEWS[document["experiment"]]
    yield output.Styled(view.heading(document))
    yield from output.bullets(document["conclusions"])
    for title, header, rows in view.tables(document):
        yield from output.section(title.capitalize() or "Figures", output.table(header, rows, "  "))
    yield from output.section("Method", output.paragraph(document["method"]))


def _write_report(document: Json, path: Path) -> None:
    from sim.report.scale import page_of
    from sim.report.writing import write_page

    write_page(page_of(document), path)
    output.remark(f"wrote {path}")
