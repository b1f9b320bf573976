"""karpsim explain"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.analysis.phrases import instant, listed
from sim.cli import options, output
from sim.model.errors import InputError
from sim.model.plain import Json

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun

_MOST_GROUPS = 20
_MOST_NAMES = 4


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|INPUT...] [KIND/NAME]",
            help="A run (the default is the latest) or a dump; then a pod, node, workload or NodePool.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="T", help="The simulated time to explain, such as 10m. The default is the end."),
    ] = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Explain why a pod is pending or was evicted, or why a node was launched, kept or removed.

    With no KIND/NAME, list every pending pod and blocked node by cause.
    """
    from sim.analysis.explain import explain_inputs, explain_run

    inputs, run, subject = _classify(words or [])
    if inputs and at:
        raise InputError("a dump has only one instant; run it first to look at others", f"--at {at}")
    if (changes or var) and not inputs:
        raise InputError("--set and --var change a dump, and cannot change a stored run")
    if inputs:
        answer = explain_inputs(options.load(inputs, changes, var), subject)
    else:
        answer = explain_run(_stored(db, run, subject), subject, options.time_ms(at, "--at"))
    if json:
        output.say_json(answer)
    else:
        output.say(_lines(answer))


def _stored(db: Path, run: str | None, subject: str | None) -> "StoredRun":
    """A lone word that names no run may have been meant as a subject."""
    database = sim.open(db)
    try:
        return database.run(run)
    except InputError as error:
        if run is None or subject or run.isdigit():
            raise
        raise InputError(f"{error.cause}. For an object, give its kind: deployment/{run}", error.file) from None


def _classify(words: list[str]) -> tuple[list[str], str | None, str | None]:
    """Inputs, a run and a subject. A word is an input if it names a file or a folder."""
    from sim.inputs.files.sources import STDIN, exists

    inputs = [word for word in words if word == STDIN or (word and exists(Path(word)))]
    rest = [word for word in words if word not in inputs]
    if missing := next((word for word in rest if word.endswith((".json", ".yaml", ".yml", ".gz"))), None):
        raise InputError("no such file", missing)
    starts_with_run = len(rest) > 1 or (len(rest) == 1 and "/" not in rest[0])
    run = rest.pop(0) if starts_with_run and not inputs else None
    if len(rest) > 1:
        raise InputError(f"explain takes one subject, and {rest[0]} is no file or folder")
    return inputs, run, rest[0] if rest else None


def _lines(answer: Json) -> Iterator[output.Line]:
    when = "" if answer["run"] is None else f"Run {answer['run']} at {instant(answer['atSeconds'])}: "
    yield from map(output.Styled, output.paragraph(when + answer["headline"], ""))
    yield from _advice(answer, "")
    for section in answer.get("sections", ()):
        yield from output.section(section["title"], output.bullets(section["lines"]))
    groups = answer.get("groups", ())
    for group in groups[:_MOST_GROUPS]:
        which = listed([*group["pods"], *group["nodes"]], _MOST_NAMES)
        body = [*output.paragraph(group["message"]), *_advice(group, "  "), *output.paragraph(which, "  Affects: ")]
        yield from output.section(group["title"], body)
    if len(groups) > _MOST_GROUPS:
        yield from ("", f"and {len(groups) - _MOST_GROUPS:,} more causes, which --json lists")


def _advice(found: Json, indent: str) -> Iterator[str]:
    if found.get("advice"):
        yield from output.paragraph(f"{found['object']} {found['field']}".rstrip(), f"{indent}Field: ")
        yield from output.paragraph(found["advice"], f"{indent}Advice: ")
