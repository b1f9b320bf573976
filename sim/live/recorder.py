"""Writes a dump of the cluster, and then each change to its workloads, pods and nodes."""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

import msgspec

from sim.inputs.parsing import FORBIDDEN_KINDS
from sim.live.api import Api, ApiFailure, Resource
from sim.live.watches import Watch, timestamp
from sim.model.errors import InputError
from sim.model.plain import Json

DUMP, HISTORY = "dump.json", "history.jsonl"
RESOURCES = [
    Resource(api_version, kind)
    for api_version, kinds in {
        "karpenter.sh/v1": "NodePool NodeClaim",
        "karpenter.sh/v1alpha1": "NodeOverlay",
        "karpenter.k8s.aws/v1": "EC2NodeClass",
        "eks.amazonaws.com/v1": "NodeClass",
        "autoscaling.x-k8s.io/v1beta1": "CapacityBuffer",
        "v1": "Node Pod PodTemplate Service Namespace PersistentVolumeClaim PersistentVolume LimitRange ResourceQuota",
        "apps/v1": "Deployment ReplicaSet StatefulSet DaemonSet",
        "batch/v1": "Job CronJob",
        "autoscaling/v2": "HorizontalPodAutoscaler",
        "keda.sh/v1alpha1": "ScaledObject ScaledJob",
        "argoproj.io/v1alpha1": "Rollout",
        "policy/v1": "PodDisruptionBudget",
        "storage.k8s.io/v1": "StorageClass CSINode",
        "scheduling.k8s.io/v1": "PriorityClass",
        "node.k8s.io/v1": "RuntimeClass",
    }.items()
    for kind in kinds.split()
]
_NEEDED = ("Node", "Pod")
_OPTIONAL = ("NodeClass", "NodeOverlay", "CapacityBuffer", "ScaledObject", "ScaledJob", "Rollout")
"""Most clusters do not have these kinds."""
_WATCHED = ("Node", "Pod", "Deployment", "StatefulSet", "DaemonSet", "Rollout")
_TICK_SECONDS = 0.2

Warn = Callable[[str], None]


@dataclass
class Recorded:
    """The counts of what a recording holds."""

    objects: int = 0
    events: int = 0
    resumes: int = 0


class ClusterRecorder:
    """Writes one recording of a cluster to a folder."""

    def __init__(self, api: Api, folder: Path, warn: Warn) -> None:
        self.recorded = Recorded()
        self.stop = threading.Event()
        self._api, self._folder, self._warn = api, folder, warn
        self._records: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._forbidden: list[str] = []

    def run(self, seconds: float | None, on_dumped: Callable[[], None]) -> None:
        """Records until the time is up, or `stop` is set."""
        if taken := [name for name in (DUMP, HISTORY) if (self._folder / name).exists()]:
            raise InputError(f"holds a recording already ({taken[0]}): choose another folder", str(self._folder))
        listed = {resource: found for resource in RESOURCES if (found := self._list(resource))}
        items = [item for objects, _ in listed.values() for item in objects]
        self.recorded.objects = len(items)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / DUMP).write_bytes(msgspec.json.encode(self._dump(items)))
            if seconds != 0:
                with (self._folder / HISTORY).open("wb") as file:
                    watches = self._open_history(listed)
                    del listed, items  # or the dump would stay in memory for as long as the recording lasts
                    on_dumped()
                    self._record(watches, file, seconds)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", str(self._folder)) from None
        finally:
            self.stop.set()

    def _dump(self, items: list[Json]) -> Json:
        """It names the kinds that it lacks, so that a replay does not take them to be absent from the cluster."""
        annotations = {FORBIDDEN_KINDS: ", ".join(self._forbidden)} if self._forbidden else {}
        return {"apiVersion": "v1", "kind": "List", "metadata": {"annotations": annotations}, "items": items}

    def _list(self, resource: Resource) -> tuple[list[Json], str] | None:
        try:
            return self._api.list(resource)
        except ApiFailure as failure:
            self._skip_or_refuse(resource, failure)
            return None

    def _skip_or_refuse(self, resource: Resource, failure: ApiFailure) -> None:
        if failure.status == HTTPStatus.UNAUTHORIZED:
            raise InputError("the API server refuses its credentials (401)", self._api.name) from None
        if resource.kind in _NEEDED or failure.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            advice = "; it needs list and watch on them" if failure.status == HTTPStatus.FORBIDDEN else ""
            raise InputError(f"cannot list {resource.plural}: {failure}{advice}", self._api.name) from None
        if failure.status == HTTPStatus.NOT_FOUND and resource.kind in _OPTIONAL:
            return
        if failure.status == HTTPStatus.FORBIDDEN:
            self._forbidden.append(resource.plural)
        why = "may not list" if failure.status == HTTPStatus.FORBIDDEN else "finds no such kind as"
        self._warn(f"the recording {why} {resource.plural} ({resource.api_version}), and leaves them out")

    def _open_history(self, listed: dict[Resource, tuple[list[Json], str]]) -> list[Watch]:
        """The history opens with each watched object, all at one time."""
        watches, now = [], time.time()
        for resource, (objects, version) in listed.items():
            if resource.kind in _WATCHED:
                watches.append(Watch(self._api, resource, version, self._records.put, self._warn))
                watches[-1].catch_up(objects, now)
        return watches

    def _record(self, watches: list[Watch], file: BinaryIO, seconds: float | None) -> None:
        for watch in watches:
            threading.Thread(target=watch.follow, args=(self.stop,), daemon=True).start()
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        self._flush(file)
        while not self.stop.wait(_TICK_SECONDS) and time.monotonic() < deadline:
            self._flush(file)
        failures = {watch.resource.plural: cause for watch in watches if (cause := watch.finish())}
        self.recorded.resumes = sum(watch.resumes for watch in watches)
        # The bookmark makes the history last as long as the recording did.
        self._records.put({"type": "BOOKMARK", "time": timestamp(time.time()), "object": {}})
        self._flush(file)
        if failures:
            cause = next(iter(failures.values()))
            kept = f"{self._folder / DUMP} is whole, but the history lacks their changes"
            raise InputError(f"the watch of {', '.join(failures)} never worked: {cause}. {kept}", self._api.name)

    def _flush(self, file: BinaryIO) -> None:
        for _ in range(self._records.qsize()):
            record = self._records.get()
            file.write(msgspec.json.encode(record) + b"\n")
            self.recorded.events += bool(record.get("object"))
        file.flush()
