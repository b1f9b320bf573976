"""kube-scheduler's queue. Binding takes no virtual time."""

import heapq
import itertools
from collections import deque
from collections.abc import Hashable

from sim.engine.controller import Controller
from sim.engine.pod_steps import delete_pod
from sim.engine.storage import bind_volumes
from sim.engine.world import World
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


class Scheduling(Controller):
    """Pods that no node would take are parked by kind, so that one failed try answers for all that are alike."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.scheduler = KubeScheduler(world.cluster, world.scenario)
        self._turns = itertools.count()
        self._fresh: list[Queued] = []
        self._parked: dict[Hashable, deque[Queued]] = {}
        self._nominated: list[LivePod] = []
        self._opened = False
        world.on_pod(self._enqueue, events.PodCreated)
        world.on(self._notice_opening, *_OPENINGS)

    def _enqueue(self, pod: LivePod) -> None:
        if pod.key in self.cluster.unbound and not pod.shape.gated:
            self._fresh.append((-pod.shape.priority, next(self._turns), pod))
            self._nominated += [pod] if pod.nominated_to else []
            self.soon("the scheduling", None, self._schedule)

    def _notice_opening(self, _: events.Event) -> None:
        if self._parked:
            self._opened = True
            self.soon("the scheduling", None, self._schedule)

    def _schedule(self, _: None) -> None:
        fresh, self._fresh = self._fresh, []
        lines = list(self._parked.values()) if self._opened else []
        self._opened = False
        while self._work_through(fresh, lines):  # a binding can satisfy the spread or affinity of a parked pod
            fresh, lines = [], [line for line in self._parked.values() if line and _follows_others(line[0][2])]
        self._parked = {kind: line for kind, line in self._parked.items() if line}

    def _work_through(self, fresh: list[Queued], lines: list[deque[Queued]]) -> bool:
        """Try each fresh pod, and each line until its head fails. Returns whether any pod was bound."""
        queue: list[tuple[Queued, deque[Queued] | None]] = [(line[0], line) for line in lines if line]
        queue += [(entry, None) for entry in fresh]
        heapq.heapify(queue)
        self._nominated = [pod for pod in self._nominated if pod.nominated_to and self._waits(pod)]
        bound_any = False
        while queue:
            entry, line = heapq.heappop(queue)
            pod, was_nominated = entry[2], bool(entry[2].nominated_to)
            waiting = self._waits(pod)
            bound = waiting and self._try(pod)
            bound_any |= bound
            if line is not None and (bound or not waiting or was_nominated != bool(pod.nominated_to)):
                line.popleft()
                if line:
                    heapq.heappush(queue, (line[0], line))
                line = None
            if waiting and not bound and line is None:
                self._parked.setdefault(_kind(pod), deque()).append(entry)
        return bound_any

    def _waits(self, pod: LivePod) -> bool:
        return self.cluster.unbound.get(pod.key) is pod

    def _try(self, pod: LivePod) -> bool:
        if feasible := self.scheduler.feasible(pod, self._nominated):
            node = self.scheduler.choose(pod, feasible)
            self.world.cause = pod.last_event
            bind_volumes(self.world, pod, node)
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
            self._nominated += [] if pod in self._nominated else [pod]
            self.emit(events.PodNominated(pod.key, name), pod.last_event)
        for victim in preemption.victims if preemption else ():
            delete_pod(self.world, victim, "preempted", pod.last_event)


def _kind(pod: LivePod) -> Hashable:
    return pod if pod.nominated_to else (pod.shape, pod.spec.volumes, pod.spec.pinned_to)


def _follows_others(pod: LivePod) -> bool:
    shape = pod.shape
    return any(spread.hard for spread in shape.spreads) or any(not (t.anti or t.weight) for t in shape.pod_terms)
