"""karpsim scale"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sim.analysis.phrases import capitalized
from sim.cli import options, output, reports
from sim.cli.command_line import this_command
from sim.model.errors import InputError
from sim.model.plain import Json


def command(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="EXPERIMENT | INPUT...",
            help="An experiment (topology, interruption, domains or convergence), or your own cluster.",
        ),
    ],
    sizes: Annotated[
        str | None,
        typer.Option(metavar="N,N", help="The numbers of nodes, or of NodePools, to try in an experiment."),
    ] = None,
    factors: Annotated[
        str | None,
        typer.Option(metavar="N,N", help="Multiply your cluster's pods by each of these. The default is 1,2,5,10."),
    ] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Show the latest stored result, and run nothing.")] = False,
    report: options.Report = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Measure how Karpenter's work grows with cluster size, and where it times out."""
    from sim.experiments.scale import EXPERIMENTS

    if report:
        reports.check_path(report, [*inputs, db])
    name = inputs[0]
    for_experiments = {"--sizes": sizes}
    for_inputs = {"--factors": factors, "--set": changes, "--var": var, "INPUT": inputs[1:]}
    if stored:
        _refuse(for_experiments | for_inputs, beside="--stored")
        document = _latest(name, db)
    elif name in EXPERIMENTS:
        _refuse(for_inputs, beside=f"the experiment {name}")
        document = _measure_and_store(_experiment(name, sizes), db)
    else:
        _refuse(for_experiments, beside=f"inputs; the experiments are {', '.join(EXPERIMENTS)}")
        document = _measure_and_store(_growth(inputs, factors, changes, var), db)
    if json:
        output.say_json(document)
    else:
        output.say(_lines(document))
    if report:
        from sim.report.scale import page_of

        reports.write_page(page_of(document), report)


def _refuse(unwanted: Mapping[str, object], beside: str) -> None:
    for option, value in unwanted.items():
        if value:
            raise InputError(f"{option} does not go with {beside}")


def _measure_and_store(measure: Callable[[], Json], db: Path) -> Json:
    """The database is opened first, so that one which cannot be used wastes no work."""
    from sim.store.database import Database
    from sim.store.results import Results

    database = Database(db, create=True)
    document = {**measure(), "command": this_command()}
    Results(database, document["experiment"]).add(document)
    return document


def _numbers(text: str | None, option: str, largest: int) -> list[int]:
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 and 1 <= int(part) <= largest for part in parts):
        raise InputError(f"takes whole numbers from 1 to {largest:,}, separated by commas", f"{option} {text}")
    return list(map(int, parts))


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        output.remark(text)


def _experiment(name: str, sizes: str | None) -> Callable[[], Json]:
    from sim.experiments.scale import EXPERIMENTS

    experiment = EXPERIMENTS[name]
    wanted = _numbers(sizes, "--sizes", experiment.largest)
    return partial(experiment.run, wanted, lambda size: _progress(f"measuring {size:,} {experiment.view.size}"))


def _growth(inputs: list[str], factors: str | None, changes: options.Set, var: options.Var) -> Callable[[], Json]:
    from sim.experiments.scale import EXPERIMENTS, growth
    from sim.inputs.diagnostics import suggestion

    wanted = _numbers(factors, "--factors", growth.LARGEST_FACTOR)
    try:
        scenario = options.load(inputs, changes, var)
    except InputError as error:
        if (near := suggestion(inputs[0], EXPERIMENTS)) and not Path(inputs[0]).exists() and error.file == inputs[0]:
            raise InputError(f"no such experiment, file or scenario{near}", inputs[0]) from None
        raise
    return partial(growth.run, growth.sizes_of(scenario, wanted), lambda factor: _progress(f"simulating x{factor:,}"))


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
        yield from output.section(capitalized(title) or "Figures", output.table(header, rows, "  "))
    yield from output.section("Method", output.paragraph(document["method"]))
