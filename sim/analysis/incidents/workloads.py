"""The incidents that begin with workloads, which are rollouts and scale-ups, and the pods that any incident takes."""

from collections import deque

from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.incidents.incident import Delay, Incident, is_replacing_pods
from sim.analysis.incidents.recoveries import Recoveries
from sim.analysis.phrases import called
from sim.model import deletion_reasons
from sim.model.units import MINUTE
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.events.pods import INTENDED
from sim.state.log import Record
from sim.state.records import LivePod, WorkloadState

# A scale-up is large if, within the window, it adds this many pods and this share of the cluster's.
_GROWTH_WINDOW_MS = MINUTE
_LARGE_GROWTH_PODS = 5
_LARGE_GROWTH_SHARE = 0.02

_LOSSES = (events.PodEvicted, events.PodDeleting, events.PodNotReady, events.PodLost)

NEW_PODS = Delay("pod-startup", "new pods were starting")
_NEW_NODES = Delay("node-startup", "pods waited for new nodes to launch and become Ready")


class WorkloadIncidents:
    """Begins rollouts and scale-ups, and follows the pods of every workload that an incident waits for."""

    def __init__(self, recoveries: Recoveries, waits: PendingWaits) -> None:
        self._recoveries = recoveries
        self._waits = waits
        self._revisions: dict[WorkloadState, str] = {}
        self._replicas: dict[WorkloadState, int] = {}
        self._growth: deque[tuple[int, WorkloadState, int]] = deque()
        """When each workload grew, and by how many pods, within the window."""
        self._grown = 0

    def note_edit(self, cluster: Cluster, workload: WorkloadState) -> None:
        self._recoveries.update_workload(cluster, workload)
        is_revised = self._revisions.get(workload, workload.revision) != workload.revision
        if is_revised and is_replacing_pods(workload):
            self._recoveries.add_workload(cluster, workload, self._recoveries.begin(cluster, "rollout", workload.key))
        if workload.traits.has_replicas:
            self._grow(cluster, workload, workload.replicas - self._replicas.get(workload, 0))
        self._revisions[workload], self._replicas[workload] = workload.revision, workload.desired

    def note_refusal(self, cluster: Cluster, event: events.PodsRefused) -> None:
        message = f"{called(event.by)} refuses new pods of {called(event.workload)}, because {event.reason}"
        delay = Delay("pods-refused", message, event.by) if event.by else None
        self._recoveries.block_workload(cluster, cluster.workloads[event.workload], delay)

    def _grow(self, cluster: Cluster, workload: WorkloadState, pods: int) -> None:
        """What the run starts with is no scale-up."""
        if pods <= 0 or not cluster.now_ms:
            return
        self._growth.append((cluster.now_ms, workload, pods))
        self._grown += pods
        while self._growth[0][0] < cluster.now_ms - _GROWTH_WINDOW_MS:
            self._grown -= self._growth.popleft()[2]
        if self._grown >= max(_LARGE_GROWTH_PODS, _LARGE_GROWTH_SHARE * cluster.ledger.pods_live):
            incident = self._recoveries.wave(cluster, "scale-up")
            for _, grown, added in self._growth:
                incident.added_pods[grown.key] += added
                self._recoveries.add_workload(cluster, grown, incident)
            self._growth.clear()
            self._grown = 0

    def note_pod(self, cluster: Cluster, pod: LivePod, kind: type[events.Event], record: Record) -> None:
        """Takes any event that creates, binds, readies, stops or removes a pod."""
        workload, recoveries, blamed = pod.workload, self._recoveries, None
        if pod.deletion_reason:
            recoveries.unblock(cluster, record.subject)
        if workload is None:
            return
        if kind is events.PodCreated and _is_new_work(workload, record):
            self._grow(cluster, workload, 1)
        elif kind in _LOSSES and (blamed := self._blamed_for(pod)):
            recoveries.add_workload(cluster, workload, blamed, pod)
        if incidents := recoveries.of_workload.get(workload):
            self._note_startup(cluster, pod, kind, incidents)
            recoveries.update_workload(cluster, workload, but=blamed)

    def _blamed_for(self, pod: LivePod) -> Incident | None:
        """The incident that has taken a pod from its workload, if one has. Jobs and DaemonSets are not followed."""
        node, shape = pod.node, pod.shape
        if node is None or shape.is_node_bound or shape.run_ms is not None or pod.deletion_reason in INTENDED:
            return None
        is_replaced = node.deletion_reason == deletion_reasons.DRIFTED.name
        incidents = reversed(self._recoveries.of_node.get(node.id, ()))
        return next((incident for incident in incidents if incident.kind != "drift" or is_replaced), None)

    def _note_startup(self, cluster: Cluster, pod: LivePod, kind: type, incidents: list[Incident]) -> None:
        if kind is events.PodBound and pod.key not in self._waits.by_pod and _is_on_a_new_node(pod):
            delay, since_ms = _NEW_NODES, pod.spec.created_ms
        elif kind is events.PodReady and pod.bound_ms is not None:
            delay, since_ms = NEW_PODS, pod.bound_ms
        else:
            return
        for incident in incidents:
            if pod.spec.created_ms >= incident.at_ms:
                incident.delays[delay].append((since_ms, cluster.now_ms))


def _is_new_work(workload: WorkloadState, record: Record) -> bool:
    """Whether a new pod grows an owner that has no count of replicas: it is an input, or among a Job's first."""
    traits = workload.traits
    if traits.has_replicas or traits.per_node:
        return False
    return record.cause is None or (traits.is_batch and not workload.failures_in_a_row and not workload.succeeded)


def _is_on_a_new_node(pod: LivePod) -> bool:
    return pod.node is not None and (pod.node.running_since_ms or 0) >= pod.spec.created_ms - MINUTE
