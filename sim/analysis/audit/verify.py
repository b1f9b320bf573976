"""Whether a stored run is what it claims to be, judged from its events alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.audit.invariants import Invariants
from sim.analysis.history import DamagedLog, StoredRun
from sim.analysis.summary import figures_of
from sim.engine import simulate
from sim.model.plain import Json
from sim.state.cluster import Cluster
from sim.state.log import Digest, Record
from sim.version import VERSION


@dataclass(frozen=True)
class Verification:
    run: int | None
    status: str
    events: int
    digest: str
    """Of the events that are stored."""
    problems: list[str]
    checked: list[str]
    """What was looked at, in words."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> Json:
        return {name: getattr(self, name) for name in ("run", "status", "events", "digest", "ok", "problems")}


def verify(run: StoredRun, *, rerun: bool = False) -> Verification:
    """An unfinished run passes if it is sound as far as it goes."""
    digest, invariants, cluster = Digest(), Invariants(), Cluster(run.scenario.start_ms)
    checked = ["the events fold into a cluster, and break no invariant"]
    try:
        for cluster, event, record in run.replay():
            digest.add(record)
            invariants(cluster, event, record)
    except DamagedLog as damage:
        problems = [*invariants.problems, str(damage)]
    else:
        problems = invariants.finish(cluster)
        if run.status == "finished":
            problems += _against_summary(run, cluster, digest.hex())
            checked.append("they give the digest and the figures of the summary")
    if rerun:
        problems += _against_rerun(run)
        checked.append("simulating again from the stored inputs gives the same events")
    return Verification(run.id, run.status, cluster.seq, digest.hex(), problems, checked)


def _against_summary(run: StoredRun, cluster: Cluster, digest: str) -> Iterator[str]:
    if {run.info.digest, run.summary["digest"]} != {digest}:
        yield "the digest of the stored events is not the one that the run recorded"
    cluster.now_ms = run.end_ms
    yield from _differences(figures_of(cluster, run.scenario.cloud.discount), run.summary, ())


def _differences(folded: object, stored: object, path: tuple[str, ...]) -> Iterator[str]:
    """The summary may hold more than the events give."""
    if isinstance(folded, dict) and isinstance(stored, dict):
        for key, value in folded.items():
            yield from _differences(value, stored.get(key), (*path, key))
    elif folded != stored:
        yield f"the summary has {'.'.join(path)} = {stored}, but the events give {folded}"


class _Diverged(Exception):
    """Stops a second simulation at the first event that is not the stored one."""

    def __init__(self, stored: Record | None, again: Record | None) -> None:
        self.stored = stored
        self.again = again


def _against_rerun(run: StoredRun) -> Iterator[str]:
    stored = run.records()

    def compare(again: Record | None) -> None:
        if (record := next(stored, None)) != again:
            raise _Diverged(record, again)

    try:
        simulate(run.scenario, compare, machines=run.machines)
        compare(None)
    except _Diverged as parted:
        if parted.stored or run.status == "finished":
            versions = f" (it was made by karpsim {run.info.version})" if run.info.version != VERSION else ""
            yield f"simulating again gives {_brief(parted.again)} where the run has {_brief(parted.stored)}{versions}"


def _brief(record: Record | None) -> str:
    if record is None:
        return "no more events"
    return f"event {record.seq} ({record.kind} {record.subject} at {record.at_ms} ms: {record.payload[:120]})"
