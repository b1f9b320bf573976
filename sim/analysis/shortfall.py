"""How long each workload had fewer ready pods than its load needed, and what it was waiting for."""

from collections import Counter, defaultdict
from typing import Literal, get_args

from sim.model.autoscalers import SYNC_PERIOD_MS
from sim.model.load import PodCapacity
from sim.model.workloads import Workload
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import LivePod, WorkloadState

Wait = Literal["autoscaler", "limit", "node", "podStart"]
WAITS: tuple[Wait, ...] = get_args(Wait)
"""What the last of the missing pods waits for: to be asked for, to be allowed, to get a node, or to become Ready."""


class Shortfall:
    """The need of one workload that has a load. Between two of its events, nothing here changes but the time."""

    def __init__(self, workload: WorkloadState, now_ms: int) -> None:
        self.workload = workload
        self._ready = 0
        self.wait: Wait | None = None
        self.peak_needed = 0
        self.waits_ms = Counter[Wait]()
        self.missing_pod_ms = 0
        """The sum, over the pods that it was short of, of the time for which each was missing."""
        self._missing = 0
        self.overloaded_ms = 0
        self._is_overloaded = False
        self._since_ms = now_ms
        self._replicas = workload.replicas
        self._stalled_wait: Wait | None = None
        self._stalled_ms = 0
        """From this time on, `_stalled_wait` takes the place of `wait`."""
        self._spec: Workload | None = None
        self._capacity: PodCapacity | None = None
        self.ceilings: dict[str, float] = {}
        """Amounts of load up to which no figure changes. Most samples of a history stay below them."""
        self.unbound = {pod.key for pod in workload.pods.values() if pod.active and pod.node is None}

    def advance(self, now_ms: int) -> None:
        if self.wait:
            turn_ms = min(now_ms, max(self._since_ms, self._stalled_ms)) if self._stalled_wait else now_ms
            self.waits_ms[self.wait] += turn_ms - self._since_ms
            self.waits_ms[self._stalled_wait or self.wait] += now_ms - turn_ms
            self.missing_pod_ms += self._missing * (now_ms - self._since_ms)
        if self._is_overloaded:
            self.overloaded_ms += now_ms - self._since_ms
        self._since_ms = now_ms

    @property
    def needed(self) -> int | None:
        """None while the load says nothing about how many pods are needed."""
        return self._capacity.needed(self.workload.load) if self._capacity else None

    @property
    def may_be_stale(self) -> bool:
        """The ceilings of a workload that is not short hold until its spec changes or it has fewer ready pods."""
        workload = self.workload
        return not self.ceilings or workload.spec is not self._spec or workload.serving_ready() < self._ready

    def update(self, now_ms: int) -> None:
        self.advance(now_ms)
        workload, spec = self.workload, self.workload.spec
        if spec is not self._spec:
            self._spec, self._capacity = spec, PodCapacity(spec) if spec and spec.traits.has_replicas else None
        self._ready = workload.serving_ready()
        needed = self.needed
        self._is_overloaded = self._capacity is not None and self._ready < (self._capacity.covering(workload.load) or 0)
        self._missing = max(0, (needed or 0) - self._ready)
        self.wait = self._wait(needed) if needed and self._missing else None
        self._note_stall(needed or 0)
        if needed and needed > self.peak_needed:
            self.peak_needed = needed
        self.ceilings = {}
        if self._capacity and not (self.wait or self._is_overloaded):
            self.ceilings = self._capacity.ceilings(workload.load, min(self._ready, self.peak_needed), self._ready)

    def _wait(self, needed: int) -> Wait:
        workload, autoscaler = self.workload, self._spec and self._spec.autoscaler
        may_grow = autoscaler and not autoscaler.is_paused and workload.replicas < autoscaler.max_replicas
        if workload.replicas < needed and may_grow and not workload.refusal:
            return "autoscaler"
        return self._later_wait(needed)

    def _note_stall(self, needed: int) -> None:
        """An HPA that lets a tick pass while its last pods are not ready is waiting for them, and is not to blame."""
        replicas = self.workload.replicas
        is_waiting = self.wait == "autoscaler" and self._ready < replicas
        if is_waiting and (self._stalled_wait is None or replicas != self._replicas):
            self._stalled_ms = self._since_ms + SYNC_PERIOD_MS
        self._stalled_wait = self._later_wait(needed) if is_waiting else None
        self._replicas = replicas

    def _later_wait(self, needed: int) -> Wait:
        workload = self.workload
        if workload.active - len(self.unbound) < min(needed, workload.active):
            return "node"
        return "podStart" if self._ready < workload.active else "limit"


class Shortfalls:
    """Follows the events of a run, and keeps a Shortfall for each workload from its first load on."""

    def __init__(self) -> None:
        self.by_workload: dict[str, Shortfall] = {}
        self._pods: dict[str, LivePod] = {}
        self._ceilings: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(lambda: -1))
        """Those of all the shortfalls, arranged as an event has its amounts, so that a sample takes one look-up."""

    def observe(self, cluster: Cluster, event: events.Event) -> None:
        """Call this after each event has been applied."""
        if isinstance(event, events.LoadChanged):
            self._note_loads(cluster, event)
        elif isinstance(event, events.MetersRead) and event.mark == "warm-up-end":
            self._forget_warm_up(cluster.now_ms)
        elif (found := self._subject_of(cluster, event)) and found.may_be_stale:
            self._update(found, cluster.now_ms)

    def _note_loads(self, cluster: Cluster, event: events.LoadChanged) -> None:
        for name, amounts in event.loads.items():
            ceilings = self._ceilings[name]
            for key, amount in amounts.items():
                if amount > ceilings[key]:
                    self._update(self.by_workload.get(key) or self._begin(cluster, key), cluster.now_ms)

    def _update(self, shortfall: Shortfall, now_ms: int) -> None:
        shortfall.update(now_ms)
        for name in shortfall.workload.load:
            self._ceilings[name][shortfall.workload.key] = shortfall.ceilings.get(name, -1)

    def _begin(self, cluster: Cluster, key: str) -> Shortfall:
        workload = cluster.workloads[key]
        self._pods |= workload.pods
        return self.by_workload.setdefault(key, Shortfall(workload, cluster.now_ms))

    def _subject_of(self, cluster: Cluster, event: events.Event) -> Shortfall | None:
        if isinstance(event, events.PodCreated):
            if event.pod.owner not in self.by_workload:
                return None
            pod = self._pods[event.pod.key] = cluster.pods[event.pod.key]
        elif not isinstance(event, events.PodEvent):
            return self.by_workload.get(event.subject)
        elif event.pod in self._pods:
            pod = self._pods[event.pod] if event.pod in cluster.pods else self._pods.pop(event.pod)
        else:
            return None
        shortfall = self.by_workload[pod.spec.owner]
        if pod.key in cluster.unbound:
            shortfall.unbound.add(pod.key)
        else:
            shortfall.unbound.discard(pod.key)
        return shortfall

    def _forget_warm_up(self, now_ms: int) -> None:
        for shortfall in self.by_workload.values():
            shortfall.advance(now_ms)
            shortfall.waits_ms = Counter()
            shortfall.overloaded_ms = 0
            shortfall.missing_pod_ms = 0

    def at(self, now_ms: int) -> dict[str, Shortfall]:
        """The shortfalls up to this time, of the workloads whose load says how many pods they need."""
        for shortfall in self.by_workload.values():
            shortfall.advance(now_ms)
        return {key: one for key, one in self.by_workload.items() if one.needed is not None or one.peak_needed}
