"""The outcome of `check`, for a terminal and as Markdown for a pull request."""

from collections import Counter
from collections.abc import Iterator

from sim.analysis.phrases import counted, dollars, duration, listed
from sim.cli import output
from sim.cli.summary_text import finding_lines
from sim.model.plain import Json

_MOST_NAMES = 5
_MOST_FINDINGS = 20
_CAVEATS = (("Not modelled", "unmodelled"), ("Assumptions", "assumptions"))


def check_lines(found: Json) -> Iterator[output.Line]:
    yield output.Styled(_headline(found), "green" if found["ok"] else "red")
    yield from output.incomplete(found["change"]["incomplete"])
    yield ""
    runs = f"{found['base']['run']} and {found['change']['run']}"
    stored = "Runs", f"{runs}, with the change at {duration(found['changeAtSeconds'])}"
    yield from output.labelled([*_facts(found), stored], 11)
    for title, findings in _by_status(found):
        yield from output.section(title, finding_lines(findings))
    for title, key in _CAVEATS:
        yield from output.section(title, output.bullets(found["change"][key]))


def check_markdown(found: Json) -> str:
    from sim.report.text import markdown

    lines = [f"### karpsim: {markdown(_headline(found))}"]
    lines += _markdown_list("Incomplete input", [markdown(line) for line in found["change"]["incomplete"]])
    lines += ["", "| | |", "|---|---|"]
    lines += (f"| {label} | {markdown(text)} |" for label, text in _facts(found))
    for title, findings in _by_status(found):
        shown, rest = findings[:_MOST_FINDINGS], Counter(one["code"] for one in findings[_MOST_FINDINGS:])
        items = [f"`{one['code']}` {markdown(one['message'])} {markdown(one['advice'])}" for one in shown]
        items += (f"`{code}` and {count:,} more of this kind, which `--json` lists" for code, count in rest.items())
        lines += _markdown_list(title, items)
    for title, key in (("Warnings", "warnings"), *_CAVEATS):
        lines += _markdown_list(title, [markdown(line) for line in found["change"][key]])
    return "\n".join(lines) + "\n"


def _markdown_list(title: str, items: list[str]) -> list[str]:
    return ["", f"**{title}**", "", *(f"- {item}" for item in items)] if items else []


def _headline(found: Json) -> str:
    return "PASS: The change makes nothing worse." if found["ok"] else f"FAIL: {'; '.join(found['failures'])}."


def _facts(found: Json) -> Iterator[tuple[str, str]]:
    base, change, cost, evictions = found["base"], found["change"], found["cost"], found["evictions"]
    edits = [*found["applied"], *(f"{key} (deleted)" for key in found["deleted"])]
    yield "Change", listed(edits, _MOST_NAMES) or "no object is applied or deleted"
    yield "Verdict", f"{base['verdict']} before, {change['verdict']} after. {change['headline']}"
    yield "Drift", _drift(found["drift"])
    hourly = f"{dollars(cost['hourlyBefore'])} an hour before, {dollars(cost['hourlyAfter'])} after"
    total = f"{_signed(cost['extraTotal'])} in all over the first {duration(cost['overSeconds'])}"
    yield "Cost", f"{hourly} ({_signed(cost['extraHourly'])}); {total}"
    whose = listed([f"{key} {count}" for key, count in evictions["byWorkload"].items()], _MOST_NAMES)
    yield "Evictions", f"{evictions['extra']:+,}" + (f" ({whose})" if whose else "")


def _drift(drift: Json) -> str:
    nodes, left = drift["nodes"], drift["unreplaced"]
    if not nodes:
        return "no node drifts"
    end = f"{len(left):,} never replaced" if left else f"all replaced after {duration(drift['finishedAfterSeconds'])}"
    return f"{counted(len(nodes), 'node')}, {end}: {listed(nodes, _MOST_NAMES)}"


def _signed(amount: float) -> str:
    return f"{'-' if amount < 0 else '+'}{dollars(abs(amount))}"


def _by_status(found: Json) -> Iterator[tuple[str, list[Json]]]:
    for status, title in (("new", "New findings"), ("worse", "Worse findings"), ("existing", "Already there")):
        yield title, [finding for finding in found["findings"] if finding["status"] == status]
    yield "Resolved", found["resolved"]
