"""Every incident, with the workloads that it hurt and what its recovery waited for."""

from collections.abc import Callable, Iterator

from sim.analysis import incident_text
from sim.analysis.phrases import called, dollars, duration, instant, listed
from sim.model.plain import Json
from sim.report.page import Block, Text, long_table
from sim.report.runs import DrawnRuns

_COST_NOTE = (
    "The extra cost is what the whole cluster spent until the recovery, less what its nodes at the start would have "
    "cost. It is negative if nodes were lost, and incidents that overlap share it."
)


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    every = [(runs.column(run.name), one) for run in runs for one in incident_text.worst_first(run.summary)]
    if not every:
        return
    opening = ("At", "Incident", *runs.column("Run"))

    def rows(cells_of: Callable[[Json], Iterator[tuple[str, ...]]]) -> list[tuple[str, ...]]:
        return [
            (instant(one["atSeconds"]), one["description"], *run, *row) for run, one in every for row in cells_of(one)
        ]

    def figures(*places: int) -> list[int]:
        return [0, *(len(opening) + place for place in places)]

    header = (*opening, "Recovered after", "Workloads short", "To zero", "Extra cost")
    yield from long_table(header, rows(_outcome), figures(0, 1, 2, 3))
    yield Text(_COST_NOTE, quiet=True)
    header = (*opening, "For", "Waited for", "Workloads")
    yield from long_table(header, rows(_delays), figures(0), "What kept each recovery waiting")
    header = (*opening, "Workload", "Lowest ready", "Desired", "Short for", "At zero for")
    yield from long_table(header, rows(_shortfalls), figures(1, 2, 3, 4), "Workloads that fell short")


def _outcome(incident: Json) -> Iterator[tuple[str, ...]]:
    recovered, workloads = incident["recoveredAfterSeconds"], incident["workloads"]
    down = sum(bool(one["downSeconds"]) for one in workloads)
    cost = f"{'-' if round(incident['extraCost'], 3) < 0 else ''}{dollars(abs(incident['extraCost']))}"
    yield "never" if recovered is None else duration(recovered), f"{len(workloads):,}", f"{down:,}", cost


def _delays(incident: Json) -> Iterator[tuple[str, ...]]:
    for delay in incident["heldBy"]:
        yield duration(delay["seconds"]), delay["message"], listed(map(called, delay["workloads"]))


def _shortfalls(incident: Json) -> Iterator[tuple[str, ...]]:
    for one in incident["workloads"]:
        down = duration(one["downSeconds"]) if one["downSeconds"] else "-"
        yield one["workload"], f"{one['lowestReady']:,}", f"{one['desired']:,}", duration(one["shortSeconds"]), down
