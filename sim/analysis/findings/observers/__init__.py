"""Findings about what happened during a run. Each module observes the few kinds of event that it needs."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sim.analysis.findings.drift import MissingLabels
from sim.analysis.findings.observers.availability import Availability
from sim.analysis.findings.observers.churn import Churn
from sim.analysis.findings.observers.flapping import Flapping
from sim.analysis.findings.observers.interruptions import SpotNodes
from sim.analysis.findings.observers.loops import LaunchLoops
from sim.analysis.findings.observers.replacements import SpotOnlyReplacements
from sim.analysis.findings.observers.scaling_limits import ScalingLimits
from sim.analysis.findings.observers.sizes import NodeSizes
from sim.analysis.findings.observers.timeouts import Timeouts
from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.findings.observers.work import LostWork
from sim.analysis.shortfall import Shortfalls
from sim.cloud.provider import Provider
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Record
from sim.state.records import LivePod


class HistoryObservers:
    """Passes each event of a run to the observers that need it.

    It sees an event after the cluster has applied it, so it keeps its own reference to pods that get removed.
    """

    def __init__(self, provider_of: Callable[[Cluster], Provider]) -> None:
        self.waits = PendingWaits(provider_of)
        self.availability = Availability(self.waits)
        self.churn = Churn()
        self.launches = LaunchLoops()
        self.sizes = NodeSizes()
        self.replacements = SpotOnlyReplacements()
        self.missing_labels = MissingLabels()
        self.work = LostWork()
        self.timeouts = Timeouts()
        self.spot_nodes = SpotNodes()
        self.shortfalls = Shortfalls()
        self.scaling_limits = ScalingLimits()
        self.flapping = Flapping()
        self._pods: dict[str, LivePod] = {}
        self._handlers: defaultdict[type, list[Callable[[Cluster, Any], None]]] = defaultdict(list)
        self._subscribe()

    def _subscribe(self) -> None:
        self.on(self._on_created, events.PodCreated)
        self.on(self._on_ready, events.PodReady)
        self.on(self._on_unavailable, events.PodEvicted, events.PodDeleting, events.PodNotReady, events.PodLost)
        self.on(self._on_ended, events.PodRemoved, events.PodLost, events.PodSucceeded)
        self.on(self.availability.review, events.WorkloadScaled, events.ObjectApplied, events.ObjectDeleted)
        self.on(self.churn.command, events.DisruptionStarted)
        self.on(self.missing_labels.note_drift, events.NodeDrifted)
        self.on(self.timeouts.note, events.ControllerTimedOut)
        self.on(self.spot_nodes.note_node, events.InstanceLaunched, events.NodeFound)
        self.on(self.spot_nodes.note_message, events.InterruptionSent)
        self.on(self.launches.created, events.NodeClaimCreated)
        self.on(self.sizes.created, events.NodeClaimCreated)
        self.on(self.sizes.registered, events.NodeRegistered)
        self.on(self.replacements.command, events.DisruptionStarted)
        self.on(self.replacements.created, events.NodeClaimCreated)
        self.on(self.replacements.launched, events.InstanceLaunched)
        self.on(self.replacements.failed, events.LaunchFailed)
        self.on(self.launches.deleting, events.NodeDeleting)
        self.on(self.launches.note_trigger, events.InterruptionSent, events.ObjectApplied, events.WorkloadScaled)
        self.on(self.scaling_limits.note_limited, events.AutoscalerLimited)
        self.on(self.scaling_limits.note_object, events.ObjectApplied, events.ObjectDeleted)
        self.on(self.scaling_limits.note_refusal, events.PodsRefused)
        self.on(self.scaling_limits.note_unplanned, events.ProvisioningFailed)
        self.on(self.scaling_limits.note_done_waiting, events.PodBound, events.PodDeleting)
        self.on(self.flapping.note_scaled, events.WorkloadScaled)
        self.on(self.flapping.note_claim, events.NodeClaimCreated)

    def on(self, handler: Callable[[Cluster, Any], None], *kinds: type[events.Event]) -> None:
        for kind in kinds:
            self._handlers[kind].append(handler)

    def observe(self, cluster: Cluster, event: events.Event, _: Record) -> None:
        self.waits.observe(cluster, event)
        for handler in self._handlers[type(event)]:
            handler(cluster, event)
        if self.shortfalls.by_workload or type(event) is events.LoadChanged:
            self.shortfalls.observe(cluster, event)

    def _on_created(self, cluster: Cluster, event: events.PodCreated) -> None:
        self._pods[event.pod.key] = cluster.pods[event.pod.key]

    def _on_ready(self, cluster: Cluster, event: events.PodReady) -> None:
        if self.availability.open and not (pod := self._pods[event.pod]).shape.is_node_bound:
            self.availability.recover(cluster, pod)

    def _on_unavailable(self, cluster: Cluster, event: events.PodEvent) -> None:
        pod = self._pods[event.pod]
        if not pod.shape.is_node_bound:
            self.availability.lose(cluster, pod, was_ready=bool(pod.ready) or type(event) is events.PodNotReady)
            if type(event) is events.PodEvicted:
                self.churn.evicted(cluster, pod)

    def _on_ended(self, cluster: Cluster, event: events.PodEvent) -> None:
        pod = self._pods.pop(event.pod)
        if pod.shape.run_ms is not None and type(event) is not events.PodSucceeded:
            self.work.cut_short(cluster, pod)
