"""kube-scheduler's queue. Binding takes no virtual time."""

import heapq
import itertools
from collections import deque
from collections.abc import Hashable

from sim.engine.controller import Controller
from sim.engine.controllers.kube.storage import bind_volumes
from sim.engine.controllers.pod_steps import delete_pod
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube.preemption import preempt
from sim.kube.scheduler import KubeScheduler
from sim.model.pods import PodShape
from sim.state import events
from sim.state.records import LivePod

Queued = tuple[int, int, LivePod]
"""A pod, after its sort key: its negated priority, and its order of arrival."""

_REQUEUE_EVENTS = (
    events.NodeFound,
    events.NodeRegistered,
    events.NodeReady,
    events.NodeInitialized,
    events.NodeEdited,
    events.StartupStalled,
    events.DevicesAdvertised,
    events.NodeConditionChanged,
    events.NodeUnreachable,
    events.NodeRemoved,
    events.DisruptionEnded,
    events.ObjectApplied,
    events.PodRemoved,
    events.PodLost,
    events.PodSucceeded,
    events.PodDeleting,
    events.PodEvicted,
)

_SCHEDULING = Timer("kube-scheduler tries the pending pods", TimerKind.WORK)


class UnschedulableQueue:
    """Unschedulable pods that have the same constraints, oldest first."""

    def __init__(self, kind: Hashable, first: LivePod) -> None:
        self.kind = kind
        self.shape = shape = first.shape
        self.nominated = bool(first.nominated_to)
        requires_affinity = any(not (term.anti or term.weight) for term in shape.pod_terms)
        self.follows_others = requires_affinity or any(spread.hard for spread in shape.spreads)
        """Whether the binding of another pod could make these schedulable."""
        self.pods: deque[Queued] = deque()


class Scheduling(Controller):
    """Binds pending pods. Unschedulable pods are grouped, so that one failure answers for all that are alike."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.scheduler = KubeScheduler(engine.cluster, engine.scenario)
        self._turns = itertools.count()
        self._fresh: list[Queued] = []
        self._unschedulable: dict[Hashable, UnschedulableQueue] = {}
        self._retried: dict[UnschedulableQueue, None] = {}
        self._without_room: dict[PodShape, list[UnschedulableQueue]] = {}
        """Each group of unschedulable pods is in one of these two."""
        self._nominated: list[LivePod] = []
        self._requeued = False
        engine.on_pod(self._enqueue, events.PodCreated)
        engine.on(self._requeue, *_REQUEUE_EVENTS)

    def _enqueue(self, pod: LivePod) -> None:
        if pod.key in self.cluster.unbound and not pod.shape.gated:
            self._fresh.append((-pod.shape.priority, next(self._turns), pod))
            if pod.nominated_to:
                self._nominated.append(pod)
            self.soon(_SCHEDULING, None, self._schedule)

    def _requeue(self, _: events.Event) -> None:
        if self._unschedulable:
            self._requeued = True
            self.soon(_SCHEDULING, None, self._schedule)

    def _schedule(self, _: None) -> None:
        fresh, self._fresh = self._fresh, []
        groups = self._worth_trying() if self._requeued else []
        self._requeued = False
        while (fresh or groups) and self._work_through(fresh, groups):
            fresh, groups = [], [group for group in self._worth_trying() if group.follows_others]

    def _worth_trying(self) -> list[UnschedulableQueue]:
        if self._unschedulable and self.scheduler.uses_masks:
            for shape in self.scheduler.retries().regained_room():
                self._retried |= dict.fromkeys(self._without_room.pop(shape))
        return list(self._retried)

    def _waits_for_room(self, group: UnschedulableQueue) -> bool:
        if group.nominated or not self.scheduler.uses_masks or not self.scheduler.retries().lacks_room(group.shape):
            return False
        del self._retried[group]
        self._without_room.setdefault(group.shape, []).append(group)
        return True

    def _work_through(self, fresh: list[Queued], groups: list[UnschedulableQueue]) -> bool:
        """Try each fresh pod, and each group until its head fails. Returns whether any pod was bound."""
        queue: list[tuple[Queued, UnschedulableQueue | None]] = [(group.pods[0], group) for group in groups]
        queue += [(entry, None) for entry in fresh]
        heapq.heapify(queue)
        self._nominated = [pod for pod in self._nominated if pod.nominated_to and self._is_pending(pod)]
        bound_any = False
        while queue:
            entry, group = heapq.heappop(queue)
            if group and self._waits_for_room(group):
                continue
            pod = entry[2]
            bound_any |= self._is_pending(pod) and self._try(pod)
            if group and self._is_pending(pod) and group.kind == _kind(pod):
                continue
            if group and (following := self._advance(group)):
                heapq.heappush(queue, (following, group))
            if self._is_pending(pod):
                self._set_aside(entry)
        return bound_any

    def _set_aside(self, entry: Queued) -> None:
        kind = _kind(entry[2])
        if kind not in self._unschedulable:
            self._unschedulable[kind] = UnschedulableQueue(kind, entry[2])
            self._retried[self._unschedulable[kind]] = None
        self._unschedulable[kind].pods.append(entry)

    def _advance(self, group: UnschedulableQueue) -> Queued | None:
        group.pods.popleft()
        if group.pods:
            return group.pods[0]
        del self._unschedulable[group.kind], self._retried[group]
        return None

    def _is_pending(self, pod: LivePod) -> bool:
        return self.cluster.unbound.get(pod.key) is pod

    def _try(self, pod: LivePod) -> bool:
        if feasible := self.scheduler.feasible(pod, self._nominated):
            node = self.scheduler.choose(pod, feasible)
            self.engine.cause = pod.last_event
            bind_volumes(self.engine, pod, node)
            self.emit(events.PodBound(pod.key, node.id))
            return True
        if not pod.unschedulable:
            self.emit(events.PodUnschedulable(pod.key), pod.last_event)
        if not self._awaits_victims(pod):
            self._preempt(pod)
        return False

    def _awaits_victims(self, pod: LivePod) -> bool:
        node = self.cluster.nodes.by_name.get(pod.nominated_to) if pod.nominated_to else None
        return node is not None and any(
            not p.active and p.shape.priority < pod.shape.priority for p in node.pods.values()
        )

    def _preempt(self, pod: LivePod) -> None:
        """Victims are deleted, not evicted: a PDB only makes them a worse choice."""
        preemption = preempt(self.scheduler, pod, self._nominated)
        name = preemption.node.node.name if preemption and preemption.node.node else ""
        if name != pod.nominated_to:
            if pod not in self._nominated:
                self._nominated.append(pod)
            self.emit(events.PodNominated(pod.key, name), pod.last_event)
        for victim in preemption.victims if preemption else ():
            delete_pod(self.engine, victim, "preempted", pod.last_event)


def _kind(pod: LivePod) -> Hashable:
    return pod if pod.nominated_to else (pod.shape, pod.spec.volumes, pod.spec.pinned_to)
