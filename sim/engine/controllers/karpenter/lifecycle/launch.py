"""Launching the instance of a new NodeClaim."""

from sim.cloud.interface import Instance, InsufficientCapacityError, LaunchError
from sim.engine.controller import Controller, Reconciler
from sim.engine.controllers.node_steps import NODE_ENDS, is_starting
from sim.engine.timers import Timer, TimerKind
from sim.model import deletion_reasons
from sim.model.units import MINUTE, SECOND
from sim.state import events
from sim.state.records import StateNode

_FIRST_RETRY_MS, _LONGEST_RETRY_MS = SECOND, MINUTE

_LAUNCH = Timer("{} launches", TimerKind.WORK)
_TIMEOUT = Timer("the launch of {} times out", TimerKind.IDLE)


class Launch(Reconciler):
    """Asks the cloud for an instance for each new NodeClaim, and marks the offerings that had no capacity."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.engine.on_node(self._plan, events.NodeFound, events.NodeClaimCreated)
        self.engine.on_node(self._forget, events.InstanceLaunched, *NODE_ENDS)

    def _plan(self, node: StateNode) -> None:
        """A launch that is going to fail is only a retry, so that it does not make the run unsettled."""
        claim, random = node.claim, self.engine.random
        if claim and is_starting(node) and not node.launched:
            failing = self.cluster.outages and not self.engine.provider.can_create(claim, random)
            at_ms = self.engine.now + random.between(self.timing.launch, "launch", node.id)
            self.at(at_ms, _LAUNCH, node, self._launch, TimerKind.RETRY if failing else TimerKind.WORK)
            self.at(claim.created_ms + self.cluster.behavior.launch_timeout_ms, _TIMEOUT, node, self._time_out)

    def _launch(self, node: StateNode) -> None:
        assert node.claim
        cloud = self.engine.provider.cloud
        result = None
        try:
            instance = cloud.create(node.claim, self.engine.random)
        except InsufficientCapacityError as error:
            marks, result = error.marks, self.emit(events.LaunchFailed(node.id, error.tried))
        except LaunchError as error:
            marks = error.marks
            self._plan_retry(node, self.engine.now - node.claim.created_ms)
        else:
            marks, result = instance.marks, self.emit(_launched(node, instance))
        if marks:
            self.emit(events.OfferingsMarked(marks, self.engine.now + cloud.out_of_capacity_ms), result)

    def _plan_retry(self, node: StateNode, waited_ms: int) -> None:
        """Waiting as long again as the claim has waited so far doubles the delay each time."""
        delay_ms = min(max(waited_ms, _FIRST_RETRY_MS), _LONGEST_RETRY_MS)
        self.at(self.engine.now + delay_ms, _LAUNCH, node, self._launch, TimerKind.RETRY)

    def _time_out(self, node: StateNode) -> None:
        self.emit(events.NodeDeleting(node.id, deletion_reasons.UNREGISTERED.name))

    def _forget(self, node: StateNode) -> None:
        self.cancel(_LAUNCH, node)
        self.cancel(_TIMEOUT, node)


def _launched(node: StateNode, instance: Instance) -> events.InstanceLaunched:
    size = (instance.capacity, instance.allocatable)
    return events.InstanceLaunched(
        node.id, instance.provider_id, instance.labels, *size, instance.price, instance.reservation
    )
