"""Totals by which runs are compared: each workload's downtime and longest wait, and the periods that were costed."""

from collections import Counter
from collections.abc import Iterable

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.observers import HistoryObservers
from sim.analysis.findings.observers.availability import AvailabilityGap
from sim.analysis.findings.observers.waits import ENDS_A_WAIT
from sim.analysis.summary import seconds
from sim.model.plain import Json
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import LivePod


class RunTotals:
    """Follows the events of a run, for the totals that the cluster does not keep."""

    def __init__(self, history: HistoryObservers) -> None:
        self._waiting: dict[str, LivePod] = {}
        self._longest_wait_ms = Counter[str]()
        self._marks_ms: dict[str, int] = {}
        history.on(self._note_created, events.PodCreated)
        history.on(self._note_done_waiting, *ENDS_A_WAIT)
        history.on(self._note_mark, events.MetersRead)

    def _note_created(self, cluster: Cluster, event: events.PodCreated) -> None:
        pod = cluster.unbound.get(event.pod.key)
        if pod and not pod.shape.is_daemon:
            self._waiting[pod.key] = pod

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
            "costSeconds": self._costed_seconds(end_ms),
        }

    def _costed_seconds(self, end_ms: int) -> Json:
        marks = self._marks_ms
        periods = {"total": seconds(end_ms - marks.get("warm-up-end", 0))}
        if "history-start" in marks and "history-end" in marks:
            periods["overHistory"] = seconds(marks["history-end"] - marks["history-start"])
        return periods
