"""Draining a node through the eviction API, and ending its instance."""

from sim.engine.controller import Controller, next_tick
from sim.engine.controllers.node_steps import remove_node
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import is_protected
from sim.kube.eviction import eviction_refusal
from sim.model import deletion_reasons, taints
from sim.model.units import SECOND
from sim.state import events
from sim.state.records import LivePod, StateNode

MINIMUM_DRAIN_MS = 5 * SECOND
_INSTANCE_POLL_MS = 5 * SECOND
_BACKOFF_MS = (100, 300, 700, 1500, 3100, 6300, 12700)
"""When a refused eviction is tried again, from its first try. After these, every 10 s."""

_ADOPTION = Timer("Karpenter reconciles {}", TimerKind.WORK)
_DRAIN = Timer("the drain of {} continues", TimerKind.WORK)
_EVICTION_RETRY = Timer("an eviction from {} is tried again", TimerKind.WORK)
_BLOCKED_DRAINS = Timer("blocked drains are checked", TimerKind.WORK)
_GRACE_PERIOD = Timer("terminationGracePeriod deletes a pod of {}", TimerKind.WAIT)
_TERMINATION = Timer("the instance of {} terminates", TimerKind.WORK)
_REMOVAL = Timer("{} is removed", TimerKind.WORK)

_TIMERS = (_DRAIN, _EVICTION_RETRY, _GRACE_PERIOD, _TERMINATION)


class Termination(Controller):
    """Karpenter's termination controller, which also plays `kubectl drain`. It evicts pods, then ends the instance."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._begun: dict[StateNode, tuple[int, int | None]] = {}
        """When each drain began, and the event that began it."""
        self._refused: dict[StateNode, dict[LivePod, int]] = {}
        """When each pod that is held back was first tried."""
        self._listed: dict[StateNode, set[LivePod]] = {}
        """`kubectl drain` lists a node's pods once, and so leaves any that come later."""
        engine.on_node(self._notice_found, events.NodeFound)
        engine.on_node(self._begin, events.NodeDeleting, events.NodeFound, events.NodeEdited)
        engine.on_node(self._poll_soon, events.NodeUnreachable, events.InstanceGone, events.DrainForced)
        engine.on_node(self._forget, events.NodeRemoved)
        engine.on_pod(self._notice_pod, events.PodRemoved, events.PodSucceeded, events.PodLost, events.PodBound)
        loosening = (events.PodReady, events.PodRemoved, events.PodLost, events.PodSucceeded, events.ProtectionEnded)
        engine.on(self._notice_change, *loosening, events.WorkloadScaled, events.ObjectApplied, events.ObjectDeleted)

    @property
    def _minimum_drain_ms(self) -> int:
        return MINIMUM_DRAIN_MS if self.cluster.behavior.has_minimum_drain else 0

    def _notice_found(self, node: StateNode) -> None:
        if node.claim and node.node:
            self.soon(_ADOPTION, node, self._adopt)

    def _adopt(self, state: StateNode) -> None:
        """A dump has no commands in flight, so only a deleting node is tainted. Deleting a Node deletes its claim."""
        node = state.node
        assert node
        if node.deleting_ms is not None and not state.deleting:
            self.emit(events.NodeDeleting(state.id, deletion_reasons.DELETED.name))
        elif state.deleting != (taints.DISRUPTED in node.taints):
            wanted = taints.toggled(node.taints, taints.DISRUPTED, present=state.deleting)
            self.emit(events.NodeEdited(state.id, node.labels, wanted, node.cordoned, state.draining))

    def _begin(self, node: StateNode) -> None:
        if node.deleting or node.draining:
            self._begun[node] = (self.engine.now, self.engine.cause)
            self._listed.setdefault(node, set(node.pods.values()))
            self.soon(_DRAIN, node, self._drain)
        else:
            self._forget(node)

    def _forget(self, node: StateNode) -> None:
        if self._begun.pop(node, None):
            self._refused.pop(node, None)
            del self._listed[node]
            self.cancel_all(_TIMERS, node)

    def _notice_pod(self, pod: LivePod) -> None:
        if pod.node:
            self._poll_soon(pod.node)

    def _poll_soon(self, node: StateNode, earliest_ms: int = 0) -> None:
        if node in self._begun:
            at_ms = next_tick(self._begun[node][0], SECOND, max(self.engine.now, earliest_ms))
            self.by(at_ms, _DRAIN, node, self._drain)

    def _drain(self, node: StateNode) -> None:
        """Evict one tier at a time: ordinary pods, ordinary daemons, critical pods, and then critical daemons."""
        begun_ms, self.engine.cause = self._begun[node]
        if node.deleting and node.running_since_ms is None and not (node.node and node.node.ready):
            remove_node(self.engine, node)
            return
        self._enforce_deadline(node)
        waiting = [pod for pod in node.pods.values() if self._is_drained(node, pod)]
        tier = min(map(_tier, filter(self._holds_tier, waiting)), default=None)
        self._evict(node, [pod for pod in waiting if pod.active and (tier is None or _tier(pod) <= tier)])
        if waiting:
            if not self.cluster.behavior.drain_waits_for_tiers:
                self._move_on_to_next_tier(node, waiting, tier)
            return
        if not node.deleting:
            assert node.node
            self.emit(
                events.NodeEdited(node.id, node.node.labels, node.node.taints, node.node.cordoned, draining=False)
            )
        elif node.node and node.claim and self.engine.now < begun_ms + self._minimum_drain_ms:
            self.at(begun_ms + self._minimum_drain_ms, _DRAIN, node, self._drain)
        else:
            self._terminate(node)

    def _holds_tier(self, pod: LivePod) -> bool:
        """Before 1.1, neither a terminating pod nor a protected one held back the tiers after its own."""
        return self.cluster.behavior.drain_waits_for_tiers or (pod.active and not is_protected(self.cluster, pod))

    def _move_on_to_next_tier(self, node: StateNode, waiting: list[LivePod], evicted: object) -> None:
        if min(map(_tier, filter(self._holds_tier, waiting)), default=evicted) != evicted:
            self._poll_soon(node, self.engine.now + 1)

    def _is_drained(self, node: StateNode, pod: LivePod) -> bool:
        """`kubectl drain` leaves daemons. Karpenter leaves what tolerates its taint. An unmanaged node just goes."""
        if not node.deleting:
            return not pod.shape.is_node_bound and pod in self._listed[node]
        return node.claim is not None and not pod.shape.ignores_drain

    def _block_on(self, node: StateNode, pod: LivePod) -> str:
        if node.deleting and is_protected(self.cluster, pod):
            return "it has the karpenter.sh/do-not-disrupt annotation"
        return eviction_refusal(self.cluster, pod)

    def _evict(self, node: StateNode, pods: list[LivePod]) -> None:
        now = self.engine.now
        earlier = self._refused.pop(node, {})
        refused = {}
        for pod in pods:
            if pod in earlier and _next_retry(earlier[pod], now) != now:
                refused[pod] = earlier[pod]
            elif block := self._block_on(node, pod):
                refused[pod] = earlier.get(pod, now)
                if block != pod.eviction_block:
                    self.emit(events.EvictionBlocked(pod.key, block))
            else:
                self.emit(events.PodEvicted(pod.key, "evicted", pod.shape.grace_ms))
        if refused:
            self._refused[node] = refused
            self._plan_retry(node)

    def _notice_change(self, _: events.Event) -> None:
        if self._refused:
            self.soon(_BLOCKED_DRAINS, None, self._plan_retries)

    def _plan_retries(self, _: None) -> None:
        for node in self._refused:
            self._plan_retry(node)

    def _plan_retry(self, node: StateNode) -> None:
        """Sleep through the retries that would only be refused again."""
        refused = self._refused[node].items()
        changed = [since for pod, since in refused if pod.active and self._block_on(node, pod) != pod.eviction_block]
        if changed:
            at_ms = min(_next_retry(since, self.engine.now) for since in changed)
            self.by(at_ms, _EVICTION_RETRY, node, self._drain)

    def _enforce_deadline(self, node: StateNode) -> None:
        """With a deadline, each pod is deleted in time to have its own grace, whatever protects it."""
        deadline_ms, now, later = node.deadline_ms, self.engine.now, []
        if deadline_ms is None:
            return
        cuts_short = self.cluster.behavior.deadline_cuts_terminating_pods
        left_ms = max(SECOND, (deadline_ms - now) // SECOND * SECOND)
        for pod in [pod for pod in node.pods.values() if self._is_drained(node, pod)]:
            if pod.deleting_ms is None and now < deadline_ms - pod.shape.grace_ms:
                later.append(deadline_ms - pod.shape.grace_ms)
            elif pod.deleting_ms is None or (cuts_short and pod.deleting_ms > max(deadline_ms, now + left_ms)):
                self.emit(events.PodDeleting(pod.key, "deadline", left_ms))
        self.cancel(_GRACE_PERIOD, node)
        if later:
            self.at(min(later), _GRACE_PERIOD, node, self._drain)

    def _terminate(self, node: StateNode) -> None:
        self._forget(node)
        if node.claim and not node.claim.terminating:
            self.engine.cause = self.emit(events.InstanceTerminating(node.id))
        delay_ms = self.engine.random.between(self.timing.terminate, "terminate", node.id) if node.claim else 0
        now = self.engine.now
        self.at(now + delay_ms, _TERMINATION, node, self._end_instance)
        seen_ms = next_tick(now, _INSTANCE_POLL_MS, now + delay_ms) if delay_ms else now
        self.at(seen_ms, _REMOVAL, node, self._remove)

    def _end_instance(self, node: StateNode) -> None:
        if node.running_since_ms is not None:
            self.emit(events.InstanceGone(node.id, "terminated"))

    def _remove(self, node: StateNode) -> None:
        if self.cluster.nodes.holds(node):
            remove_node(self.engine, node, node.last_event)


def _tier(pod: LivePod) -> tuple[bool, bool]:
    return pod.shape.critical, pod.shape.is_daemon


def _next_retry(first_ms: int, now_ms: int) -> int:
    early = (first_ms + delay for delay in _BACKOFF_MS if first_ms + delay >= now_ms)
    return next(early, None) or next_tick(first_ms + _BACKOFF_MS[-1], 10 * SECOND, now_ms)
