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
from sim.state import events
from sim.state.records import LivePod

Queued = tuple[int, int, LivePod]
"""Minus its priority, and its turn among equals."""

_OPENINGS = (
    events.NodeFound,
    events.NodeRegistered,
    events.NodeReady,
    events.NodeInitialized,
    events.NodeEdited,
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
    """Parked pods of one kind, oldest first."""

    def __init__(self, kind: Hashable, first: LivePod) -> None:
        self.kind = kind
        self.shape = shape = first.shape
        self.nominated = bool(first.nominated_to)
        self.follows_others = any(s.hard for s in shape.spreads) or any(
            not (t.anti or t.weight) for t in shape.pod_terms
        )
        self.pods: deque[Queued] = deque()


class Scheduling(Controller):
    """Pods that no node would take are parked by kind, so that one failed try answers for all that are alike."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.scheduler = KubeScheduler(engine.cluster, engine.scenario)
        self._turns = itertools.count()
        self._fresh: list[Queued] = []
        self._parked: dict[Hashable, UnschedulableQueue] = {}
        self._nominated: list[LivePod] = []
        self._opened = False
        engine.on_pod(self._enqueue, events.PodCreated)
        engine.on(self._notice_opening, *_OPENINGS)

    def _enqueue(self, pod: LivePod) -> None:
        if pod.key in self.cluster.unbound and not pod.shape.gated:
            self._fresh.append((-pod.shape.priority, next(self._turns), pod))
            if pod.nominated_to:
                self._nominated.append(pod)
            self.soon(_SCHEDULING, None, self._schedule)

    def _notice_opening(self, _: events.Event) -> None:
        if self._parked:
            self._opened = True
            self.soon(_SCHEDULING, None, self._schedule)

    def _schedule(self, _: None) -> None:
        fresh, self._fresh = self._fresh, []
        lines = list(self._parked.values()) if self._opened else []
        self._opened = False
        while self._work_through(fresh, lines):  # a binding can satisfy the spread or affinity of a parked pod
            fresh, lines = [], [line for line in self._parked.values() if line.follows_others]

    def _hopeful(self, lines: list[UnschedulableQueue]) -> list[UnschedulableQueue]:
        if not lines or not self.scheduler.uses_masks:
            return lines
        roomless = self.scheduler.roomless()
        return [line for line in lines if line.nominated or not roomless(line.shape)]

    def _work_through(self, fresh: list[Queued], lines: list[UnschedulableQueue]) -> bool:
        """Try each fresh pod, and each line until its head fails. Returns whether any pod was bound."""
        queue: list[tuple[Queued, UnschedulableQueue | None]] = [(line.pods[0], line) for line in self._hopeful(lines)]
        queue += [(entry, None) for entry in fresh]
        heapq.heapify(queue)
        self._nominated = [pod for pod in self._nominated if pod.nominated_to and self._waits(pod)]
        bound_any = False
        while queue:
            entry, line = heapq.heappop(queue)
            pod = entry[2]
            bound_any |= self._waits(pod) and self._try(pod)
            if line and self._waits(pod) and line.kind == _kind(pod):
                continue
            if line and (following := self._advance(line)):
                heapq.heappush(queue, (following, line))
            if self._waits(pod):
                self._park(entry)
        return bound_any

    def _park(self, entry: Queued) -> None:
        kind = _kind(entry[2])
        if kind not in self._parked:
            self._parked[kind] = UnschedulableQueue(kind, entry[2])
        self._parked[kind].pods.append(entry)

    def _advance(self, line: UnschedulableQueue) -> Queued | None:
        line.pods.popleft()
        if line.pods:
            return line.pods[0]
        del self._parked[line.kind]
        return None

    def _waits(self, pod: LivePod) -> bool:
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
