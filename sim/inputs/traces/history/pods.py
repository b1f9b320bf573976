"""Merges the records of each pod into one, and groups the pods by owner."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from sim.inputs.traces.facts import PodSeen
from sim.inputs.traces.sorting import Sorter
from sim.model.units import FOREVER, MINUTE, SECOND

_REPLACED_WITHIN_MS = 10 * MINUTE
"""A Job's longest back-off."""


class _Record(NamedTuple):
    """A PodSeen, as a row that sorts by pod and time."""

    key: str
    at_ms: int
    created_ms: int
    state: str
    owner: str
    revision: str
    shape: str
    blur_ms: int
    recorded: bool


class RecordedPod(NamedTuple):
    """One pod of a history, from its creation to its end."""

    owner: str
    start_ms: int
    key: str
    end_ms: int
    revision: str
    shape: str
    blur_ms: int
    disrupted: bool
    recorded: bool
    """False for a pod that only the dump shows."""

    @property
    def is_from_metrics(self) -> bool:
        return self.blur_ms > 0


class PodRecords:
    """All the records of pods in a history."""

    def __init__(self) -> None:
        self._records = Sorter(_Record)
        self.unknown = 0
        """Pods of which there is only a name."""

    def __bool__(self) -> bool:
        return bool(self._records)

    def add(self, seen: PodSeen, *, recorded: bool = True) -> None:
        about = seen.owner, seen.revision, seen.shape, seen.blur_ms
        self._records.add(_Record(seen.key, seen.at_ms, seen.created_ms, seen.state, *about, recorded))

    def by_owner(
        self, correct: Callable[[RecordedPod], RecordedPod] = lambda pod: pod
    ) -> Iterator[tuple[str, list[RecordedPod]]]:
        """Each owner's pods in order of start, each corrected first. A bare pod has no owner, and comes on its own."""
        pods, self.unknown = Sorter(RecordedPod), 0
        for _, records in groupby(self._records, key=lambda record: record.key):
            for own in _incarnations(records):
                if pod := _recorded_pod(own):
                    pods.add(correct(pod))
                else:
                    self.unknown += 1
        for _, alike in groupby(pods, key=lambda pod: pod.owner or pod.key):
            group = list(alike)
            yield group[0].owner, group


def _incarnations(records: Iterable[_Record]) -> Iterable[list[_Record]]:
    """A StatefulSet uses a name again. A record with only a name is about the latest pod to have had it."""
    by_creation: dict[int, list[_Record]] = {}
    unplaced = []
    for record in records:
        if record.shape:
            by_creation.setdefault(record.created_ms, []).append(record)
        else:
            unplaced.append(record)
    for record in unplaced:
        created_ms = max((created for created in by_creation if created <= record.at_ms), default=0)
        by_creation.setdefault(created_ms, []).append(record)
    return by_creation.values()


def _recorded_pod(records: list[_Record]) -> RecordedPod | None:
    whole = max(records, key=lambda record: (bool(record.shape), record.recorded, record.at_ms))
    if not whole.shape:
        return None
    # A StatefulSet replaces a pod only once it is gone, and the others as soon as it begins to go.
    is_stateful = whole.owner.startswith("statefulset/") and any(record.state == "gone" for record in records)
    endings = ("gone",) if is_stateful else ("deleting", "finished", "gone")
    return RecordedPod(
        owner=whole.owner,
        start_ms=whole.created_ms,
        key=whole.key,
        end_ms=min((record.at_ms for record in records if record.state in endings), default=FOREVER),
        revision=whole.revision,
        shape=whole.shape,
        blur_ms=whole.blur_ms,
        disrupted=any(record.state == "disrupted" for record in records),
        recorded=any(record.recorded for record in records),
    )


def replacement_chains(pods: list[RecordedPod]) -> list[list[RecordedPod]]:
    """Chains of a pod and those that replaced it after evictions. Each chain is replayed as one pod."""
    chains: list[list[RecordedPod]] = []
    broken: list[list[RecordedPod]] = []
    for pod in pods:
        broken = [chain for chain in broken if pod.start_ms - chain[-1].end_ms <= _REPLACED_WITHIN_MS]
        # Creation times are in whole seconds, so a replacement can seem to come just before the eviction.
        due = [chain for chain in broken if chain[-1].end_ms // SECOND <= pod.start_ms // SECOND]
        chain = min(due, key=lambda chain: chain[-1].end_ms, default=[])
        if chain:
            broken.remove(chain)
        else:
            chains.append(chain)
        chain.append(pod)
        if pod.disrupted and pod.end_ms < FOREVER:
            broken.append(chain)
    return chains
