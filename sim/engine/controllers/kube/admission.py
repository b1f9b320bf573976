"""The API server's admission of new pods, and the retries of the controllers that it refuses."""

from collections.abc import Callable

from sim.engine.controller import Controller, Reconciler
from sim.engine.timers import Timer, TimerKind
from sim.kube.quotas import admission_refusal
from sim.model.pods import PodShape
from sim.state import events
from sim.state.records import LivePod, WorkloadState

_RETRY = Timer("{} tries again to create its pods", TimerKind.WORK)


class Admission(Reconciler):
    """Refuses pods for a ResourceQuota or a LimitRange, and has their controller try again when there may be room."""

    def __init__(self, controller: Controller, retry: Callable[[WorkloadState], None]) -> None:
        super().__init__(controller)
        self._retry = retry
        self._refused: dict[WorkloadState, str] = {}
        """The namespace of each workload whose last attempt was refused."""
        self._is_listening = False

    def admits(self, workload: WorkloadState, shape: PodShape) -> bool:
        refusal = admission_refusal(self.cluster, shape) if shape.admission or self.cluster.quotas else None
        if refusal is None:
            return True
        self._listen()
        self._refused[workload] = shape.namespace
        if refusal != (workload.refused_by, workload.refusal):
            self.emit(events.PodsRefused(workload.key, *refusal))
        return False

    def begin(self, workload: WorkloadState) -> None:
        """Call this before an attempt to create all of a workload's missing pods, and `end` after it."""
        self._refused.pop(workload, None)

    def end(self, workload: WorkloadState) -> None:
        if workload.refusal and workload not in self._refused:
            self.emit(events.PodsRefused(workload.key))

    def _listen(self) -> None:
        if not self._is_listening:
            self._is_listening = True
            self.engine.on_pod(self._notice_room, events.PodRemoved, events.PodLost, events.PodSucceeded)
            self.engine.on(self._notice_object, events.ObjectApplied, events.ObjectDeleted)

    def _notice_room(self, pod: LivePod) -> None:
        self._retry_in(pod.shape.namespace)

    def _notice_object(self, event: events.Event) -> None:
        kind, _, name = event.subject.partition("/")
        if kind == "resourcequota":
            self._retry_in(name.partition("/")[0])

    def _retry_in(self, namespace: str) -> None:
        for workload in (workload for workload, its_own in self._refused.items() if its_own == namespace):
            self.soon(_RETRY, workload, self._retry)
