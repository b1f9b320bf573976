"""karpsim compare"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.cli import options, output
from sim.model.units import format_duration

if TYPE_CHECKING:
    from sim.analysis.compare import Divergence, RunComparison

RunName = Annotated[str, typer.Argument(metavar="RUN", help="The id or name of a stored run.")]

_MOST_ROWS = 20
_LONGEST_VALUE = 160


def command(first: RunName, second: RunName, db: options.Db = options.DEFAULT_DB, json: options.Json = False) -> None:
    """Compare two stored runs, and show the first event at which they diverge."""
    from sim.analysis.compare import RunComparison

    stored = sim.open(db)
    comparison = RunComparison(stored.run(first), stored.run(second))
    if json:
        output.say_json(comparison.to_dict())
    else:
        output.say(_lines(comparison))


def _lines(comparison: "RunComparison") -> Iterator[output.Line]:
    from sim.analysis.compare import measures_of

    names = [f"{run.name} ({run.id})" for run in comparison]
    summaries = [run.summary for run in comparison]
    verdicts = ("Verdict", *(summary["verdict"] or "unfinished" for summary in summaries), "")
    figures = [(one.label, *map(one.text, summaries), one.change(*summaries)) for one in measures_of(summaries)]
    yield from output.table(("", *names, "CHANGE"), [verdicts, *figures])
    for name, summary in zip(names, summaries, strict=True):
        yield from output.incomplete(f"{name}: {sign}" for sign in summary.get("incomplete", ()))
    findings = {name: tuple("yes" if has else "no" for has in pair) for name, pair in comparison.findings().items()}
    yield from output.section("Findings", _pairs(names, findings))
    yield from output.section("Inputs that differ", _pairs(names, comparison.inputs()))
    divergence = comparison.divergence()
    if divergence is None:
        yield from ("", "The runs have the same events.")
    else:
        yield from _divergence(names, divergence)


def _divergence(names: list[str], divergence: "Divergence") -> Iterator[output.Line]:
    events = [
        (name, format_duration(record.at_ms), record.kind, record.subject) if record else (name, None, "ended", None)
        for name, record in zip(names, divergence, strict=True)
    ]
    table = output.table(("RUN", "TIME", "KIND", "SUBJECT"), events, "  ")
    yield from output.section(f"They diverge at event {divergence.earliest.seq:,}", table)
    yield from output.section("Fields that differ in that event", _pairs(names, divergence.differences()))


def _pairs(names: list[str], pairs: Mapping[str, Sequence[str]]) -> Iterator[output.Line]:
    rows = [(name, *(value[:_LONGEST_VALUE] for value in pair)) for name, pair in pairs.items()]
    yield from output.table(("", *names), rows[:_MOST_ROWS], "  ")
    yield from output.left_out(len(rows), _MOST_ROWS)
