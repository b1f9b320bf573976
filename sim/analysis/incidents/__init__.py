"""Incidents: each drift, outage, wave of interruptions, node failure, rollout and large scale-up, and its recovery.

They follow from a run's events alone, so the same observer serves a run in progress and a stored one.
"""

from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.incidents.constraints import SpreadHistory
from sim.analysis.incidents.document import IncidentDocument
from sim.analysis.incidents.nodes import NodeIncidents
from sim.analysis.incidents.recoveries import Recoveries
from sim.analysis.incidents.workloads import WorkloadIncidents
from sim.engine.core import Observer
from sim.model.plain import Json
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Record
from sim.state.records import LivePod

__all__ = ["IncidentObserver", "PendingWaits"]

_READINESS = frozenset({events.PodReady, events.PodNotReady})
_REMOVALS = frozenset({events.PodRemoved, events.PodLost, events.PodSucceeded})
_POD_CHANGES = frozenset(
    {events.PodCreated, events.PodBound, events.PodDeleting, events.PodEvicted, *_READINESS, *_REMOVALS}
)
_EDITS = frozenset({events.ObjectApplied, events.ObjectDeleted, events.WorkloadRestarted, events.WorkloadScaled})
_NODE_CHANGES = frozenset({events.NodeInitialized, events.NodeRemoved})


class IncidentObserver:
    """Observes a run, and adds its incidents and the history of its constraints to its summary.

    It passes each event on to `observe_waits`, which must bring `waits` up to date.
    """

    def __init__(self, waits: PendingWaits, observe_waits: Observer) -> None:
        self._observe_waits = observe_waits
        self._waits = waits
        self._recoveries = Recoveries()
        self._nodes = NodeIncidents(self._recoveries, waits)
        self._workloads = WorkloadIncidents(self._recoveries, waits)
        self._spreads = SpreadHistory()
        self._pods: dict[str, LivePod] = {}
        """The active pods. The cluster has forgotten a pod by the time that its removal is observed."""

    def observe(self, cluster: Cluster, event: events.Event, record: Record) -> None:
        kind = type(event)
        if kind in _POD_CHANGES:
            self._on_pod(cluster, kind, record)  # while the wait of a pod that was just bound is still known
        self._observe_waits(cluster, event, record)
        if handler := self._nodes.handlers.get(kind):
            handler(cluster, event)
        if kind in _EDITS and (workload := cluster.workloads.get(record.subject)):
            self._workloads.note_edit(cluster, workload)
            self._spreads.note_workload(cluster, record.subject)
        elif kind in _NODE_CHANGES:
            self._spreads.note_nodes(cluster)
        elif type(event) is events.PodsRefused:
            self._workloads.note_refusal(cluster, event)

    def _on_pod(self, cluster: Cluster, kind: type[events.Event], record: Record) -> None:
        key = record.subject.removeprefix("pod/")
        if kind is events.PodCreated:
            self._pods[key] = self._meet(cluster, cluster.pods[key])
        pod = self._pods.get(key)
        if pod is None:
            return
        if not pod.active or kind in _REMOVALS:
            del self._pods[key]
        self._workloads.note_pod(cluster, pod, kind, record)
        if pod.node and kind not in _READINESS:
            self._spreads.note_pod(cluster, pod)

    def _meet(self, cluster: Cluster, pod: LivePod) -> LivePod:
        """An owner that is not among the objects is known only by its pods."""
        if pod.shape.spreads and pod.workload and not pod.workload.spec:
            self._spreads.note_workload(cluster, pod.workload.key)
        elif pod.shape.spreads and not pod.workload:
            self._spreads.note_template(cluster, f"shape/{pod.shape.id}", pod.shape)
        return pod

    def added_to(self, summary: Json, cluster: Cluster, discount: float) -> Json:
        """The summary with what was observed. The cluster must be at the end of the run."""
        document = IncidentDocument(cluster, self._recoveries, self._spreads, self._waits)
        constraints = [document.constraint(entry) for entry in summary["constraints"]]
        return summary | {"incidents": document.incidents(discount), "constraints": constraints}
