"""The main figures, what was done to the cluster, and how the runs differ."""

from collections.abc import Iterator

from sim.analysis.compare import RunComparison, measures_of
from sim.analysis.phrases import listed
from sim.model.units import format_duration
from sim.report.page import Block, Table, Text, Tiles, long_table, table
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.time_axis import MOST_NUMBERED_MARKS
from sim.state.log import Record


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    first, *others = runs
    if description := first.series.run.scenario.description:
        yield Text(description)
    yield _figures(runs)
    if len({summary["simulatedSeconds"] for summary in runs.summaries.values()}) > 1:
        yield Text("The runs differ in length, so their totals do too. --duration gives them the same.", quiet=True)
    yield from _differences(first, others)
    for other in others:
        yield Text(_divergence(runs, first.name, other.name))
    yield from _inputs(runs)


def _figures(runs: DrawnRuns) -> Block:
    summaries = list(runs.summaries.values())
    measures = measures_of(summaries)
    if not runs.several:
        return Tiles({measure.label: measure.text(summaries[0]) for measure in measures})
    header = ["", *runs.summaries]
    rows = [[measure.label, *map(measure.text, summaries)] for measure in measures]
    if len(summaries) == 2:
        header.append("Change")
        rows = [[*row, measure.change(*summaries)] for row, measure in zip(rows, measures, strict=True)]
    return Table(header, rows, range(1, len(header)))


def _differences(first: DrawnRun, others: list[DrawnRun]) -> list[Block]:
    found = [RunComparison(first.series.run, other.series.run).inputs() for other in others]
    own = {name: value for differences in found for name, (value, _) in differences.items()}
    rows = [(name, value, *(one[name][1] if name in one else value for one in found)) for name, value in own.items()]
    return table(("Input", first.name, *(other.name for other in others)), rows, title="How the inputs differ")


def _divergence(runs: DrawnRuns, first: str, second: str) -> str:
    divergence = RunComparison(runs.stored[first], runs.stored[second]).divergence()
    if divergence is None:
        return f"{first} and {second} have the same events."
    where = f"The runs diverge at event {divergence.earliest.seq:,}, after {format_duration(divergence.earliest.at_ms)}"
    if fields := divergence.differences():
        return f"{where}: {first} and {second} both have {_event(divergence.first)}, but differ in {listed(fields)}."
    return f"{where}: {first} has {_event(divergence.first)}, and {second} has {_event(divergence.second)}."


def _event(record: Record | None) -> str:
    return f"{record.kind} of {record.subject} at {format_duration(record.at_ms)}" if record else "no more events"


def _inputs(runs: DrawnRuns) -> Iterator[Block]:
    instants = runs.time_axis.marks_ms
    rows = [(str(n), format_duration(at_ms), _done_at(runs, at_ms)) for n, at_ms in enumerate(instants, start=1)]
    if len(instants) <= MOST_NUMBERED_MARKS:
        yield from table(("Mark", "At", "Input"), rows, (0, 1), "Inputs, as numbered in the figures")
    else:
        title = "Inputs, each a tick along the top of the figures"
        yield from long_table(("At", "Input"), [row[1:] for row in rows], (0,), title)
    if traces := [trace.name for run in runs for trace in run.series.run.scenario.traces]:
        yield Text(f"Pods also come and go as in {listed(traces)}; those inputs are not marked.", quiet=True)


def _done_at(runs: DrawnRuns, at_ms: int) -> str:
    done = {name: marks[at_ms] for name, marks in runs.marks.items() if at_ms in marks}
    text = listed(action for actions in done.values() for action in actions)
    return text if len(done) == len(runs) else f"{text} (in {listed(done)})"
