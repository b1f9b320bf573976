"""Nodes that fall silent or become unhealthy, and the eviction of pods by NoExecute taints."""

from sim.engine.controller import Controller
from sim.engine.controllers.node_steps import remove_node
from sim.engine.controllers.pod_steps import delete_pod
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube.taint_eviction import DEFAULT_TOLERATION_MS, tolerated_for_ms
from sim.model.nodes import READY
from sim.model.units import FOREVER, SECOND
from sim.state import events
from sim.state.records import LivePod, StateNode

SILENCE_MS = 50 * SECOND

_NODE_LOSS = Timer("{} is given up as unreachable", TimerKind.WORK)
_SILENCE = Timer("{} becomes unreachable", TimerKind.WORK)
_READINESS = Timer("the pods of {} follow its Ready condition", TimerKind.WORK)
_TOLERATION_END = Timer("the toleration of {} ends", TimerKind.WAIT)


class NodeHealth(Controller):
    """Marks a Node as unreachable when its instance is lost, and evicts pods that do not tolerate a NoExecute taint."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        engine.on(self._notice_silence, events.InstanceGone)
        engine.on(self._notice_condition, events.NodeConditionChanged)
        engine.on_node(self._notice_status_check, events.StatusCheckChanged)
        tainting = (events.NodeEdited, events.NodeUnreachable, events.NodeReady, events.NodeConditionChanged)
        engine.on_node(self._plan_evictions, *tainting, events.StartupStalled)
        engine.on_node(self._forget_node, events.NodeRemoved)
        engine.on_pod(self._plan_eviction, events.PodBound, events.PodCreated)
        engine.on_pod(self._forget_pod, events.PodRemoved, events.PodLost, events.PodSucceeded)

    def _notice_silence(self, event: events.InstanceGone) -> None:
        if event.reason == "outage":
            node = self.cluster.nodes[event.node]
            self.at(self.engine.now + SILENCE_MS, _NODE_LOSS, node, self._mark_unreachable)

    def _mark_unreachable(self, node: StateNode) -> None:
        if node.node is None:
            remove_node(self.engine, node)
            return
        self.engine.cause = self.emit(events.NodeUnreachable(node.id))
        self._update_pods(node)
        self.at(self.engine.now + DEFAULT_TOLERATION_MS, _NODE_LOSS, node, self._remove)

    def _notice_status_check(self, node: StateNode) -> None:
        self.at(
            self.engine.now + (0 if node.impaired_since_ms is None else SILENCE_MS),
            _SILENCE,
            node,
            self._report_readiness,
        )

    def _report_readiness(self, state: StateNode) -> None:
        """The kubelet of an impaired instance cannot report, and it reports again when the instance recovers."""
        node, status = state.node, "True" if state.impaired_since_ms is None else "Unknown"
        if node and state.running_since_ms is not None and node.ready != (status == "True"):
            self.emit(events.NodeConditionChanged(state.id, READY, status))

    def _notice_condition(self, event: events.NodeConditionChanged) -> None:
        if event.condition == READY:
            self.soon(_READINESS, self.cluster.nodes[event.node], self._update_pods)

    def _update_pods(self, state: StateNode) -> None:
        """The pods of a Node that is not Ready are not Ready either, until it recovers."""
        is_ready = state.node is not None and state.node.ready
        for pod in list(state.pods.values()):
            if pod.healthy and not is_ready:
                self.emit(events.PodNotReady(pod.key))
            elif is_ready and pod.active and not pod.ready and pod.ready_since_ms is not None:
                self.emit(events.PodReady(pod.key))

    def _remove(self, node: StateNode) -> None:
        remove_node(self.engine, node)

    def _plan_evictions(self, node: StateNode) -> None:
        for pod in node.pods.values():
            self._plan_eviction(pod)

    def _plan_eviction(self, pod: LivePod) -> None:
        node = pod.node and pod.node.node
        stay_ms = tolerated_for_ms(pod.shape.tolerations, node.taints) if node and node.taints else FOREVER
        if stay_ms == FOREVER:
            self._forget_pod(pod)
        else:
            self.by(self.engine.now + stay_ms, _TOLERATION_END, pod, self._evict)

    def _evict(self, pod: LivePod) -> None:
        if pod.node and pod.node.running_since_ms is None and pod.active:
            self.emit(events.PodLost(pod.key))
        else:
            delete_pod(self.engine, pod, "tainted")

    def _forget_node(self, node: StateNode) -> None:
        self.cancel_all((_NODE_LOSS, _SILENCE, _READINESS), node)

    def _forget_pod(self, pod: LivePod) -> None:
        self.cancel(_TOLERATION_END, pod)
