"""karpsim shrink"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json


def command(
    inputs: options.Inputs,
    path: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The manifests to write.")],
    finding: Annotated[
        str | None, typer.Option(metavar="CODE", help="The finding to reproduce. The default is the worst one.")
    ] = None,
    anonymize: Annotated[
        bool, typer.Option("--anonymize", help="Replace names and labels, so that the result can be shared.")
    ] = False,
    duration: options.Duration = None,
    seed: options.Seed = None,
    changes: options.Set = None,
    var: options.Var = None,
    json: options.Json = False,
) -> None:
    """Reduce a cluster to the smallest manifests that still show a finding."""
    from sim.experiments.shrink import shrink
    from sim.store.files import check_output, write_whole

    check_output(path, inputs)
    scenario = options.load(inputs, changes, var, duration=duration, seed=seed)
    shrunk = shrink(scenario, finding, anonymize=anonymize)
    write_whole(path, shrunk.as_yaml(), inputs)
    found = {"output": str(path), **shrunk.to_dict()}
    if json:
        output.say_json(found)
    else:
        output.say(_lines(found))


def _lines(found: Json) -> Iterator[output.Line]:
    effort = counted(found["simulated"], "simulation")
    yield output.Styled(f"Wrote {found['output']}, which is {found['verdict']}, after {effort}.")
    yield ""
    sizes = ((kind, count, found["after"].get(kind, 0)) for kind, count in found["before"].items())
    yield from output.table(("KIND", "BEFORE", "AFTER"), sizes, "  ")
    yield from output.section("Finding", finding_lines([found["finding"]]))
