"""karpsim check"""

from pathlib import Path
from typing import Annotated

import typer

from sim.cli import options, output
from sim.cli.check_text import check_lines, check_markdown
from sim.cli.command_line import this_command
from sim.cli.statuses import FAILED
from sim.model.errors import InputError

CONTEXT = {"ignore_unknown_options": True}
"""--change takes any number of values, which no option of the parser can, so it arrives among the words."""

_STDOUT = Path("-")


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="BASE... --change INPUT...", help="The cluster as it is, then the change.")
    ],
    prune: Annotated[bool, typer.Option("--prune", help="Delete the NodePools that the change lacks.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="A finding that never fails the gate. Repeatable.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write Markdown for a comment; - prints only that.")
    ] = None,
    duration: Annotated[str | None, typer.Option(metavar="T", help="Stop this long after the change.")] = None,
    seed: options.Seed = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Run with and without a change; exit 1 if it makes things worse."""
    from sim.experiments.check import check, pair_of
    from sim.experiments.trials import require_finding_code
    from sim.store.files import check_output, write_whole

    base, change = _split(words)
    for code in ignore or ():
        require_finding_code(code, "--ignore")
    if markdown == _STDOUT and json:
        raise InputError("--json already holds the Markdown, under `markdown`", "--markdown -")
    comment_file = None if markdown == _STDOUT else markdown
    if comment_file:
        check_output(comment_file, [*base, *change, db])
    settings, variables = options.settings(changes, seed=seed), options.variables(var)
    duration_ms = options.time_ms(duration, "--duration")
    pair = pair_of(base, change, prune=prune, duration_ms=duration_ms, set=settings, var=variables)
    found = check(pair, db, ignore=ignore or (), command=this_command())
    output.warn(found["change"]["warnings"])
    comment = check_markdown(found)
    if json:
        output.say_json(found | {"markdown": comment})
    elif markdown == _STDOUT:
        output.write([comment])
    else:
        output.say(check_lines(found))
    if comment_file:
        write_whole(comment_file, comment)
    if not found["ok"]:
        raise typer.Exit(FAILED)


def _split(words: list[str]) -> tuple[list[str], list[str]]:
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
    if len(parts) < 2 or not all(parts):
        raise InputError("give the cluster and then the change, as in `karpsim check dump.json --change pools/`")
    return parts[0], [word for part in parts[1:] for word in part]
