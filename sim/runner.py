"""Runs a scenario, and summarizes and stores the result. The API and the experiments share it."""

import contextlib
import os
from collections.abc import Callable

from msgspec.structs import replace

from sim.analysis import expectations
from sim.analysis.findings import HistoryObservers, review
from sim.analysis.history import StoredRun
from sim.analysis.incidents import IncidentObserver
from sim.analysis.summary import summarize
from sim.analysis.totals import RunTotals
from sim.cloud import aws
from sim.cloud.provider import Provider
from sim.collector import collector_slowed
from sim.engine import simulate
from sim.engine.simulation import Progress
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.timeline import Apply
from sim.state.log import Sink
from sim.store.memory import MemoryRun
from sim.store.runs import Recorder


def run(
    scenario: Scenario,
    db: str | os.PathLike[str] | None = None,
    *,
    progress: Progress | None = None,
    command: str | None = None,
    revise: Callable[[Json], Json] = lambda summary: summary,
) -> StoredRun:
    """Simulate, and keep every event in the database `db`, or in memory if that is None.

    `revise` prepares the findings for a reader. Without it they stay apart, as experiments that compare them need.
    """
    if scenario.expect:
        expectations.validate(scenario.expect, blank_summary(scenario))
    machines = None if scenario.catalogs else aws.built_in()
    with _recording(db, scenario, machines, command) as recorder:
        summary = summary_of(scenario, recorder.add, machines=machines, progress=progress, incidents=True)
        summary = revise(summary | {"minorFindings": []})
        with_minor = summary | {"findings": [*summary["findings"], *summary["minorFindings"]]}
        summary["expectations"] = expectations.evaluate(scenario.expect, with_minor, scenario.last_input_ms)
        return StoredRun(recorder.finish(summary))


@collector_slowed()  # until the run is garbage, so that one collection frees it all
def summary_of(
    scenario: Scenario,
    sink: Sink = lambda _: None,
    *,
    machines: aws.MachineTable | None = None,
    progress: Progress | None = None,
    incidents: bool = False,
) -> Json:
    """Simulate and summarize. The events go to `sink`, which by default discards them.

    Without `incidents`, the summary lacks those and the history of its constraints, and takes less time.
    """
    history = HistoryObservers(lambda cluster: Provider(cluster, scenario, machines))
    observer = IncidentObserver(history.waits, history.observe)
    totals, observe = RunTotals(history), observer.observe if incidents else history.observe
    outcome = simulate(scenario, sink, machines=machines, progress=progress, observer=observe)
    summary = summarize(scenario, outcome, review(outcome.provider, outcome.ending, history))
    summary |= totals.at(outcome.ending.end_ms, history.availability.gaps)
    return observer.added_to(summary, outcome.cluster, scenario.cloud.discount) if incidents else summary


def _recording(
    db: str | os.PathLike[str] | None, scenario: Scenario, machines: aws.MachineTable | None, command: str | None
) -> contextlib.AbstractContextManager[Recorder]:
    if db is None:
        return contextlib.nullcontext(MemoryRun(scenario, machines, command))
    from sim.store.writer import recording  # SQLAlchemy is slow to load

    return recording(db, scenario, machines, command)


def blank_summary(scenario: Scenario) -> Json:
    """The summary of an empty cluster. It shows which paths a summary has, with no list of them to keep up to date."""
    return run(replace(scenario, initial=Apply(0), timeline=(), traces=(), duration_ms=0, expect=())).summary
