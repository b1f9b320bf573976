"""Follows a run's events, and notes when each incident begins, what it disturbs and when it recovers."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.incidents.incident import Delay, Incident, Shortfall, is_replacing_pods
from sim.model import deletion_reasons
from sim.model.timeline import Outage
from sim.model.units import MINUTE
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.events.pods import INTENDED
from sim.state.log import Record
from sim.state.records import LivePod, WorkloadState

_WAVE_GAP_MS = 2 * MINUTE
"""Nodes that are disturbed in the same way, each within this time of the last, are one incident."""
_GROWTH_WINDOW_MS = MINUTE
_LARGE_GROWTH_SHARE = 0.02
_LARGE_GROWTH_PODS = 5
"""A scale-up is large if, within the window, it adds this many pods and this share of the cluster's."""
_LOSSES = (events.PodEvicted, events.PodDeleting, events.PodNotReady, events.PodLost)
_FINAL_MESSAGES = ("spot", "stopped", "terminated")
_CAUSES_OF_AN_OUTAGE = ("no-capacity", "phantom-domain", "volume")

_NEW_NODES = Delay("node-startup", "pods waited for new nodes to launch and become Ready")
NEW_PODS = Delay("pod-startup", "new pods were starting")
_UNHEALTHY_NODES = Delay("unhealthy-nodes", "nodes stayed unhealthy, and Karpenter had not begun to replace them")
_DEAD_NODES = Delay("unreachable-nodes", "pods stayed on unreachable nodes until their toleration ran out")


class IncidentTracker:
    """The incidents of a run. It sees each event after the cluster has applied it."""

    def __init__(self, waits: PendingWaits) -> None:
        self.incidents: list[Incident] = []
        self._waits = waits
        self._latest: dict[str, Incident] = {}
        self._outages: list[tuple[Outage, Incident]] = []
        self._of_node: defaultdict[str, list[Incident]] = defaultdict(list)
        self._of_workload: defaultdict[WorkloadState, list[Incident]] = defaultdict(list)
        """The incidents that wait for each workload."""
        self._revisions: dict[WorkloadState, str] = {}
        self._replicas: dict[WorkloadState, int] = {}
        self._growth: deque[tuple[int, WorkloadState, int]] = deque()
        self._grown = 0
        self._planned_pods: dict[str, tuple[str, ...]] = {}
        self.blocked: dict[str, tuple[Delay, int, list[Incident]]] = {}
        """What blocks each node or pod now, since when, and the incidents that this delays."""
        self.handlers: dict[type, Callable[[Cluster, Any], None]] = {
            **dict.fromkeys((events.NodeFound, events.NodeDrifted), self._on_drift),
            events.DriftBlocked: self._on_drift_blocked,
            events.DisruptionStarted: self._on_command,
            events.InterruptionSent: self._on_message,
            events.NodeDeleting: self._on_deletion,
            events.InstanceGone: self._on_instance_gone,
            events.NodeUnreachable: self._on_unreachable,
            **dict.fromkeys((events.NodeConditionChanged, events.StatusCheckChanged), self._on_health),
            events.NodeRemoved: self._on_node_removed,
            events.OutageStarted: self._on_outage,
            events.OutageEnded: self._on_outage_ended,
            events.NodeClaimCreated: self._on_claim,
            events.LaunchFailed: self._on_failed_launch,
            events.ProvisioningFailed: self._on_refusal,
            events.EvictionBlocked: self._on_eviction_blocked,
            **dict.fromkeys(
                (events.ObjectApplied, events.ObjectDeleted, events.WorkloadScaled, events.WorkloadRestarted),
                self._on_edit,
            ),
        }

    # Nodes

    def _wave(self, cluster: Cluster, kind: str) -> Incident:
        incident = self._latest.get(kind)
        if incident is None or cluster.now_ms - incident.joined_ms > _WAVE_GAP_MS:
            incident = self._latest[kind] = self._begin(cluster, kind)
        incident.joined_ms = cluster.now_ms
        return incident

    def _begin(self, cluster: Cluster, kind: str, subject: str = "") -> Incident:
        self.incidents.append(Incident(kind, subject, cluster))
        return self.incidents[-1]

    def _disturb(self, cluster: Cluster, node_id: str, kind: str) -> None:
        if not self._incidents_of(node_id, kind):
            self._add_node(cluster, node_id, self._wave(cluster, kind))

    def _add_node(self, cluster: Cluster, node_id: str, incident: Incident) -> None:
        self._of_node[node_id].append(incident)
        incident.nodes.add(node_id)
        incident.wait_for(f"node/{node_id}")
        if pool := cluster.nodes[node_id].pool:
            incident.pools[pool] = None

    def _incidents_of(self, node_id: str, kind: str = "") -> list[Incident]:
        return [incident for incident in self._of_node.get(node_id, ()) if kind in ("", incident.kind)]

    def _release_node(self, cluster: Cluster, node_id: str, kind: str = "") -> None:
        for incident in self._incidents_of(node_id, kind):
            self._block(cluster, f"node/{node_id}")
            self._of_node[node_id].remove(incident)
            incident.release(f"node/{node_id}", cluster)

    def _on_drift(self, cluster: Cluster, event: events.Event) -> None:
        node = cluster.nodes[event.subject.removeprefix("node/")]
        if node.drifted:
            self._disturb(cluster, node.id, "drift")
        else:
            self._release_node(cluster, node.id, "drift")

    def _on_message(self, cluster: Cluster, event: events.InterruptionSent) -> None:
        if event.kind in _FINAL_MESSAGES and event.node in cluster.nodes.by_id:
            self._disturb(cluster, event.node, "interruption")

    def _on_deletion(self, cluster: Cluster, event: events.NodeDeleting) -> None:
        self._block(cluster, event.subject)
        self._block(cluster, f"health/{event.node}")
        if event.reason == deletion_reasons.INTERRUPTED.name:
            self._disturb(cluster, event.node, "interruption")

    def _on_instance_gone(self, cluster: Cluster, event: events.InstanceGone) -> None:
        if event.reason == "outage":
            offering = cluster.nodes[event.node].offering
            killers = [incident for outage, incident in self._outages if outage.kill and outage.covers(*offering)]
            self._add_node(cluster, event.node, killers[-1] if killers else self._latest["outage"])

    def _on_health(self, cluster: Cluster, event: events.NodeEvent) -> None:
        state = cluster.nodes[event.node]
        if state.impaired_since_ms is not None or (state.node and state.node.faults):
            self._disturb(cluster, event.node, "node-failure")
            delay = None if state.deleting else _UNHEALTHY_NODES
            self._block(cluster, f"health/{event.node}", delay, self._incidents_of(event.node, "node-failure"))
        else:
            self._block(cluster, f"health/{event.node}")
            self._release_node(cluster, event.node, "node-failure")

    def _on_node_removed(self, cluster: Cluster, event: events.NodeRemoved) -> None:
        self._block(cluster, f"health/{event.node}")
        self._release_node(cluster, event.node)
        self._of_node.pop(event.node, None)
        self._planned_pods.pop(event.node, None)

    # What blocks nodes and their pods

    def _block(
        self, cluster: Cluster, subject: str, delay: Delay | None = None, of: list[Incident] | None = None
    ) -> None:
        """Ends whatever blocked a node or a pod, and notes what blocks it from now on, if anything does."""
        if earlier := self.blocked.pop(subject, None):
            for incident in earlier[2]:
                incident.delays[earlier[0]].append((earlier[1], cluster.now_ms))
        if delay and of:
            self.blocked[subject] = delay, cluster.now_ms, of

    def _on_drift_blocked(self, cluster: Cluster, event: events.DriftBlocked) -> None:
        delay = Delay("blocked-drift", f"drifted nodes could not be replaced: {event.reason}")
        self._block(cluster, event.subject, delay if event.reason else None, self._incidents_of(event.node, "drift"))

    def _on_command(self, cluster: Cluster, event: events.DisruptionStarted) -> None:
        delay = Delay("replacement", "drifted nodes waited for their replacements to initialize")
        for node_id in event.nodes:
            self._block(cluster, f"node/{node_id}", delay, self._incidents_of(node_id, "drift"))

    def _on_unreachable(self, cluster: Cluster, event: events.NodeUnreachable) -> None:
        self._block(cluster, event.subject, _DEAD_NODES, self._incidents_of(event.node, "outage"))

    def _on_eviction_blocked(self, cluster: Cluster, event: events.EvictionBlocked) -> None:
        if (node := cluster.pods[event.pod].node) and (incidents := self._incidents_of(node.id)):
            delay = Delay("blocked-drain", f"a drain could not go on: {event.reason}")
            self._block(cluster, event.subject, delay, incidents)

    # Outages

    def _on_outage(self, cluster: Cluster, event: events.OutageStarted) -> None:
        outage = event.outage
        covered = " ".join(filter(None, (outage.capacity_type, outage.instance_type, outage.zone)))
        self._latest["outage"] = self._begin(cluster, "outage", covered or "all capacity")
        self._outages.append((outage, self._latest["outage"]))

    def _on_outage_ended(self, _: Cluster, event: events.OutageEnded) -> None:
        self._outages.remove(next(pair for pair in self._outages if pair[0] == event.outage))

    def _on_claim(self, _: Cluster, event: events.NodeClaimCreated) -> None:
        self._planned_pods[event.claim.name] = event.pods

    def _on_failed_launch(self, cluster: Cluster, event: events.LaunchFailed) -> None:
        """A launch that fails once, and then finds capacity elsewhere, costs a pod only seconds."""
        planned = filter(None, map(cluster.unbound.get, self._planned_pods.pop(event.node, ())))
        pods = [pod for pod in planned if cluster.now_ms - pod.spec.created_ms >= MINUTE]
        for outage, incident in self._outages:
            if any(outage.covers(*offering) for offering in event.tried):
                for pod in pods:
                    self._follow(cluster, pod.workload, incident)

    def _on_refusal(self, cluster: Cluster, event: events.ProvisioningFailed) -> None:
        wait = self._waits.by_pod.get(event.pod)
        if self._outages and wait and wait.cause.kind in _CAUSES_OF_AN_OUTAGE:
            workload = cluster.pods[event.pod].workload
            if not any(workload in incident.shortfalls for _, incident in self._outages[:-1]):
                self._follow(cluster, workload, self._outages[-1][1])

    # Workloads

    def _on_edit(self, cluster: Cluster, event: events.Event) -> None:
        workload = cluster.workloads.get(event.subject)
        if workload is None:
            return
        self._update(cluster, workload)
        is_revised = self._revisions.get(workload, workload.revision) != workload.revision
        if is_revised and is_replacing_pods(workload):
            self._follow(cluster, workload, self._begin(cluster, "rollout", workload.key))
        if workload.traits.has_replicas:
            self._grow(cluster, workload, workload.replicas - self._replicas.get(workload, 0))
        self._revisions[workload], self._replicas[workload] = workload.revision, workload.desired

    def _grow(self, cluster: Cluster, workload: WorkloadState, pods: int) -> None:
        """What the run starts with is no scale-up."""
        if pods <= 0 or not cluster.now_ms:
            return
        self._growth.append((cluster.now_ms, workload, pods))
        self._grown += pods
        while self._growth[0][0] < cluster.now_ms - _GROWTH_WINDOW_MS:
            self._grown -= self._growth.popleft()[2]
        if self._grown >= max(_LARGE_GROWTH_PODS, _LARGE_GROWTH_SHARE * cluster.ledger.pods_live):
            incident = self._wave(cluster, "scale-up")
            for _, grown, added in self._growth:
                incident.added_pods += added
                self._follow(cluster, grown, incident)
            self._growth.clear()
            self._grown = 0

    def _follow(
        self, cluster: Cluster, workload: WorkloadState | None, incident: Incident, lost: LivePod | None = None
    ) -> None:
        """Makes an incident wait for a workload to have its pods."""
        if workload is None:
            return
        if workload not in incident.shortfalls:
            incident.shortfalls[workload] = Shortfall(workload, incident, lost)
        is_recovered = incident.shortfalls[workload].update(cluster.now_ms)
        is_replaced_later = lost and not workload.traits.has_replicas and lost.deletion_reason
        if (is_replaced_later or not is_recovered) and incident not in self._of_workload[workload]:
            self._of_workload[workload].append(incident)
            incident.wait_for(workload.key)

    def _update(self, cluster: Cluster, workload: WorkloadState) -> None:
        for incident in [*self._of_workload.get(workload, ())]:
            if incident.shortfalls[workload].update(cluster.now_ms):
                self._of_workload[workload].remove(incident)
                incident.release(workload.key, cluster)

    # Pods

    def note_pod(self, cluster: Cluster, pod: LivePod, event: events.Event, record: Record) -> None:
        """Takes any event that creates, binds, readies, stops or removes a pod."""
        workload, kind = pod.workload, type(event)
        if self.blocked and pod.deletion_reason:
            self._block(cluster, event.subject)
        if workload is None:
            return
        if kind is events.PodCreated and not workload.traits.has_replicas and not pod.shape.is_daemon:
            is_new_work = record.cause is None or (workload.traits.is_batch and not workload.failures_in_a_row)
            self._grow(cluster, workload, is_new_work and not workload.succeeded)
        elif kind in _LOSSES and (incident := self._blamed_for(pod)):
            self._follow(cluster, workload, incident, pod)
            for other in self._of_workload[workload]:
                other.shortfalls[workload].update(cluster.now_ms)
            return
        if incidents := self._of_workload.get(workload):
            self._note_startup(cluster, pod, kind, incidents)
            self._update(cluster, workload)

    def _blamed_for(self, pod: LivePod) -> Incident | None:
        """The incident that has taken a pod from its workload, if one has."""
        node, shape = pod.node, pod.shape
        if node is None or node.id not in self._of_node or shape.is_node_bound or shape.run_ms is not None:
            return None
        if pod.deletion_reason in INTENDED:
            return None
        is_replaced = node.deletion_reason == deletion_reasons.DRIFTED.name
        return next((one for one in reversed(self._of_node[node.id]) if one.kind != "drift" or is_replaced), None)

    def _note_startup(self, cluster: Cluster, pod: LivePod, kind: type, incidents: list[Incident]) -> None:
        if kind is events.PodBound and pod.key not in self._waits.by_pod:
            is_new_node = pod.node and (pod.node.running_since_ms or 0) >= pod.spec.created_ms - MINUTE
            delay, since_ms = (_NEW_NODES if is_new_node else None), pod.spec.created_ms
        elif kind is events.PodReady and pod.bound_ms is not None:
            delay, since_ms = NEW_PODS, pod.bound_ms
        else:
            return
        for incident in incidents:
            if delay and pod.spec.created_ms >= incident.at_ms:
                incident.delays[delay].append((since_ms, cluster.now_ms))
