"""What the cluster holds for each pod, node, workload and PDB. Only events change these."""

from collections import Counter
from dataclasses import dataclass, field

from sim.model.labels import CAPACITY_TYPE, HOSTNAME, INITIALIZED, INSTANCE_TYPE, NODE_POOL, REGISTERED, ZONE
from sim.model.node_health import first_fault
from sim.model.nodes import Node, NodeClaim
from sim.model.pods import HostPort, Pod, PodShape
from sim.model.resources import CPU, MEMORY, add_into
from sim.model.units import FOREVER, SECOND
from sim.model.values import NO_LABELS, Labels
from sim.model.workload_kinds import WorkloadTraits, traits_of
from sim.model.workloads import Pdb, Workload

POD_EVENT_GAP_MS = 10 * SECOND


class LivePod:
    """A pod that has not finished. `spec` is the pod as it was created; the other fields are how it is now."""

    __slots__ = (
        "active",
        "address_refused",
        "bound_ms",
        "deleting_ms",
        "deletion_reason",
        "eviction_block",
        "key",
        "last_event",
        "node",
        "nominated_to",
        "phase_pending",
        "ready",
        "ready_since_ms",
        "refusal",
        "shape",
        "size_and_age",
        "spec",
        "unschedulable",
        "workload",
    )

    def __init__(self, spec: Pod, shape: PodShape, workload: "WorkloadState | None") -> None:
        self.key = spec.key
        self.spec = spec
        self.shape = shape
        self.workload = workload
        requested = shape.requests.get
        self.size_and_age = (-requested(CPU, 0), -requested(MEMORY, 0), spec.created_ms // SECOND, spec.uid)
        """Sorts the largest first, then the oldest, as Karpenter queues them."""
        self.node: StateNode | None = None
        self.bound_ms = spec.started_ms
        self.ready = spec.ready
        self.ready_since_ms = spec.ready_since_ms
        self.phase_pending = spec.phase == "Pending" and spec.ready_since_ms is None
        self.deleting_ms = spec.deleting_ms
        self.active = spec.deleting_ms is None
        self.deletion_reason = ""
        self.unschedulable = spec.unschedulable
        self.nominated_to = spec.nominated_to
        self.refusal = ""
        """Why Karpenter last failed to plan for it."""
        self.eviction_block = ""
        self.address_refused = False
        self.last_event = 0

    @property
    def is_virtual(self) -> bool:
        """It only stands for the room that a capacity buffer keeps."""
        return self.spec.owner.startswith("capacitybuffer/")

    @property
    def healthy(self) -> bool:
        return self.active and bool(self.ready)

    @property
    def lacks_address(self) -> bool:
        """It is bound, and has not started for want of an IP address."""
        return self.address_refused and self.active and self.phase_pending

    @property
    def protected_until_ms(self) -> int:
        """The end of its do-not-disrupt annotation. A duration has no end until the pod starts."""
        length = self.shape.protected_ms
        if not length:
            return -FOREVER
        return FOREVER if self.bound_ms is None else min(FOREVER, self.bound_ms + length)

    def __repr__(self) -> str:
        return f"pod/{self.key}"


@dataclass(eq=False, slots=True)
class StateNode:
    """A NodeClaim, a Node, or the two together, with the pods on it and what controllers remember of it."""

    id: str
    """The claim's name, or the Node's if it has no claim. It never changes."""
    slot: int
    bit: int
    claim: NodeClaim | None = None
    node: Node | None = None

    name: str = ""
    """As Karpenter calls it: the claim's name until the Node is registered. Likewise `labels`."""
    labels: Labels = NO_LABELS
    hostname: str = ""
    pool: str = ""
    offering: tuple[str, str, str] = ("", "", "")
    """Its instance type, zone and capacity type."""
    registered: bool = False
    initialized: bool = False
    deleting: bool = False
    marked_for_deletion: bool = False
    """It is being deleted, or a disruption command is going to delete it."""

    pods: dict[str, LivePod] = field(default_factory=dict)
    pod_changes: int = 0
    """Rises whenever one of its pods comes, goes or changes."""
    pod_departures: int = 0
    """Rises whenever one of its pods begins to terminate, or goes."""
    requested: dict[str, int] = field(default_factory=dict)
    daemon_requested: dict[str, int] = field(default_factory=dict)
    shapes_hash: int = 0
    """Equal for two nodes whose pods, other than those of DaemonSets, have the same shapes."""
    scored_cpu: int = 0
    scored_memory: int = 0
    ports: list[HostPort] = field(default_factory=list)
    volume_mounts: int = 0
    """The volume claims of its pods, added up. It is at least the number of attached volumes."""
    last_pod_event_ms: int | None = None
    pauses: list[tuple[int, int]] = field(default_factory=list)
    """The length and the end of each pause between its pod events that is longer than all later ones."""

    price: int = 0
    """What its instance costs an hour, if it is Karpenter's."""
    reservation: str = ""
    running_since_ms: int | None = None
    """None before its instance is launched, and once that is gone."""
    command: int | None = None
    """The disruption command that has marked it for deletion."""
    deletion_reason: str = ""
    draining: bool = False
    """Under a `kubectl drain`."""
    awaited: bool = False
    """Each provisioning pass plans a pod onto it, and so renews its nomination."""
    nominated_until_ms: int = -FOREVER
    buffer_pods: int = 0
    """How many virtual pods of capacity buffers the last provisioning pass placed on it."""
    drift_block: str = ""
    stalled: bool = False
    """Its Node has started as far as it will, and is not initialized."""
    impaired_since_ms: int | None = None
    """Since when its instance has failed its EC2 status checks."""
    forced_ms: int | None = None
    """When Karpenter stopped letting anything hold up its drain."""
    last_event: int = 0

    def describe(self, claim: NodeClaim | None, node: Node | None) -> None:
        self.claim, self.node = claim, node
        node_labels = node.labels if node else NO_LABELS
        self.registered = claim is None or node_labels.get(REGISTERED) == "true"
        self.initialized = claim is None or node_labels.get(INITIALIZED) == "true"
        if claim:
            self.deleting = claim.deleting_ms is not None or claim.terminating
        else:
            self.deleting = node is not None and node.deleting_ms is not None
        self.marked_for_deletion = self.deleting or self.command is not None
        shown = node if self.registered else claim
        assert shown is not None
        self.name, self.labels = shown.name, shown.labels
        label = self.labels.get
        self.hostname = label(HOSTNAME) or self.name
        self.pool = label(NODE_POOL, "")
        self.offering = label(INSTANCE_TYPE, ""), label(ZONE, ""), label(CAPACITY_TYPE, "")

    @property
    def instance_type(self) -> str:
        return self.offering[0]

    @property
    def zone(self) -> str:
        return self.offering[1]

    @property
    def capacity_type(self) -> str:
        return self.offering[2]

    @property
    def launched(self) -> bool:
        return self.claim is None or bool(self.claim.provider_id)

    @property
    def billed_since_ms(self) -> int | None:
        """Only Karpenter's instances are paid for, from their launch until they are gone."""
        return self.running_since_ms if self.claim else None

    @property
    def is_billed(self) -> bool:
        return self.billed_since_ms is not None

    @property
    def drifted(self) -> bool:
        return self.claim is not None and self.claim.drifted_ms is not None

    @property
    def needs_repair(self) -> bool:
        """It is Karpenter's, is past its start and not yet being deleted, and its Node is unhealthy."""
        is_in_service = self.is_billed and (self.initialized or self.stalled) and not self.deleting
        return is_in_service and first_fault(self.node) is not None

    @property
    def deadline_ms(self) -> int | None:
        """When its drain stops waiting for pods, if it does."""
        claim = self.claim
        if claim is None or claim.deleting_ms is None:
            return None
        by_grace = None if claim.grace_ms is None else claim.deleting_ms + claim.grace_ms
        return min((at_ms for at_ms in (by_grace, self.forced_ms) if at_ms is not None), default=None)

    def hold(self, pod: LivePod) -> None:
        self.pods[pod.key] = pod
        self.ports.extend(pod.shape.ports)
        self.volume_mounts += len(pod.spec.volumes)
        self._count(pod.shape, 1)

    def release(self, pod: LivePod) -> None:
        del self.pods[pod.key]
        self.volume_mounts -= len(pod.spec.volumes)
        for port in pod.shape.ports:
            self.ports.remove(port)
        self._count(pod.shape, -1)

    def _count(self, shape: PodShape, sign: int) -> None:
        add_into(self.requested, shape.requests, sign)
        if shape.is_daemon:
            add_into(self.daemon_requested, shape.requests, sign)
        else:
            self.shapes_hash += sign * hash(shape.id)
        self.scored_cpu += sign * shape.scored[0]
        self.scored_memory += sign * shape.scored[1]

    def note_pod_event(self, pod: LivePod, now_ms: int) -> None:
        """Restart `consolidateAfter`. Karpenter drops an event that comes soon after another."""
        last = self.last_pod_event_ms
        if not pod.shape.is_daemon and (last is None or now_ms - last >= POD_EVENT_GAP_MS):
            self.last_pod_event_ms = now_ms
            pause_ms = FOREVER if last is None or not self.pauses else now_ms - last
            while self.pauses and self.pauses[-1][0] <= pause_ms:
                self.pauses.pop()
            self.pauses.append((pause_ms, now_ms))

    def busy_for_ms(self, pause_ms: int) -> int:
        """For how long its latest pod events have followed one another with no pause as long as this."""
        since_ms = next((end_ms for length_ms, end_ms in reversed(self.pauses) if length_ms >= pause_ms), None)
        return 0 if since_ms is None else self.pauses[-1][1] - since_ms

    def __repr__(self) -> str:
        return f"node/{self.id}"


@dataclass(eq=False)
class Revision:
    """One version of a workload's template, and its pods that are not terminating. A Deployment's is a ReplicaSet."""

    name: str
    shape: PodShape
    replicas: int = 0
    pods: dict[str, LivePod] = field(default_factory=dict)
    scale_down_ms: int = 0
    """An Argo Rollout keeps the pods of a revision that used to be the stable one until then."""


@dataclass(eq=False)
class WorkloadState:
    """The pods of one owner. `spec` is None if karpsim does not model the owner, or it has been deleted."""

    key: str
    spec: Workload | None = None
    deleted: bool = False
    replicas: int = 0
    revision: str = ""
    revisions: dict[str, Revision] = field(default_factory=dict)
    """Oldest first."""
    pods: dict[str, LivePod] = field(default_factory=dict)
    active: int = 0
    ready: int = 0
    lowest_ready: int | None = None
    """None until it has been fully ready."""
    created: int = 0
    evicted: int = 0
    succeeded: int = 0
    failed: int = 0
    failures_in_a_row: int = 0
    last_failure_ms: int = 0
    finished: bool = False
    load: dict[str, int] = field(default_factory=dict)
    """Its total demand, by resource or metric."""
    last_load_event: int = 0
    stable_revision: str = ""
    """This and `rollout_step` are where an Argo Rollout stands."""
    rollout_step: int = 0
    step_since_ms: int = 0
    refused_by: str = ""
    """The ResourceQuota or LimitRange that refuses its next pod, for the reason in `refusal`."""
    refusal: str = ""
    pdbs: set["PdbState"] = field(default_factory=set)
    """Each PDB that has selected one of its pods."""
    last_event: int = 0

    @property
    def kind(self) -> str:
        return self.spec.kind if self.spec else ""

    @property
    def traits(self) -> WorkloadTraits:
        return traits_of(self.kind)

    @property
    def desired(self) -> int:
        if self.spec and self.spec.traits.has_replicas:
            return self.replicas
        return 0 if self.deleted else self.active

    @property
    def is_rolling(self) -> bool:
        """Some of its pods are of an earlier template."""
        newest = self.revisions.get(self.revision)
        return newest is not None and len(newest.pods) != self.active

    def serving_pods(self) -> list[LivePod]:
        """The pods that share its load once they are ready. Those of a blue-green preview get no traffic."""
        if self.spec and self.spec.plan and self.spec.plan.blue_green and self.stable_revision:
            return list(self.revisions[self.stable_revision].pods.values())
        return [pod for pod in self.pods.values() if pod.active]

    def serving_ready(self) -> int:
        is_blue_green = self.spec and self.spec.plan and self.spec.plan.blue_green
        return sum(pod.healthy for pod in self.serving_pods()) if is_blue_green else self.ready

    def note_readiness(self) -> None:
        if self.lowest_ready is not None:
            self.lowest_ready = min(self.lowest_ready, self.ready)
        elif 0 < self.desired <= self.ready:
            self.lowest_ready = self.ready


@dataclass(eq=False)
class PdbState:
    """A PodDisruptionBudget, with the pods that it selects now."""

    spec: Pdb
    pods: dict[str, LivePod] = field(default_factory=dict)
    healthy: int = 0
    owners: Counter[WorkloadState | None] = field(default_factory=Counter)
    last_event: int = 0
    """The last event that may have changed how many disruptions it allows."""

    def join(self, pod: LivePod) -> None:
        if pod.workload:
            pod.workload.pdbs.add(self)
        self.pods[pod.key] = pod
        self.healthy += pod.healthy
        self.owners[pod.workload] += 1

    def leave(self, pod: LivePod) -> None:
        del self.pods[pod.key]
        self.owners[pod.workload] -= 1
        if not self.owners[pod.workload]:
            del self.owners[pod.workload]


@dataclass(frozen=True)
class RunningCommand:
    """A disruption command that waits for its replacements. Its id is the number of the event that started it."""

    id: int
    reason: str
    nodes: tuple[str, ...]
    replacements: tuple[str, ...]
    started_ms: int
