"""Works out which workloads and pods went when a namespace or a whole collection was deleted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from sim.inputs.kinds.owners import is_live
from sim.inputs.traces.facts import Deletion, WorkloadSeen
from sim.inputs.traces.formats.objects import FROM_JOB
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.inputs.traces.history.pods import RecordedPod
from sim.inputs.traces.history.tasks import Tasks
from sim.model.pods import PodShape
from sim.model.timeline import Delete
from sim.model.units import SECOND


class Deletions:
    """The deletions of a history that do not show their objects, matched against the input and the other records."""

    def __init__(self, deletions: Iterable[Deletion], base: BaseCluster, period: Period) -> None:
        self._base = base
        self._period = period
        self._by_namespace: dict[str, list[Deletion]] = defaultdict(list)
        for deletion in sorted(deletions, key=lambda deletion: deletion.at_ms):
            self._by_namespace[deletion.namespace].append(deletion)

    def ended(self, pod: RecordedPod, shape: PodShape) -> RecordedPod:
        """The pod, ending no later than the first deletion that covers it or its Job."""
        name = pod.key.partition("/")[2]
        for deletion in self._by_namespace.get(shape.namespace, ()):
            # Creation times are in whole seconds, so a replacement can seem to come just before the deletion.
            if not pod.start_ms + (SECOND if deletion.kind == "Pod" else 0) <= deletion.at_ms < pod.end_ms:
                continue
            is_of_job = shape.controller == "Job" and deletion.covers("job", name.rpartition("-")[0], shape.labels)
            if is_of_job or (pod.revision != FROM_JOB and deletion.covers("pod", name, shape.labels)):
                return pod._replace(end_ms=deletion.at_ms)
        return pod

    def of_workload(self, key: str, seen: list[WorkloadSeen]) -> Iterator[WorkloadSeen]:
        """A record for each deletion that covers a workload with replicas, if it is known to have existed by then."""
        kind, namespace, name = key.split("/", 2)
        for deletion in self._by_namespace.get(namespace, ()):
            earlier = [one for one in seen if one.at_ms <= deletion.at_ms]
            if earlier or (key in self._base.workloads and deletion.at_ms > self._period.dumped_ms):
                latest = max((one for one in earlier if one.labels), key=lambda one: one.at_ms, default=None)
                if deletion.covers(kind, name, latest.labels if latest else self._given_labels(key)):
                    yield WorkloadSeen(deletion.at_ms, key, gone=True)

    def actions(self, tasks: Tasks) -> list[Delete]:
        """Deletes the Jobs, CronJobs and unmanaged pods of the input that the history does not replay."""
        base = self._base
        targets = {
            key: self._given_labels(key)
            for key, workload in base.workloads.items()
            if workload.kind in ("Job", "CronJob") and not tasks.replaces_workload(key)
        }
        for pod in filter(is_live, base.initial.pods):
            if pod.owner not in base.workloads and not tasks.replaces_pod(pod):
                targets[f"pod/{pod.key}"] = base.shapes[pod.shape].labels
        found = (self._first_deletion(key, labels) for key, labels in targets.items())
        return sorted(filter(None, found), key=lambda action: action.at_ms)

    def _first_deletion(self, key: str, labels: Mapping[str, str]) -> Delete | None:
        kind, namespace, name = key.split("/", 2)
        for deletion in self._by_namespace.get(namespace, ()):
            is_replayed = self._period.dumped_ms < deletion.at_ms <= self._period.window.to_ms
            if is_replayed and deletion.covers(kind, name, labels):
                return Delete(self._period.at(deletion.at_ms), key)
        return None

    def _given_labels(self, key: str) -> Mapping[str, str]:
        document = self._base.original.get(key)
        return document["metadata"]["labels"].labels() if document else {}
