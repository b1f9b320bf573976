"""karpsim compare"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sim
from sim.analysis.phrases import duration
from sim.cli import options, output

if TYPE_CHECKING:
    from sim.analysis.compare import Comparison

RunName = Annotated[str, typer.Argument(metavar="RUN", help="An id or a name.")]

_MOST_ROWS = 20
_LONGEST_VALUE = 160


def command(first: RunName, second: RunName, db: options.Db = options.DEFAULT_DB, json: options.Json = False) -> None:
    """Put two stored runs side by side, and find the first event at which they part."""
    from sim.analysis.compare import Comparison

    stored = sim.open(db)
    comparison = Comparison(stored.run(first), stored.run(second))
    if json:
        output.say_json(comparison.to_dict())
    else:
        output.say(_lines(comparison))


def _lines(comparison: "Comparison") -> Iterator[output.Line]:
    from sim.analysis.compare import measures_of

    names, summaries = [f"{run.name} ({run.id})" for run in comparison], [run.summary for run in comparison]
    verdicts = ("Verdict", *(summary["verdict"] or "unfinished" for summary in summaries), "")
    figures = [(m.label, *map(m.text, summaries), m.change(*summaries)) for m in measures_of(summaries)]
    yield from output.table(("", *names, "CHANGE"), [verdicts, *figures])
    findings = {name: tuple("yes" if has else "no" for has in pair) for name, pair in comparison.findings().items()}
    yield from output.section("Findings", _pairs(names, findings))
    yield from output.section("Inputs that differ", _pairs(names, comparison.inputs()))
    parting = comparison.parting()
    if parting is None:
        yield from ("", "The runs have the same events.")
        return
    events = [
        (name, duration(record.at_ms / 1000), record.kind, record.subject) if record else (name, None, "ended", None)
        for name, record in zip(names, parting, strict=True)
    ]
    table = output.table(("RUN", "TIME", "KIND", "SUBJECT"), events, "  ")
    yield from output.section(f"They part at event {parting.earliest.seq:,}", table)
    yield from output.section("Its fields that differ", _pairs(names, parting.differences()))


def _pairs(names: list[str], pairs: dict[str, Any]) -> Iterator[output.Line]:
    rows = [(name, *(value[:_LONGEST_VALUE] for value in pair)) for name, pair in pairs.items()]
    yield from output.table(("", *names), rows[:_MOST_ROWS], "  ")
    if len(rows) > _MOST_ROWS:
        yield f"  and {len(rows) - _MOST_ROWS:,} more, which --json lists"
