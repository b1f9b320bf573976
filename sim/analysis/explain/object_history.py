"""The history of a run up to an instant, and its events in words."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.observers.disruptions import EvictionCause, disruption_of
from sim.analysis.history import StoredRun
from sim.analysis.phrases import an_hour, called, counted, listed
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, ZONE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.units import format_duration
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Record
from sim.state.records import StateNode

_LONGEST_CHAIN = 40
_MOST_LINES = 12


class ObjectHistory:
    """A stored run replayed up to an instant, with its evictions and node removals counted."""

    def __init__(self, run: StoredRun, at_ms: int) -> None:
        self.run = run
        self.at_ms = at_ms
        self.evictions: Counter[tuple[str, EvictionCause]] = Counter()
        self.removals: Counter[tuple[str, str]] = Counter()
        """By pool and reason."""
        self.drifts: dict[str, tuple[NodeClaim, NodePool]] = {}
        """The NodeClaim and the pool of each drifted node, as they were when it drifted."""
        self.cluster = Cluster.of(run.scenario)
        for self.cluster, event, _ in run.replay(at_ms):
            if type(event) is events.PodEvicted:
                pod = self.cluster.pods[event.pod]
                self.evictions[owner_of(pod), disruption_of(self.cluster, pod)] += 1
            elif type(event) is events.NodeDeleting:
                self.removals[self.cluster.nodes[event.node].pool, event.reason] += 1
            elif isinstance(event, events.NodeDrifted):
                self._note_drift(self.cluster.nodes[event.node])
        self.cluster.now_ms = at_ms

    def _note_drift(self, node: StateNode) -> None:
        self.drifts.pop(node.id, None)
        if node.drifted and node.claim and (pool := self.cluster.pools.get(node.pool)):
            self.drifts[node.id] = node.claim, pool

    def records(self, subject: str) -> list[Record]:
        return list(self.run.records(subject=subject, to_ms=self.at_ms))

    def chain_to(self, record: Record) -> list[str]:
        """The chain of causes that led to an event, starting from the nearest input or decision."""
        chain = [record]
        while record.cause and len(chain) < _LONGEST_CHAIN and not _is_origin(record):
            record = self.run.record(record.cause)
            chain.append(record)
        return self.describe(chain[::-1], most=_MOST_LINES)

    def describe(self, records: list[Record], most: int = 20) -> list[str]:
        return list(map(self.run.with_node_names, describe_events(records, most)))


def _is_origin(record: Record) -> bool:
    """Whether a chain starts here. The event before a consolidation only woke the controller, and is not its reason."""
    return record.kind == "DisruptionProposed"


def describe_events(records: list[Record], most: int = 20) -> list[str]:
    """One line for each of the last `most` events that have a description."""
    described = [record for record in records if record.kind in _DESCRIPTIONS]
    return [
        f"{format_duration(record.at_ms)}: {called(record.subject)} {_DESCRIPTIONS[record.kind](record.event())}"
        for record in described[-most:]
    ]


def _command(event: events.DisruptionStarted) -> str:
    others = f" with {listed(event.nodes[1:])}" if event.nodes[1:] else ""
    instead = f"to be replaced by {listed(event.replacements)}" if event.replacements else "with no replacement"
    saving = f", saving {an_hour(event.saving)}" if event.saving > 0 else ""
    moving = counted(event.pods, "pod")
    return f"was chosen as {event.reason} ({event.method}){others}, {instead}, moving {moving}{saving}"


def _launch(event: events.InstanceLaunched) -> str:
    kind, zone, capacity = (event.labels.get(key, "") for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE))
    return f"was launched as {kind}, {capacity}, in {zone}, at {an_hour(event.price)}"


_DESCRIPTIONS: dict[str, Callable[[Any], str]] = {
    "ObjectApplied": lambda _: "was applied",
    "ObjectDeleted": lambda _: "was deleted",
    "WorkloadScaled": lambda event: f"was scaled to {event.replicas}",
    "WorkloadRestarted": lambda _: "was restarted",
    "PodCreated": lambda event: "was in the input" if event.given else "was created",
    "PodUnschedulable": lambda _: "was marked unschedulable by kube-scheduler",
    "ProvisioningFailed": lambda event: (
        f"could not be provisioned: {event.reason}" if event.reason else "can now be provisioned"
    ),
    "PodNominated": lambda event: f"preempted pods on {event.node_name}" if event.node_name else "lost its nomination",
    "PodBound": lambda event: f"was bound to {event.node}",
    "PodReady": lambda _: "became ready",
    "PodNotReady": lambda _: "stopped being ready",
    "EvictionBlocked": lambda event: f"could not be evicted: {event.reason}",
    "PodEvicted": lambda _: "was evicted",
    "PodDeleting": lambda event: f"was deleted ({event.reason})",
    "PodLost": lambda _: "was lost with its instance",
    "PodSucceeded": lambda _: "finished",
    "NodeFound": lambda _: "was in the input",
    "NodeClaimCreated": lambda event: (
        f"was created as a NodeClaim for {counted(len(event.pods), 'pod')} ({listed(event.pods)})"
        if event.pods
        else "was created as a NodeClaim for the replicas of its static NodePool"
    ),
    "LaunchFailed": lambda event: f"failed to launch: none of {counted(len(event.tried), 'offering')} had capacity",
    "InstanceLaunched": _launch,
    "NodeRegistered": lambda event: f"joined the cluster from NodeClaim/{event.node}",
    "StartupStalled": lambda event: f"could not be initialized, because it {event.reason}",
    "DevicesAdvertised": lambda event: f"began to advertise {listed(event.devices)}",
    "PodAddressRefused": lambda event: f"got no IP address, as its node has only {event.addresses}",
    "NodeConditionChanged": lambda event: f"reported {event.condition}={event.status}",
    "StatusCheckChanged": lambda event: f"{'failed' if event.failing else 'passed'} its EC2 status checks",
    "RepairBlocked": lambda event: f"was not repaired, as {event.unhealthy} of {event.nodes} Nodes were unhealthy",
    "DrainForced": lambda _: "lost its protection from PDBs and do-not-disrupt",
    "NodeUnreachable": lambda _: "became unreachable",
    "NodeEdited": lambda event: "was drained by hand" if event.draining else "was edited",
    "InstanceOutdated": lambda _: "was outdated by a new AMI",
    "NodeDrifted": lambda event: f"drifted ({event.reason})" if event.reason else "stopped being drifted",
    "DriftBlocked": lambda event: f"could not be replaced: {event.reason}",
    "DisruptionProposed": lambda event: f"was proposed for removal by {event.method} consolidation",
    "DisruptionRejected": lambda event: f"was kept after validation: {event.reason}",
    "DisruptionStarted": _command,
    "NodeDeleting": lambda event: f"began to drain ({event.reason})",
    "InstanceGone": lambda event: f"lost its instance ({event.reason})",
    "NodeRemoved": lambda _: "left the cluster",
    "InterruptionSent": lambda event: f"got a {event.kind} interruption notice",
    "BufferResized": lambda event: f"was resized to {counted(event.replicas, 'pod')}",
    "OutageStarted": lambda _: "began an outage",
}
