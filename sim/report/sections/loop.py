"""A loop's period, and the decisions that undo each other."""

import functools
from collections.abc import Iterator

from matplotlib.figure import Figure

from sim.analysis.phrases import dollars, duration
from sim.model.plain import Json
from sim.model.units import SECOND, format_duration
from sim.report.drawing import BLUE, INK, RED, LegendEntries, from_zero, legend, picture
from sim.report.page import Block, Text, table
from sim.report.runs import DrawnRun, DrawnRuns
from sim.report.series.decisions import Decision, decisions_of
from sim.report.time_axis import TimeAxis

_CYCLES_DRAWN = 4


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    for number, run in enumerate(runs, start=1):
        if loop := run.summary.get("loop"):
            pace = f"A cycle takes {duration(loop['periodSeconds'])} on average"
            cost = f"the cluster costs {dollars(loop['costPerDay'])} a day while it loops"
            yield Text(runs.attributed(f"{pace}, and {cost}.", run))
            yield from _cycle(run, loop, f"loop-{number}")


def _cycle(run: DrawnRun, loop: Json, name: str) -> Iterator[Block]:
    stored, seqs = run.series.run, range(loop["firstEvent"], loop["lastEvent"] + 1)
    since_ms, until_ms = stored.record(seqs[0] - 1).at_ms, stored.record(seqs[-1]).at_ms
    drawn_ms = _CYCLES_DRAWN * round(loop["periodSeconds"] * SECOND)
    time_axis = TimeAxis(until_ms, epoch_ms=stored.scenario.start_ms).close_up(until_ms - drawn_ms, until_ms)
    decisions = list(decisions_of(stored, time_axis.start_ms, until_ms))
    rows = [(format_duration(one.at_ms), f"{one.seq:,}", one.text) for one in decisions if one.seq in seqs]
    yield from table(("At", "Event", "Decision"), rows, (0, 1), "The decisions of one cycle", most=8)
    draw = functools.partial(_draw, run=run, time_axis=time_axis, decisions=decisions, since_ms=since_ms)
    yield picture(name, "Nodes and decisions over the last cycles of the loop", 2.6, draw)


def _draw(figure: Figure, run: DrawnRun, time_axis: TimeAxis, decisions: list[Decision], since_ms: int) -> None:
    axes, running = figure.subplots(), run.series.nodes.running
    time_axis.plot(axes, running, run.series.end_ms, color=INK)
    cycle = axes.axvspan(*time_axis.scaled([since_ms, time_axis.end_ms]), color=BLUE, alpha=0.08, linewidth=0)
    key: LegendEntries = [("the cycle in the table", cycle)]
    for adds, name, marker, colour in ((True, "decides to launch", "^", BLUE), (False, "decides to remove", "v", RED)):
        if times_ms := [one.at_ms for one in decisions if one.adds == adds]:
            nodes = [running.at(at_ms) for at_ms in times_ms]
            key.append((name, axes.scatter(time_axis.scaled(times_ms), nodes, 70, colour, marker=marker, zorder=3)))
    from_zero(axes, "The last cycles before the loop was recognised", "nodes")
    time_axis.frame(axes)
    legend(figure, key)
