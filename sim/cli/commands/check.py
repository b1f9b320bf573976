"""karpsim check"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import sim
from sim.analysis.phrases import counted, dollars, duration, first_few
from sim.cli import options, output
from sim.cli.command_line import shareable
from sim.cli.statuses import FAILED
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json

_MOST_NAMES = 5
_MOST_FINDINGS = 20
_CAVEATS = (("Not modelled", "unmodelled"), ("Assumptions", "assumptions"))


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
    length: Annotated[
        str | None, typer.Option("--duration", metavar="T", help="Stop this long after the change.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes every draw and every tie.")] = None,
    changes: options.Set = None,
    var: options.Var = None,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Run a cluster with and without a change; exit 1 if the change makes it worse."""
    from sim.experiments.check import check, pair_of
    from sim.inputs import parse_assignments
    from sim.store.files import write_whole

    base, change = _split(words)
    _check_options(ignore or [], markdown, [*base, *change, str(db)], json)
    settings, variables = options.settings(changes, {"seed": seed}), parse_assignments(var or ())
    duration_ms = options.time_ms(length, "--duration")
    pair = pair_of(base, change, prune=prune, duration_ms=duration_ms, set=settings, var=variables)
    found = check(pair, db, ignore=ignore or (), command=shareable(sys.argv[1:]))
    output.warn(found["change"]["warnings"])
    comment = "\n".join(_markdown(found)) + "\n"
    if json:
        output.say_json(found | {"markdown": comment})
    elif str(markdown) == "-":
        output.write([comment])
    else:
        output.say(_lines(found))
    if markdown and str(markdown) != "-":
        write_whole(markdown, comment)
    if not found["ok"]:
        raise typer.Exit(FAILED)


CONTEXT = {"ignore_unknown_options": True}
"""--change takes any number of values, which no option of the parser can, so it arrives among the words."""


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    parts: list[list[str]] = [[]]
    for word in words:
        option, _, value = word.partition("=")
        if option == "--change":
            parts.append([value] if value else [])
        elif word.startswith("-") and word != "-":
            raise sim.InputError("no such option", option)
        else:
            parts[-1].append(word)
    if len(parts) < 2 or not all(parts):
        raise sim.InputError("give the cluster and then the change, as in `karpsim check dump.json --change pools/`")
    return parts[0], [word for part in parts[1:] for word in part]


def _check_options(ignore: list[str], markdown: Path | None, read: list[str], json: bool) -> None:
    from sim.analysis.findings import CODES
    from sim.inputs.notes import suggestion
    from sim.store.files import check_output

    for code in (code for code in ignore if code not in CODES):
        raise sim.InputError(f"no finding has this code{suggestion(code, CODES)}", f"--ignore {code}")
    if str(markdown) == "-" and json:
        raise sim.InputError("--json already holds the Markdown, under `markdown`", "--markdown -")
    if markdown and str(markdown) != "-":
        check_output(markdown, read)


def _headline(found: Json) -> str:
    return "PASS: The change makes nothing worse." if found["ok"] else f"FAIL: {'; '.join(found['failures'])}."


def _facts(found: Json) -> Iterator[tuple[str, str]]:
    base, change, cost, evictions = found["base"], found["change"], found["cost"], found["evictions"]
    edits = [*found["applied"], *(f"{key} (deleted)" for key in found["deleted"])]
    yield "Change", first_few(edits, _MOST_NAMES) or "no object differs"
    yield "Verdict", f"{base['verdict']} before, {change['verdict']} after. {change['headline']}"
    yield "Drift", _drift(found["drift"])
    hourly = f"{dollars(cost['hourlyBefore'])} an hour before, {dollars(cost['hourlyAfter'])} after"
    total = f"{_signed(cost['extraTotal'])} in all over the first {duration(cost['overSeconds'])}"
    yield "Cost", f"{hourly} ({_signed(cost['extraHourly'])}); {total}"
    whose = first_few([f"{key} {count}" for key, count in evictions["byWorkload"].items()], _MOST_NAMES)
    yield "Evictions", f"{evictions['extra']:+,}" + (f" ({whose})" if whose else "")
    yield "Runs", f"{base['run']} and {change['run']}, with the change at {duration(found['changeAtSeconds'])}"


def _drift(drift: Json) -> str:
    nodes, left = drift["nodes"], drift["unreplaced"]
    if not nodes:
        return "no node drifts"
    end = f"{len(left):,} never replaced" if left else f"all replaced after {duration(drift['finishedAfterSeconds'])}"
    return f"{counted(len(nodes), 'node')}, {end}: {first_few(nodes, _MOST_NAMES)}"


def _signed(amount: float) -> str:
    return f"{'-' if amount < 0 else '+'}{dollars(abs(amount))}"


def _by_status(found: Json) -> Iterator[tuple[str, list[Json]]]:
    for status, title in (("new", "New findings"), ("worse", "Worse findings"), ("existing", "Already there")):
        yield title, [finding for finding in found["findings"] if finding["status"] == status]
    yield "Resolved", found["resolved"]


def _lines(found: Json) -> Iterator[output.Line]:
    yield output.Styled(_headline(found), "green" if found["ok"] else "red")
    yield ""
    for label, text in _facts(found):
        yield from output.paragraph(text, f"{label:<11}")
    for title, findings in _by_status(found):
        yield from output.section(title, finding_lines(findings))
    for title, key in _CAVEATS:
        yield from output.section(title, output.bullets(found["change"][key]))


def _markdown(found: Json) -> Iterator[str]:
    from sim.report.text import markdown

    yield from (f"### karpsim: {markdown(_headline(found))}", "", "| | |", "|---|---|")
    yield from (f"| {label} | {markdown(text)} |" for label, text in _facts(found) if label != "Runs")
    for title, findings in _by_status(found):
        yield from ("", f"**{title}**", "") if findings else ()
        for finding in findings[:_MOST_FINDINGS]:
            yield f"- `{finding['code']}` {markdown(finding['message'])} {markdown(finding['advice'])}"
    for title, key in _CAVEATS:
        if lines := found["change"][key]:
            yield from ("", f"**{title}**", "", *(f"- {markdown(line)}" for line in lines))
