"""Ends a run that grows past the limits, before it fills the memory or the disk."""

from typing import NoReturn

from sim.engine.core import Engine
from sim.inputs.limits import EVENTS, PODS, Limit
from sim.model.errors import LimitError
from sim.model.units import format_duration
from sim.state import events


class RunLimits:
    """Raises LimitError when a run has too many pods or events."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._most_pods, self._most_events = PODS.most, EVENTS.most
        self._wanted: dict[str, int] = {}
        self._wanted_in_all = 0
        engine.on(self._notice_workload, events.ObjectApplied, events.ObjectDeleted, events.WorkloadScaled)
        engine.on(self._notice_pod, events.PodCreated)

    def check_events(self) -> None:
        if self._engine.cluster.seq > self._most_events:
            self._refuse("the run is", EVENTS)

    def _notice_pod(self, _: events.PodCreated) -> None:
        if len(self._engine.cluster.pods) > self._most_pods:
            self._refuse("the cluster is", PODS)

    def _notice_workload(self, event: events.Event) -> None:
        """Replicas count as soon as they are asked for, since making that many pods would take minutes."""
        if workload := self._engine.cluster.workloads.get(event.subject):
            wanted = workload.desired if workload.traits.has_replicas else 0
            self._wanted_in_all += wanted - self._wanted.get(workload.key, 0)
            self._wanted[workload.key] = wanted
            if self._wanted_in_all > self._most_pods:
                self._refuse(f"{workload.key} takes the cluster", PODS)

    def _refuse(self, what: str, limit: Limit) -> NoReturn:
        raise LimitError(f"at {format_duration(self._engine.now)}, {what} {limit.exceeded}")
