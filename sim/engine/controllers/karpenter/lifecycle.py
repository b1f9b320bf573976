"""A NodeClaim's way from creation to an initialised Node, and its drift and expiry."""

from sim.cloud.interface import Instance, InsufficientCapacityError
from sim.engine.controller import Controller, TimerKind
from sim.engine.world import World
from sim.karpenter import drift_reason
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import Span
from sim.model.timeline import NeverRegister
from sim.model.units import MINUTE
from sim.state import events
from sim.state.records import StateNode

LAUNCH_TIMEOUT_MS = 5 * MINUTE
REGISTRATION_TIMEOUT_MS = 15 * MINUTE
_UNTAINT_MS = (0, 1000)
_INITIALIZE_MS = (400, 3400)
"""Two lags that real controllers add after a kubelet is Ready, with the medians that were recorded."""

_STEPS = ("the launch", "the registration", "the start", "the initialisation", "the time-out", "the expiry")


class Lifecycle(Controller):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._doomed: list[str] = []
        steps = (events.NodeFound, events.NodeClaimCreated, events.InstanceLaunched, events.NodeRegistered)
        world.on_node(self._plan_next_step, *steps, events.NodeReady)
        world.on_node(self._plan_expiry, events.NodeFound, events.InstanceLaunched)
        world.on_node(self._suspect_drift, events.NodeFound, events.InstanceLaunched, events.InstanceOutdated)
        world.on_node(self._forget, events.NodeDeleting, events.InstanceGone, events.LaunchFailed, events.NodeRemoved)
        world.on(self._notice_object, events.ObjectApplied)
        world.on(self._notice_deletion, events.ObjectDeleted)

    def doom(self, action: NeverRegister) -> None:
        self._doomed += [action.node_pool] * action.count

    def _after(self, span: Span, purpose: str, node: StateNode) -> int:
        return self.world.now + self.world.random.between(span, purpose, node.id)

    def _plan_next_step(self, node: StateNode) -> None:
        claim = node.claim
        if claim is None or node.deleting or node.initialized:
            return
        self.cancel("the time-out", node)
        if not node.launched:
            failing = self.cluster.outages and not self.world.provider.can_create(claim, self.world.random)
            kind = TimerKind.RETRY if failing else TimerKind.WORK
            self.at(self._after(self.timing.launch, "launch", node), "the launch", node, kind, self._launch)
            self.at(claim.created_ms + LAUNCH_TIMEOUT_MS, "the time-out", node, TimerKind.IDLE, self._give_up)
        elif node.node is None:
            self._plan_registration(node, claim.created_ms + REGISTRATION_TIMEOUT_MS)
        elif not node.node.ready:
            at_ms = self._after(self.timing.ready, "ready", node) + self.world.random.between(
                _UNTAINT_MS, "lag", node.id
            )
            self.at(at_ms, "the start", node, TimerKind.WORK, self._become_ready)
        else:
            self._plan_initialization(node)

    def _plan_registration(self, node: StateNode, deadline_ms: int) -> None:
        self.at(deadline_ms, "the time-out", node, TimerKind.WAIT, self._give_up)
        doom = next((pool for pool in self._doomed if pool in ("", node.pool)), None)
        if doom is None:
            at_ms = self._after(self.timing.register, "register", node)
            self.at(at_ms, "the registration", node, TimerKind.WORK, self._register)
        else:
            self._doomed.remove(doom)

    def _plan_initialization(self, node: StateNode) -> None:
        at_ms = self._after(_INITIALIZE_MS, "initialize", node)
        if node.claim and node.claim.startup_taints:
            self.world.assume("startup taints are removed one podStart after their node is Ready")
            at_ms += self.world.random.between(self.timing.pod_start, "startup-taints", node.id)
        self.at(at_ms, "the initialisation", node, TimerKind.WORK, self._initialize)

    def _become_ready(self, node: StateNode) -> None:
        self.emit(events.NodeReady(node.id))

    def _initialize(self, node: StateNode) -> None:
        self.emit(events.NodeInitialized(node.id))

    def _launch(self, node: StateNode) -> None:
        assert node.claim
        cloud = self.world.provider.cloud
        try:
            instance = cloud.create(node.claim, self.world.random)
        except InsufficientCapacityError as error:
            out_of_capacity, result = error.tried, self.emit(events.LaunchFailed(node.id, error.tried))
        else:
            out_of_capacity, result = instance.out_of_capacity, self.emit(_launched(node, instance))
        if out_of_capacity:
            self.emit(events.OfferingsMarked(out_of_capacity, self.world.now + cloud.out_of_capacity_ms), result)

    def _register(self, node: StateNode) -> None:
        name = self.world.provider.cloud.node_name(node.id, self.world.random, self.cluster.nodes.by_name)
        self.emit(events.NodeRegistered(node.id, name))

    def _give_up(self, node: StateNode) -> None:
        self.emit(events.NodeDeleting(node.id, "unregistered"))

    def _plan_expiry(self, node: StateNode) -> None:
        """Expiry asks no budget and waits for no replacement."""
        claim = node.claim
        if claim and claim.expire_after_ms is not None and not node.deleting:
            self.at(claim.created_ms + claim.expire_after_ms, "the expiry", node, TimerKind.IDLE, self._expire)

    def _expire(self, node: StateNode) -> None:
        self.emit(events.NodeDeleting(node.id, "expired"))

    def _forget(self, node: StateNode) -> None:
        for step in _STEPS:
            self.cancel(step, node)

    def _notice_object(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, NodePool | NodeClass):
            for node in self.cluster.nodes:
                self._suspect_drift(node)

    def _suspect_drift(self, node: StateNode) -> None:
        if node.claim:
            self.soon("the drift check", node, self._check_drift)

    def _check_drift(self, node: StateNode) -> None:
        if self.cluster.nodes.holds(node) and node.launched and not node.deleting:
            reason = drift_reason(self.world.provider, node)
            if bool(reason) != node.drifted:
                self.emit(events.NodeDrifted(node.id, reason))

    def _notice_deletion(self, event: events.ObjectDeleted) -> None:
        kind, _, name = event.key.partition("/")
        if kind == "nodepool":
            self.soon("the deletion", name, self._delete_claims)

    def _delete_claims(self, pool: str) -> None:
        """A NodePool owns its NodeClaims, so Kubernetes deletes them with it."""
        for node in [node for node in self.cluster.nodes if node.claim and node.pool == pool and not node.deleting]:
            self.emit(events.NodeDeleting(node.id, "deleted"))


def _launched(node: StateNode, instance: Instance) -> events.InstanceLaunched:
    size = (instance.capacity, instance.allocatable)
    return events.InstanceLaunched(
        node.id, instance.provider_id, instance.labels, *size, instance.price, instance.reservation
    )
