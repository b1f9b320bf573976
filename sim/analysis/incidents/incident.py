"""One incident: what it disturbed, and what its recovery waited for."""

from collections import Counter, defaultdict
from typing import NamedTuple

from sim.analysis.bill import hourly_price
from sim.analysis.incidents.periods import Period, Periods, length_ms
from sim.model.units import MINUTE
from sim.state.cluster import Cluster
from sim.state.records import LivePod, WorkloadState

_LONGEST_START_MS = 5 * MINUTE


class Delay(NamedTuple):
    """Something for which a recovery waited."""

    cause: str
    message: str
    object: str = ""
    field: str = ""


class WorkloadRecovery:
    """How one workload fared in one incident."""

    def __init__(self, workload: WorkloadState, incident: "Incident", lost: LivePod | None) -> None:
        self.workload = workload
        self.short = Periods()
        self.down = Periods()
        self.lowest = workload.ready, workload.desired
        """Its ready and desired pods when it was the furthest short."""
        self.recovered_ms: int | None = None
        self._kind = incident.kind
        self._was_up = lost is not None or workload.ready > 0
        stuck = sum(pod is not lost and _was_stuck(pod, incident.at_ms) for pod in workload.pods.values())
        self._excused = min(stuck, max(0, workload.desired - workload.ready))
        """The pods that it lacked before the incident, and so need not get back."""

    def update(self, now_ms: int) -> bool:
        """Notes the workload's state, and returns whether it has recovered."""
        workload = self.workload
        ready, desired = workload.ready, workload.desired
        is_short = desired - ready > self._excused
        self.short.note(now_ms, is_short)
        self.down.note(now_ms, is_short and not ready and self._was_up)
        if desired - ready > self.lowest[1] - self.lowest[0]:
            self.lowest = ready, desired
        is_recovered = not is_short and not (self._kind == "rollout" and is_replacing_pods(workload))
        self.recovered_ms = now_ms if is_recovered else None
        return is_recovered


def _was_stuck(pod: LivePod, at_ms: int) -> bool:
    if not pod.active or pod.ready or pod.spec.created_ms >= at_ms:
        return False
    return bool(pod.refusal) or pod.spec.created_ms <= at_ms - _LONGEST_START_MS


def is_replacing_pods(workload: WorkloadState) -> bool:
    """Whether its controller has old pods left to replace. OnDelete and a partition keep some on purpose."""
    spec = workload.spec
    if spec is None or not spec.traits.revision_label or spec.rollout.strategy == "OnDelete":
        return False
    return workload.active - len(workload.revisions[workload.revision].pods) > spec.rollout.partition


class Incident:
    """A disturbance of the cluster. It has recovered when it waits for no node and no workload.

    It can begin to wait again, as when a second pod finds no capacity in the same outage.
    """

    def __init__(self, kind: str, subject: str, cluster: Cluster) -> None:
        self.kind = kind
        self.subject = subject
        """The workload of a rollout, or what an outage covers."""
        self.at_ms = cluster.now_ms
        self.joined_ms = cluster.now_ms
        """When it last gained a node or a workload of its own."""
        self.pools: dict[str, None] = {}
        self.nodes: set[str] = set()
        self.added_pods: Counter[str] = Counter()
        """By workload, in a scale-up."""
        self.shortfalls: dict[WorkloadState, WorkloadRecovery] = {}
        self.delays: defaultdict[Delay, list[Period]] = defaultdict(list)
        self.recovered_ms: int | None = cluster.now_ms
        self._awaited: set[str] = set()
        self._price_before = hourly_price(cluster)
        self._spent_before = self._spent_by_recovery = cluster.spent().total()

    def wait_for(self, name: str) -> None:
        self._awaited.add(name)
        self.recovered_ms = None

    def release(self, name: str, cluster: Cluster) -> None:
        self._awaited.discard(name)
        if not self._awaited and self.recovered_ms is None:
            self.recovered_ms, self._spent_by_recovery = cluster.now_ms, cluster.spent().total()

    def end_ms(self, cluster: Cluster) -> int:
        return cluster.now_ms if self.recovered_ms is None else self.recovered_ms

    def extra_spending(self, cluster: Cluster) -> int:
        """Price times milliseconds until it recovered, beyond what the nodes of its start would have cost."""
        spent = cluster.spent().total() if self.recovered_ms is None else self._spent_by_recovery
        return spent - self._spent_before - self._price_before * (self.end_ms(cluster) - self.at_ms)

    def short_workloads(self, end_ms: int) -> list[tuple[WorkloadRecovery, int, int]]:
        """Each workload that fell short, for how long, and for how long it had no ready pod. The worst is first."""
        found = [
            (one, short_ms, length_ms(one.down.until(end_ms)))
            for one in self.shortfalls.values()
            if (short_ms := length_ms(one.short.until(end_ms)))
        ]
        return sorted(found, key=lambda row: (-row[1] - row[2], row[0].workload.key))
