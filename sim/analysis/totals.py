"""Totals by which runs are compared: each workload's downtime and longest wait, where pods ran, and what was costed."""

from collections import Counter
from collections.abc import Iterable

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.observers import HistoryObservers
from sim.analysis.findings.observers.availability import AvailabilityGap
from sim.analysis.findings.observers.waits import ENDS_A_WAIT
from sim.analysis.summary import seconds
from sim.model.plain import Json
from sim.model.units import HOUR
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import LivePod


class RunTotals:
    """Follows the events of a run, for the totals that the cluster does not keep."""

    def __init__(self, history: HistoryObservers) -> None:
        self._waiting: dict[str, LivePod] = {}
        self._longest_wait_ms = Counter[str]()
        self._marks_ms: dict[str, int] = {}
        self._placed: dict[str, tuple[str, int]] = {}
        """The NodePool of each pod that is on one of Karpenter's nodes, and since when."""
        self._pod_ms = Counter[str]()
        history.on(self._note_created, events.PodCreated)
        history.on(self._note_bound, events.PodBound)
        history.on(self._note_ended, events.PodRemoved, events.PodLost, events.PodSucceeded)
        history.on(self._note_done_waiting, *ENDS_A_WAIT)
        history.on(self._note_mark, events.MetersRead)

    def _note_created(self, cluster: Cluster, event: events.PodCreated) -> None:
        pod = cluster.unbound.get(event.pod.key)
        if pod and not pod.shape.is_daemon:
            self._waiting[pod.key] = pod
        self._note_placed(cluster.pods[event.pod.key], cluster.now_ms)

    def _note_bound(self, cluster: Cluster, event: events.PodBound) -> None:
        self._note_placed(cluster.pods[event.pod], cluster.now_ms)

    def _note_placed(self, pod: LivePod, now_ms: int) -> None:
        if pod.node and pod.node.claim and not pod.shape.is_node_bound:
            self._placed[pod.key] = pod.node.pool, now_ms

    def _note_ended(self, cluster: Cluster, event: events.PodEvent) -> None:
        if placed := self._placed.pop(event.pod, None):
            self._pod_ms[placed[0]] += cluster.now_ms - placed[1]

    def _note_done_waiting(self, cluster: Cluster, event: events.PodEvent) -> None:
        if waited := self._waiting.pop(event.pod, None):
            self._note_wait(waited, cluster.now_ms)

    def _note_mark(self, cluster: Cluster, event: events.MetersRead) -> None:
        self._marks_ms[event.mark] = cluster.now_ms

    def _note_wait(self, pod: LivePod, now_ms: int) -> None:
        """Pods with no owner count as one workload for each namespace, as a trace may have millions of them."""
        owner = owner_of(pod) if pod.spec.owner else f"namespace/{pod.shape.namespace}"
        self._longest_wait_ms[owner] = max(self._longest_wait_ms[owner], now_ms - max(0, pod.spec.created_ms))

    def at(self, end_ms: int, gaps: Iterable[AvailabilityGap]) -> Json:
        """The part of a summary that holds the totals."""
        for pod in self._waiting.values():
            self._note_wait(pod, end_ms)
        down_ms, waits_ms = Counter[str](), self._longest_wait_ms
        for gap in gaps:
            if not gap.pdb:
                down_ms[gap.workload.key] += gap.length_ms(end_ms)
        return {
            "downSeconds": seconds(down_ms.total()),
            "availability": {
                key: {"downSeconds": seconds(down_ms[key]), "longestWaitSeconds": seconds(waits_ms[key])}
                for key in sorted(down_ms + waits_ms)
            },
            "podHours": self._pod_hours(end_ms),
            "costSeconds": self._costed_seconds(end_ms),
        }

    def _pod_hours(self, end_ms: int) -> dict[str, float]:
        pod_ms = self._pod_ms.copy()
        for pool, since_ms in self._placed.values():
            pod_ms[pool] += end_ms - since_ms
        return {pool: round(length_ms / HOUR, 4) for pool, length_ms in sorted(pod_ms.items())}

    def _costed_seconds(self, end_ms: int) -> Json:
        marks = self._marks_ms
        periods = {"total": seconds(end_ms - marks.get("warm-up-end", 0))}
        if "history-start" in marks and "history-end" in marks:
            periods["overHistory"] = seconds(marks["history-end"] - marks["history-start"])
        return periods
