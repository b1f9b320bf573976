"""karpsim shrink"""

from pathlib import Path
from typing import Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.cli.summary_text import finding_lines


def command(
    inputs: options.Inputs,
    path: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The manifests to write.")],
    finding: Annotated[
        str | None, typer.Option(metavar="CODE", help="The finding to keep, if not the top one.")
    ] = None,
    anonymize: Annotated[bool, typer.Option("--anonymize", help="Replace names and labels, consistently.")] = False,
    duration: Annotated[str | None, typer.Option(metavar="T", help="Stop each run exactly then, as in 3h.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes every draw and every tie.")] = None,
    changes: options.Set = None,
    var: options.Var = None,
    json: options.Json = False,
) -> None:
    """Write the smallest scenario that still shows the same finding."""
    from sim.experiments.shrink import shrink
    from sim.store.files import check_output, write_whole

    check_output(path, inputs)
    options.time_ms(duration, "--duration")
    shrunk = shrink(
        options.load(inputs, changes, var, {"duration": duration, "seed": seed}), finding, anonymize=anonymize
    )
    write_whole(path, shrunk.as_yaml(), inputs)
    found = {"output": str(path), **shrunk.to_dict()}
    if json:
        output.say_json(found)
        return
    sizes = ((kind, count, found["after"].get(kind, 0)) for kind, count in found["before"].items())
    title = f"Wrote {path}, which is {shrunk.verdict}, after {counted(shrunk.trials, 'simulation')}."
    output.say([output.Styled(title), "", *output.table(("KIND", "BEFORE", "AFTER"), sizes, "  ")])
    output.say(output.section("Finding", finding_lines([shrunk.finding])))
