"""karpsim check"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sim.cli import options, output
from sim.cli.check_text import check_lines
from sim.cli.check_wording import warnings
from sim.cli.command_line import this_command
from sim.cli.statuses import FAILED
from sim.model.errors import InputError
from sim.model.plain import Json

CONTEXT = {"ignore_unknown_options": True}
"""--change takes any number of values, which no option of the parser can, so it arrives among the words."""

_STDOUT = Path("-")


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="BASE... --change INPUT...", help="The cluster as it is, then the change.")
    ],
    change_set: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH=VALUE", help="As --set, but on the changed side alone. Repeatable."),
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the NodePools that the change lacks.")] = False,
    prune_all: Annotated[
        bool, typer.Option("--prune-all", help="Delete every object that the change lacks, of the kinds that it holds.")
    ] = False,
    fail_on: Annotated[
        Literal["low", "medium", "high"],
        typer.Option(metavar="SEVERITY", help="Fail on new findings of this severity or worse: low, medium or high."),
    ] = "medium",
    max_cost_rise: Annotated[
        str | None, typer.Option(metavar="LIMIT", help="Fail above this rise: 10%, or dollars a month.")
    ] = None,
    accept: options.Accept = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="A finding that never fails the gate. Repeatable.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write Markdown for a comment; - prints only that.")
    ] = None,
    duration: Annotated[str | None, typer.Option(metavar="T", help="Stop this long after the change.")] = None,
    seed: options.Seed = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="Use up to this many seeds to tell cause from luck.")
    ] = 20,
    jobs: options.Jobs = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Simulate with and without a change, and exit 1 if it makes the cluster worse."""
    from sim.experiments.check import CostLimit, Policy, check, pair_of
    from sim.experiments.paired import SEEDS_NEEDED
    from sim.experiments.sweep.workers import usable_cores
    from sim.experiments.trials import require_finding_code

    base, change = _split(words, needs_change=not change_set or prune or prune_all)
    for code in ignore or ():
        require_finding_code(code, "--ignore")
    policy = Policy(fail_on, ignore or (), None if max_cost_rise is None else CostLimit.parse(max_cost_rise), seeds)
    _check_markdown_path(markdown, [*base, *change, db], json=json)
    pair = pair_of(
        base,
        change,
        prune="all" if prune_all else "pools" if prune else "nothing",
        duration_ms=options.time_ms(duration, "--duration"),
        set=options.settings(changes, seed=seed),
        change_set=options.settings(change_set),
        var=options.variables(var),
        accept=options.acceptances(accept),
    )
    found = check(pair, policy, db, jobs=jobs or usable_cores(), command=this_command())
    output.warn(warnings(found))
    if seeds < SEEDS_NEEDED:
        output.warn([f"with fewer than {SEEDS_NEEDED} seeds, no outage, skew or churn can fail the gate"])
    _report(found, markdown, json=json)
    if not found["ok"]:
        raise typer.Exit(FAILED)


def _check_markdown_path(markdown: Path | None, inputs: list[str | Path], *, json: bool) -> None:
    from sim.store.files import check_output

    if markdown == _STDOUT and json:
        raise InputError("--json already holds the Markdown, under `markdown`", "--markdown -")
    if markdown and markdown != _STDOUT:
        check_output(markdown, inputs)


def _report(found: Json, markdown: Path | None, *, json: bool) -> None:
    from sim.cli.check_markdown import check_markdown
    from sim.store.files import write_whole

    comment = check_markdown(found)
    if json:
        output.say_json(found | {"markdown": comment})
    elif markdown == _STDOUT:
        output.write([comment])
    else:
        output.say(check_lines(found))
    if markdown and markdown != _STDOUT:
        write_whole(markdown, comment)


def _split(words: list[str], *, needs_change: bool) -> tuple[list[str], list[str]]:
    """The inputs before the first --change, and those after it."""
    parts: list[list[str]] = [[]]
    for word in words:
        option, _, value = word.partition("=")
        if option == "--change":
            parts.append([value] if value else [])
        elif word.startswith("-") and word != "-":
            raise InputError("no such option", option)
        else:
            parts[-1].append(word)
    if (needs_change and len(parts) < 2) or not all(parts):
        raise InputError("give the cluster and then the change, as in `karpsim check dump.json --change pools/`")
    return parts[0], [word for part in parts[1:] for word in part]
