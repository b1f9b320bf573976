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
from sim.store.model import model_id


@dataclass(frozen=True)
class Verification:
    """The outcome of checking one stored run."""

    run: int | None
    status: str
    events: int
    digest: str
    """The digest of the events that are stored."""
    problems: list[str]
    checked: list[str]
    """What was looked at, in words."""
    model_changed: bool = False
    """The run is intact, but today's code simulates its inputs differently from the code that made it."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> Json:
        found = {name: getattr(self, name) for name in ("run", "status", "events", "digest", "ok", "problems")}
        return found | {"modelChanged": self.model_changed}


def verify(run: StoredRun, *, rerun: bool = False) -> Verification:
    """An unfinished run passes if it is sound as far as it goes."""
    digest = Digest()
    invariants = Invariants()
    cluster = Cluster.of(run.scenario)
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
    model_changed = False
    if rerun:
        difference = _against_rerun(run)
        if difference and run.info.model != model_id():
            model_changed = not problems
            difference = f"the model has changed since karpsim {run.info.version} made this run, so {difference}"
        problems += [difference] if difference else []
        checked.append("simulating again from the stored inputs gives the same events")
    return Verification(run.id, run.status, cluster.seq, digest.hex(), problems, checked, model_changed)


def _against_summary(run: StoredRun, cluster: Cluster, digest: str) -> Iterator[str]:
    if {run.info.digest, run.summary["digest"]} != {digest}:
        yield "the digest of the stored events is not the one that the run recorded"
    cluster.now_ms = run.end_ms
    folded = figures_of(cluster, run.scenario.cloud.discount).to_dict()
    yield from _differences(folded if run.info.model == model_id() else _known_to(run.summary, folded), run.summary, ())


def _known_to(stored: object, folded: object) -> object:
    """The folded figures, without those that the earlier code which wrote the summary did not have."""
    if isinstance(folded, dict) and isinstance(stored, dict):
        return {key: _known_to(stored[key], value) for key, value in folded.items() if key in stored}
    return folded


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


def _against_rerun(run: StoredRun) -> str | None:
    """The first difference, if there is one."""
    stored = run.records()

    def compare(again: Record | None) -> None:
        if (record := next(stored, None)) != again:
            raise _Diverged(record, again)

    try:
        simulate(run.scenario, compare, machines=run.machines)
        compare(None)
    except _Diverged as parted:
        if parted.stored or run.status == "finished":
            return f"simulating again gives {_brief(parted.again)} where the run has {_brief(parted.stored)}"
    return None


def _brief(record: Record | None) -> str:
    if record is None:
        return "no more events"
    return f"event {record.seq} ({record.kind} {record.subject} at {record.at_ms} ms: {record.payload[:120]})"
