"""The incidents that begin with nodes or capacity: drift, interruptions, node failures and outages."""

from collections.abc import Callable
from typing import Any

from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.incidents.incident import Delay, Incident
from sim.analysis.incidents.recoveries import Recoveries
from sim.model import deletion_reasons
from sim.model.timeline import Outage
from sim.model.units import MINUTE
from sim.state import events
from sim.state.cluster import Cluster

_FINAL_MESSAGES = ("spot", "stopped", "terminated")
_CAUSES_OF_AN_OUTAGE = ("no-capacity", "phantom-domain", "volume", "volume-in-outage")

_REPLACEMENTS = Delay("replacement", "drifted nodes waited for their replacements to initialize")
_UNHEALTHY_NODES = Delay("unhealthy-nodes", "nodes stayed unhealthy, and Karpenter had not begun to replace them")
_DEAD_NODES = Delay("unreachable-nodes", "pods stayed on unreachable nodes until their toleration ran out")


class NodeIncidents:
    """Begins and ends incidents as nodes are disturbed and go, and notes what blocks those nodes."""

    def __init__(self, recoveries: Recoveries, waits: PendingWaits) -> None:
        self._recoveries = recoveries
        self._waits = waits
        self._outages: list[tuple[Outage, Incident]] = []
        self._planned_pods: dict[str, tuple[str, ...]] = {}
        self.handlers: dict[type, Callable[[Cluster, Any], None]] = {
            **dict.fromkeys((events.NodeFound, events.NodeDrifted), self._on_drift),
            events.DriftBlocked: self._on_drift_blocked,
            events.DisruptionStarted: self._on_command,
            events.InterruptionSent: self._on_message,
            **dict.fromkeys((events.NodeConditionChanged, events.StatusCheckChanged), self._on_health),
            events.NodeDeleting: self._on_deletion,
            events.EvictionBlocked: self._on_eviction_blocked,
            events.NodeRemoved: self._on_removal,
            events.OutageStarted: self._on_outage,
            events.OutageEnded: self._on_outage_ended,
            events.InstanceGone: self._on_instance_gone,
            events.NodeUnreachable: self._on_unreachable,
            events.NodeClaimCreated: self._on_claim,
            events.LaunchFailed: self._on_failed_launch,
            events.ProvisioningFailed: self._on_refusal,
        }

    def _on_drift(self, cluster: Cluster, event: events.Event) -> None:
        node = cluster.nodes[event.subject.removeprefix("node/")]
        if node.drifted:
            self._recoveries.add_to_wave(cluster, node.id, "drift")
        else:
            self._recoveries.release_node(cluster, node.id, "drift")

    def _on_drift_blocked(self, cluster: Cluster, event: events.DriftBlocked) -> None:
        delay = Delay("blocked-drift", f"drifted nodes could not be replaced: {event.reason}")
        self._recoveries.block_node(cluster, event.node, "drift", delay if event.reason else None)

    def _on_command(self, cluster: Cluster, event: events.DisruptionStarted) -> None:
        for node_id in event.nodes:
            self._recoveries.block_node(cluster, node_id, "drift", _REPLACEMENTS if event.replacements else None)

    def _on_message(self, cluster: Cluster, event: events.InterruptionSent) -> None:
        if event.kind in _FINAL_MESSAGES and event.node in cluster.nodes.by_id:
            self._recoveries.add_to_wave(cluster, event.node, "interruption")

    def _on_health(self, cluster: Cluster, event: events.NodeEvent) -> None:
        state = cluster.nodes[event.node]
        if state.impaired_since_ms is None and not (state.node and state.node.faults):
            self._recoveries.release_node(cluster, state.id, "node-failure")
            return
        self._recoveries.add_to_wave(cluster, state.id, "node-failure")
        self._recoveries.block_node(cluster, state.id, "node-failure", None if state.deleting else _UNHEALTHY_NODES)

    def _on_deletion(self, cluster: Cluster, event: events.NodeDeleting) -> None:
        for kind in ("drift", "node-failure"):
            self._recoveries.block_node(cluster, event.node, kind, None)
        if event.reason == deletion_reasons.INTERRUPTED.name:
            self._recoveries.add_to_wave(cluster, event.node, "interruption")

    def _on_eviction_blocked(self, cluster: Cluster, event: events.EvictionBlocked) -> None:
        delay = Delay("blocked-drain", f"a drain could not go on: {event.reason}")
        self._recoveries.block_pod(cluster, cluster.pods[event.pod], delay)

    def _on_removal(self, cluster: Cluster, event: events.NodeRemoved) -> None:
        self._recoveries.release_node(cluster, event.node)
        self._planned_pods.pop(event.node, None)

    def _on_outage(self, cluster: Cluster, event: events.OutageStarted) -> None:
        outage = event.outage
        covered = " ".join(filter(None, (outage.capacity_type, outage.instance_type, outage.zone)))
        self._outages.append((outage, self._recoveries.begin(cluster, "outage", covered or "all capacity")))

    def _on_outage_ended(self, _: Cluster, event: events.OutageEnded) -> None:
        self._outages.remove(next(pair for pair in self._outages if pair[0] == event.outage))

    def _on_instance_gone(self, cluster: Cluster, event: events.InstanceGone) -> None:
        """An outage that lasts no time has ended before it stops its instances."""
        if event.reason == "outage":
            offering = cluster.nodes[event.node].offering
            found = [incident for outage, incident in self._outages if outage.kill and outage.covers(*offering)]
            self._recoveries.add_node(cluster, event.node, found[-1] if found else self._recoveries.latest["outage"])

    def _on_unreachable(self, cluster: Cluster, event: events.NodeUnreachable) -> None:
        self._recoveries.block_node(cluster, event.node, "outage", _DEAD_NODES)

    def _on_claim(self, _: Cluster, event: events.NodeClaimCreated) -> None:
        self._planned_pods[event.claim.name] = event.pods

    def _on_failed_launch(self, cluster: Cluster, event: events.LaunchFailed) -> None:
        """A launch that fails once, and then finds capacity elsewhere, costs a pod only seconds and does not count."""
        planned = filter(None, map(cluster.unbound.get, self._planned_pods.pop(event.node, ())))
        pods = [pod for pod in planned if cluster.now_ms - pod.spec.created_ms >= MINUTE]
        for outage, incident in self._outages:
            if any(outage.covers(*offering) for offering in event.tried):
                for pod in pods:
                    self._recoveries.add_workload(cluster, pod.workload, incident)

    def _on_refusal(self, cluster: Cluster, event: events.ProvisioningFailed) -> None:
        """The pod is put down to the outage that already affects its workload, or else to the latest."""
        wait = self._waits.by_pod.get(event.pod)
        if self._outages and wait and wait.cause.kind in _CAUSES_OF_AN_OUTAGE:
            workload = cluster.pods[event.pod].workload
            outages = [incident for _, incident in self._outages]
            incident = next((one for one in outages if workload in one.shortfalls), outages[-1])
            self._recoveries.add_workload(cluster, workload, incident)
