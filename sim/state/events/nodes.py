"""Events in the life of a NodeClaim, its instance and its Node."""

from typing import Any

from msgspec.structs import replace

from sim.model import labels, taints
from sim.model.nodes import READY, Fault, Node, NodeClaim
from sim.model.taints import Taints
from sim.model.values import NO_RESOURCES, Labels, Resources
from sim.state.cluster import Cluster, OfferingKey
from sim.state.events.base import Event, NodeEvent
from sim.state.records import StateNode

_TAINTS_BY_READINESS = {"True": (), "False": taints.NOT_READY, "Unknown": taints.UNREACHABLE}


class NodeFound(Event, frozen=True):
    """A node was found in the input."""

    claim: NodeClaim | None
    node: Node | None
    price: int = 0

    @property
    def subject(self) -> str:
        named = self.claim or self.node
        assert named
        return f"node/{named.name}"

    def subject_in(self, cluster: Cluster) -> StateNode | None:
        return cluster.nodes.by_id.get(self.subject.removeprefix("node/"))

    def fold(self, cluster: Cluster) -> None:
        state = cluster.nodes.add(self.claim, self.node)
        state.last_event = cluster.seq
        state.last_pod_event_ms = self.claim.last_pod_event_ms if self.claim else None
        if state.launched:
            _start_instance(cluster, state, self.price)


class NodeClaimCreated(Event, frozen=True):
    """Karpenter has asked for a new node."""

    claim: NodeClaim
    pods: tuple[str, ...]
    """The pods that it was sized for."""

    @property
    def subject(self) -> str:
        return f"node/{self.claim.name}"

    def subject_in(self, cluster: Cluster) -> StateNode | None:
        return cluster.nodes.by_id.get(self.claim.name)

    def fold(self, cluster: Cluster) -> None:
        state = cluster.nodes.add(self.claim, None)
        state.last_event = cluster.seq
        cluster.ledger.claims_created[state.pool] += 1


class LaunchFailed(NodeEvent, frozen=True):
    """No offering had capacity, so the NodeClaim is deleted."""

    tried: tuple[OfferingKey, ...]

    def fold(self, cluster: Cluster) -> None:
        cluster.nodes.remove(cluster.nodes[self.node])
        cluster.ledger.failed_launches += 1


class InstanceLaunched(NodeEvent, frozen=True):
    """The cloud has launched an instance for the NodeClaim, and bills it from now on."""

    provider_id: str
    labels: Labels
    capacity: Resources
    allocatable: Resources
    price: int
    reservation: str = ""

    def fold(self, cluster: Cluster) -> None:
        state = edit_claim(
            cluster,
            self.node,
            provider_id=self.provider_id,
            labels=self.labels,
            capacity=self.capacity,
            allocatable=self.allocatable,
            **self._from_node_class(cluster),
        )
        state.reservation = self.reservation
        if self.reservation:
            cluster.reservations_used[self.reservation] += 1
        cluster.ledger.launched += 1
        _start_instance(cluster, state, self.price)

    def _from_node_class(self, cluster: Cluster) -> dict[str, Any]:
        """The instance is made from its node class as that is now, which need not be as the claim found it."""
        pool = cluster.pools.get(self.labels.get(labels.NODE_POOL, ""))
        if not (node_class := pool and cluster.node_classes.get(pool.node_class)):
            return {}
        launched_with = node_class.gives(self.node, self.labels)
        return {"class_hash": node_class.spec_hash, "image_hash": node_class.image_hash, "launched_with": launched_with}


class NodeRegistered(NodeEvent, frozen=True):
    """The NodeClaim's Node has joined the cluster, and is not yet Ready."""

    name: str
    capacity: Resources | None = None
    """Like `allocatable`, it is None if the Node reports what its NodeClaim has."""
    allocatable: Resources | None = None
    attach_limits: Resources | None = None

    def fold(self, cluster: Cluster) -> None:
        state = cluster.changed_node(self.node)
        claim = state.claim
        assert claim
        aliases = {alias: claim.labels[key] for alias, key in labels.ALIASES.items() if key in claim.labels}
        node = Node(
            self.name,
            claim.labels.plus({**aliases, labels.HOSTNAME: self.name, labels.REGISTERED: "true"}),
            (*claim.taints, *claim.startup_taints, *taints.NOT_READY),
            self.capacity or claim.capacity,
            self.allocatable or claim.allocatable,
            claim.provider_id,
            created_ms=cluster.now_ms,
            ready=False,
            do_not_disrupt=claim.do_not_disrupt,
            attach_limits=self.attach_limits or NO_RESOURCES,
        )
        cluster.nodes.update(state, claim, node)
        cluster.mark_unconsolidated()


class NodeReady(NodeEvent, frozen=True):
    """The Node's kubelet reports Ready, so its not-ready taints are removed."""

    def fold(self, cluster: Cluster) -> None:
        starting = (*taints.NOT_READY, taints.CLOUD_UNINITIALIZED, taints.UNREGISTERED)
        node = node_of(cluster, self.node)
        kept, faults = taints.without(node.taints, starting), _other_faults(node, READY)
        edit_node(cluster, self.node, ready=True, taints=kept, faults=faults)


class NodeInitialized(NodeEvent, frozen=True):
    """The Node's startup taints are gone, and Karpenter has marked its NodeClaim as initialized."""

    def fold(self, cluster: Cluster) -> None:
        claim, node = edit_claim(cluster, self.node, initialized_ms=cluster.now_ms).claim, node_of(cluster, self.node)
        assert claim
        marks = claim.labels.plus({**node.labels, labels.REGISTERED: "true", labels.INITIALIZED: "true"})
        edit_node(cluster, self.node, labels=marks, taints=taints.lasting(node.taints, claim.startup_taints))
        cluster.nodes[self.node].stalled = False
        cluster.mark_unconsolidated()


class NodeUnreachable(NodeEvent, frozen=True):
    """The Node's kubelet has stopped reporting, so it is tainted as unreachable."""

    def fold(self, cluster: Cluster) -> None:
        set_condition(cluster, self.node, READY, "Unknown")


class NodeEdited(NodeEvent, frozen=True):
    """Someone has cordoned, drained, labelled or tainted the node. These are its fields afterwards."""

    labels: Labels
    taints: Taints
    cordoned: bool
    draining: bool

    def fold(self, cluster: Cluster) -> None:
        state = edit_node(cluster, self.node, labels=self.labels, taints=self.taints, cordoned=self.cordoned)
        state.draining = self.draining


class InstanceOutdated(NodeEvent, frozen=True):
    """A newer image has been released than the one that the instance runs."""

    def fold(self, cluster: Cluster) -> None:
        edit_claim(cluster, self.node, outdated="AMIDrift")


class NodeDrifted(NodeEvent, frozen=True):
    """Karpenter has set the NodeClaim's Drifted condition, or cleared it if the reason is empty."""

    reason: str

    def fold(self, cluster: Cluster) -> None:
        since_ms = cluster.now_ms if self.reason else None
        edit_claim(cluster, self.node, drifted_ms=since_ms, drift_reason=self.reason).drift_block = ""


class NodeDeleting(NodeEvent, frozen=True):
    """The node's deletion begins, and with it the drain."""

    reason: str
    """The name of one of `deletion_reasons.REASONS`."""

    def fold(self, cluster: Cluster) -> None:
        state = cluster.nodes[self.node]
        if not state.marked_for_deletion:
            cluster.mark_unconsolidated()
        state.deletion_reason = self.reason
        cluster.ledger.deletions[self.reason] += state.claim is not None
        edit = edit_claim if state.claim else edit_node
        edit(cluster, self.node, deleting_ms=cluster.now_ms)
        set_disrupted_taint(cluster, state, True)


class InstanceTerminating(NodeEvent, frozen=True):
    """The drain is over, and the node no longer uses its pool's disruption budget."""

    def fold(self, cluster: Cluster) -> None:
        edit_claim(cluster, self.node, terminating=True)


class InstanceGone(NodeEvent, frozen=True):
    """The instance has stopped running, and costs nothing from now on."""

    reason: str
    """terminated, reclaimed or outage."""

    def fold(self, cluster: Cluster) -> None:
        state = cluster.changed_node(self.node)
        assert state.running_since_ms is not None
        if state.claim:
            cluster.ledger.spent[state.pool] += state.price * (cluster.now_ms - state.running_since_ms)
            cluster.ledger.instance_ms += cluster.now_ms - state.running_since_ms
            cluster.ledger.instances -= 1
        if state.reservation:
            cluster.reservations_used[state.reservation] -= 1
        state.running_since_ms = None


class NodeRemoved(NodeEvent, frozen=True):
    """The NodeClaim and its Node no longer exist."""

    def fold(self, cluster: Cluster) -> None:
        cluster.nodes.remove(cluster.nodes[self.node])
        cluster.mark_unconsolidated()


def edit_claim(cluster: Cluster, node_id: str, **changes: Any) -> StateNode:
    state = cluster.changed_node(node_id)
    assert state.claim
    cluster.nodes.update(state, replace(state.claim, **changes), state.node)
    return state


def edit_node(cluster: Cluster, node_id: str, **changes: Any) -> StateNode:
    state = cluster.changed_node(node_id)
    cluster.nodes.update(state, state.claim, replace(node_of(cluster, node_id), **changes))
    return state


def set_condition(cluster: Cluster, node_id: str, condition: str, status: str) -> None:
    """The Ready condition brings its taints with it."""
    node, is_healthy = node_of(cluster, node_id), status == "True"
    faults = _other_faults(node, condition)
    edit_node(cluster, node_id, faults=faults if is_healthy else (*faults, Fault(condition, status, cluster.now_ms)))
    if condition == READY:
        kept = taints.without(node.taints, (*taints.NOT_READY, *taints.UNREACHABLE))
        edit_node(cluster, node_id, ready=is_healthy, taints=(*kept, *_TAINTS_BY_READINESS[status]))


def _other_faults(node: Node, condition: str) -> tuple[Fault, ...]:
    return tuple(fault for fault in node.faults if fault.condition != condition)


def set_disrupted_taint(cluster: Cluster, state: StateNode, tainted: bool) -> None:
    node = state.node
    if node and tainted != (taints.DISRUPTED in node.taints):
        node = replace(node, taints=taints.toggled(node.taints, taints.DISRUPTED, present=tainted))
    cluster.nodes.update(state, state.claim, node)
    if tainted:
        cluster.ledger.disrupting_peak = max(cluster.ledger.disrupting_peak, len(cluster.nodes.disrupting))


def node_of(cluster: Cluster, node_id: str) -> Node:
    node = cluster.nodes[node_id].node
    assert node
    return node


def _start_instance(cluster: Cluster, state: StateNode, price: int) -> None:
    state.price, state.running_since_ms = price, cluster.now_ms
    cluster.ledger.instances += state.claim is not None
    cluster.ledger.instances_peak = max(cluster.ledger.instances_peak, cluster.ledger.instances)
    cluster.mark_unconsolidated()
