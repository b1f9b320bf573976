"""A run after the fact: its inputs, its events, and the cluster at any instant. Every analysis starts here."""

import copy
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from sim.cloud.aws import MachineTable
from sim.cloud.provider import Provider
from sim.inputs.diagnostics import suggestion
from sim.model.errors import InputError
from sim.model.nodes import Node
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import FOREVER, SECOND, format_duration
from sim.state.cluster import Cluster
from sim.state.events import KINDS, Event, NodeClaimCreated, NodeFound, NodeRegistered, ObjectApplied, PodCreated
from sim.state.log import Record
from sim.store.runs import RunData, Selection

_NAME = re.compile(r"(?:(?<=[ =,])|(?<=node/))[a-z0-9][a-z0-9.-]*(?=[ ,]|$)")


class StoredRun:
    """A run's inputs, events and summary, whether they are in a database or in memory."""

    def __init__(self, data: RunData) -> None:
        self._data = data
        self.info = data.info
        self.id = data.info.id
        self.name = data.info.name
        self.status = data.info.status

    def __repr__(self) -> str:
        return f"<run {self.id or 'in memory'} {self.name!r}: {self.verdict or self.status}>"

    @cached_property
    def scenario(self) -> Scenario:
        return self._data.scenario()

    @cached_property
    def machines(self) -> MachineTable | None:
        """The EC2 table that it ran with. None if it had catalogs of its own."""
        return self._data.machines()

    @cached_property
    def summary(self) -> Json:
        """The run's summary. If it was stored without incidents, they are derived from its events."""
        stored = self.stored_summary
        if stored["verdict"] is None or "incidents" in stored:
            return stored
        try:
            return self._with_incidents(stored)
        except InputError:  # the events are damaged or of a later release, but the summary can still be shown
            return stored

    def _with_incidents(self, summary: Json) -> Json:
        from sim.analysis.incidents import IncidentObserver, PendingWaits  # slow to load, and seldom needed

        cluster, waits = Cluster.of(self.scenario), PendingWaits(self.provider)
        observer = IncidentObserver(waits, lambda cluster, event, _: waits.observe(cluster, event))
        for record in self.records():
            observer.observe(cluster, _apply(cluster, record), record)
        cluster.now_ms = self.end_ms
        return observer.added_to(summary, cluster, self.scenario.cloud.discount)

    @cached_property
    def stored_summary(self) -> Json:
        """The summary as it was stored. That of an unfinished run says how far it got, and has a verdict of None."""
        if self.info.summary is not None:
            return {"run": self.id, **self.info.summary}
        last = self._data.last_record()
        known = {"run": self.id, "name": self.name, "seed": self.info.seed, "status": self.status}
        reached = {"simulatedSeconds": last.at_ms / SECOND if last else 0, "events": last.seq if last else 0}
        return {**known, "digest": None, "verdict": None, **reached}

    @property
    def verdict(self) -> str | None:
        verdict: str | None = self.stored_summary["verdict"]
        return verdict

    @property
    def ok(self) -> bool:
        """It finished, and every expectation held."""
        checks = self.stored_summary.get("expectations", ())
        return self.status == "finished" and all(check["held"] for check in checks)

    @property
    def end_ms(self) -> int:
        return int(round(self.stored_summary["simulatedSeconds"] * SECOND, 0))

    def to_dict(self) -> Json:
        return copy.deepcopy(self.summary)

    def records(
        self,
        kind: str | Iterable[str] | None = None,
        subject: str | Iterable[str] | None = None,
        from_ms: int | None = None,
        to_ms: int | None = None,
    ) -> Iterator[Record]:
        """In order. Subjects must be exact; `subjects_named` finds them. Both ends of the time are included."""
        kinds = _as_set(kind)
        if unknown := sorted((kinds or set()) - KINDS.keys()):
            raise InputError(f"no kind of event is called {unknown[0]}{suggestion(unknown[0], KINDS)}")
        until_ms = FOREVER if to_ms is None else min(to_ms, FOREVER)
        return self._data.records(Selection(kinds, _as_set(subject), min(from_ms or 0, FOREVER), until_ms))

    def record(self, seq: int) -> Record:
        record = self._data.record(seq)
        if record is None:
            raise InputError(f"the run has no event {seq}")
        return record

    def replay(self, to_ms: int | None = None) -> Iterator[tuple[Cluster, Event, Record]]:
        """Fold the events, yielding after each. It is one cluster throughout, changed in place."""
        cluster = Cluster.of(self.scenario)
        return ((cluster, _apply(cluster, record), record) for record in self.records(to_ms=to_ms))

    def fold_into(self, cluster: Cluster, kinds: Iterable[str], end_instant: Callable[[int], None]) -> Iterator[Event]:
        """A quicker replay, of some kinds alone. The caller must read nothing that the other kinds change.

        `end_instant` gets the time of the next event, while the cluster is still as the last instant left it.
        """
        for record in self.records(kinds, to_ms=self.end_ms):  # a run that is still going has more by now
            if record.at_ms != cluster.now_ms:
                end_instant(record.at_ms)
            cluster.seq = record.seq - 1  # commands are known by the numbers of their events
            yield _apply(cluster, record)

    def state_at(self, at_ms: int | None = None) -> Cluster:
        """The cluster after every event of that instant. The default is the end of the run."""
        at_ms = instant_in(self, at_ms)
        cluster = Cluster.of(self.scenario)
        for record in self.records(to_ms=at_ms):
            _apply(cluster, record)
        cluster.now_ms = at_ms
        return cluster

    def provider(self, cluster: Cluster) -> Provider:
        """The cloud as the run saw it, with which to ask the deciders about a folded cluster."""
        return Provider(cluster, self.scenario, self.machines)

    @cached_property
    def node_names(self) -> dict[str, str]:
        """The name of each Node, by the name of its NodeClaim, which is what the events call it."""
        names = {}
        for record in self.records([NodeRegistered.__name__, NodeFound.__name__]):
            match _decoded(record):
                case NodeRegistered(name=name) | NodeFound(node=Node(name=name)):
                    names[record.subject.removeprefix("node/")] = name
        return names

    def with_node_names(self, text: str) -> str:
        """The text with each node called by its Node's name, as `state`, `plan` and the findings call it."""
        return _NAME.sub(lambda word: self.node_names.get(word[0], word[0]), text)

    def subjects_named(self, name: str) -> set[str]:
        """The subjects that a person means by a name, which may leave out the kind or the namespace.

        A workload brings its pods along. A Node and its NodeClaim are one subject.
        """
        kind, _, rest = name.partition("/")
        wanted = f"{'node' if kind.lower() == 'nodeclaim' else kind.lower()}/{rest}" if rest else name
        known = [(alias, subject) for record in self.records(_INTRODUCTIONS) for alias, subject in _aliases(record)]
        found = {subject for alias, subject in known if name in forms_of(alias) or wanted in forms_of(alias)}
        if not found and next(self.records(subject=name), None) is None:
            raise InputError(f"nothing in the run is called {name}{suggestion(name, (alias for alias, _ in known))}")
        return found or {name}


class DamagedLog(InputError):
    """The error for stored events that cannot be read or replayed."""


_INTRODUCTIONS = [kind.__name__ for kind in (PodCreated, NodeFound, NodeClaimCreated, NodeRegistered, ObjectApplied)]


def instant_in(run: StoredRun, at_ms: int | None) -> int:
    """Checks that a time is within the run. None means its end, as does up to half a second past the end."""
    if at_ms is None:
        return run.end_ms
    if not 0 <= at_ms <= run.end_ms + SECOND // 2:
        raise InputError(f"{format_duration(at_ms)} is outside the run, which lasts {format_duration(run.end_ms)}")
    return min(at_ms, run.end_ms)


def _apply(cluster: Cluster, record: Record) -> Event:
    event = _decoded(record)
    try:
        cluster.apply(event, record.at_ms)
    except (LookupError, ValueError, AssertionError):
        raise DamagedLog(f"event {record.seq} ({record.kind}) does not follow from those before it") from None
    return event


def _decoded(record: Record) -> Event:
    try:
        return record.event()
    except (KeyError, TypeError, ValueError):
        raise DamagedLog(f"event {record.seq} ({record.kind}) cannot be read") from None


def payload_of(record: Record) -> Json:
    try:
        return dict(json.loads(record.payload))
    except (TypeError, ValueError):
        raise DamagedLog(f"event {record.seq} ({record.kind}) cannot be read") from None


def event_to_dict(record: Record) -> Json:
    """An event as `--json` shows it."""
    place = {"seq": record.seq, "atMs": record.at_ms, "kind": record.kind, "subject": record.subject}
    return place | {"cause": record.cause, "payload": payload_of(record)}


def _as_set(names: str | Iterable[str] | None) -> frozenset[str] | None:
    return None if names is None else frozenset([names] if isinstance(names, str) else names)


def _aliases(record: Record) -> Iterator[tuple[str, str]]:
    """Pairs of a full name and a subject that it stands for."""
    subject = record.subject
    yield subject, subject
    match _decoded(record):
        case PodCreated(pod=pod):
            if pod.owner:
                yield from ((pod.owner, subject), (pod.owner, pod.owner))
            if pod.member:
                yield f"pod/{pod.member}", subject
        case NodeRegistered(name=name):
            yield f"node/{name}", subject
        case NodeFound(node=node) if node:
            yield f"node/{node.name}", subject


def forms_of(full_name: str) -> tuple[str, ...]:
    """pod/shop/web-1 is also pod/web-1, shop/web-1 and web-1."""
    kind, _, rest = full_name.partition("/")
    name = rest.rpartition("/")[2]
    return full_name, f"{kind}/{name}", rest, name
