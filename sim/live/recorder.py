"""Writes a dump of the cluster, and then each change to its workloads, pods and nodes."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from sim.live.api import Api, ApiFailure, Resource
from sim.model.errors import InputError
from sim.model.plain import Json

DUMP, HISTORY = "dump.json", "history.jsonl"
RESOURCES = [
    Resource(api_version, kind)
    for api_version, kinds in {
        "karpenter.sh/v1": "NodePool NodeClaim",
        "karpenter.k8s.aws/v1": "EC2NodeClass",
        "eks.amazonaws.com/v1": "NodeClass",
        "v1": "Node Pod Service Namespace PersistentVolumeClaim PersistentVolume",
        "apps/v1": "Deployment ReplicaSet StatefulSet DaemonSet",
        "batch/v1": "Job CronJob",
        "autoscaling/v2": "HorizontalPodAutoscaler",
        "policy/v1": "PodDisruptionBudget",
        "storage.k8s.io/v1": "StorageClass CSINode",
        "scheduling.k8s.io/v1": "PriorityClass",
        "node.k8s.io/v1": "RuntimeClass",
    }.items()
    for kind in kinds.split()
]
_NEEDED = ("Node", "Pod")
_WATCHED = ("Node", "Pod", "Deployment", "StatefulSet", "DaemonSet")
_UNAUTHORIZED, _FORBIDDEN, _NOT_FOUND, _EXPIRED = 401, 403, 404, 410
_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30
_TICK_SECONDS = 0.2

Warn = Callable[[str], None]


@dataclass
class Recorded:
    objects: int = 0
    events: int = 0
    resumes: int = 0


class ClusterRecorder:
    def __init__(self, api: Api, folder: Path, warn: Warn) -> None:
        self.recorded = Recorded()
        self.stop = threading.Event()
        self._api, self._folder, self._warn = api, folder, warn
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def run(self, seconds: float | None, on_dumped: Callable[[], None]) -> None:
        """Until the time is up, or `stop` is set."""
        if taken := [name for name in (DUMP, HISTORY) if (self._folder / name).exists()]:
            raise InputError(f"holds a recording already ({taken[0]}): choose another folder", str(self._folder))
        listed = {resource: found for resource in RESOURCES if (found := self._list(resource))}
        items = [item for objects, _ in listed.values() for item in objects]
        self.recorded.objects = len(items)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / DUMP).write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": items}))
            if seconds != 0:
                with (self._folder / HISTORY).open("wb") as file:
                    self._start_watches({r: found for r, found in listed.items() if r.kind in _WATCHED})
                    del listed, items  # or the dump would stay in memory for as long as the recording lasts
                    on_dumped()
                    self._write(file, seconds)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", str(self._folder)) from None
        finally:
            self.stop.set()

    def _list(self, resource: Resource) -> tuple[list[Json], str] | None:
        try:
            return self._api.list(resource)
        except ApiFailure as failure:
            self._skip_or_refuse(resource, failure)
            return None

    def _skip_or_refuse(self, resource: Resource, failure: ApiFailure) -> None:
        if failure.status == _UNAUTHORIZED:
            raise InputError("the API server refuses its credentials (401)", self._api.name) from None
        if resource.kind in _NEEDED or failure.status not in (_FORBIDDEN, _NOT_FOUND):
            advice = "; it needs list and watch on them" if failure.status == _FORBIDDEN else ""
            raise InputError(f"cannot list {resource.plural}: {failure}{advice}", self._api.name) from None
        if failure.status == _NOT_FOUND and resource.kind == "NodeClass":  # only EKS Auto Mode has it
            return
        why = "may not list" if failure.status == _FORBIDDEN else "finds no such kind as"
        self._warn(f"the recording {why} {resource.plural} ({resource.api_version}), and leaves them out")

    def _start_watches(self, listed: dict[Resource, tuple[list[Json], str]]) -> None:
        watches, now = [_Watch(self._api, resource, version) for resource, (_, version) in listed.items()], _now()
        for watch, (objects, _) in zip(watches, listed.values(), strict=True):
            for change, found in watch.caught_up(objects):
                self._lines.put(_line(change, now, found))
        for watch in watches:
            threading.Thread(target=self._follow, args=(watch,), daemon=True).start()

    def _follow(self, watch: "_Watch") -> None:
        delay = 0.0
        while not self.stop.wait(delay):
            try:
                for change, found in watch.changes():
                    if self.stop.is_set():
                        return
                    self._lines.put(_line(change, _now(), found))
                    delay = 0
            except ApiFailure as failure:
                if not delay:
                    self._warn(f"the watch of {watch.resource.plural} broke, and will resume: {failure}")
                    self.recorded.resumes += 1
                delay = min(_LONGEST_RETRY_SECONDS, 2 * delay or _FIRST_RETRY_SECONDS)

    def _write(self, file: BinaryIO, seconds: float | None) -> None:
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        is_over = False
        while not is_over:
            is_over = self.stop.wait(_TICK_SECONDS) or time.monotonic() >= deadline
            for _ in range(self._lines.qsize()):
                file.write(self._lines.get())
                self.recorded.events += 1
            file.flush()
        file.write(_line("BOOKMARK", _now(), {}))  # so that the history lasts as long as the recording did


class _Watch:
    """Remembers the live objects, to skip events that change nothing kept, and to make up for events missed."""

    def __init__(self, api: Api, resource: Resource, version: str) -> None:
        self.resource = resource
        self._api = api
        self._version: str | None = version
        self._known: dict[str, bytes] = {}

    def changes(self) -> Iterator[tuple[str, Json]]:
        """From where it left off. If the API server no longer remembers that, from a fresh list."""
        if self._version is None:
            objects, self._version = self._api.list(self.resource)
            yield from self.caught_up(objects)
        try:
            for change, found, version in self._api.watch(self.resource, self._version):
                self._version = version
                yield from self._changed(found, gone=change == "DELETED")
        except ApiFailure as failure:
            if failure.status == _EXPIRED:
                self._version = None
            raise

    def caught_up(self, objects: list[Json]) -> Iterator[tuple[str, Json]]:
        for uid in sorted(self._known.keys() - {found["metadata"]["uid"] for found in objects}):
            yield from self._changed(msgspec.json.decode(self._known[uid]), gone=True)
        for found in objects:
            yield from self._changed(found, gone=False)

    def _changed(self, found: Json, *, gone: bool) -> Iterator[tuple[str, Json]]:
        uid = found["metadata"]["uid"]
        before = self._known.pop(uid, None)
        if gone:
            yield "DELETED", found
            return
        self._known[uid] = msgspec.json.encode(found)
        if self._known[uid] != before:
            yield "MODIFIED" if before else "ADDED", found


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _line(change: str, at: str, found: Json) -> bytes:
    return msgspec.json.encode({"type": change, "time": at, "object": found}) + b"\n"
