"""Pods starting, finishing and stopping on their nodes."""

from sim.engine.controller import Controller
from sim.engine.controllers.kube.pod_addresses import PodAddresses
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.model.units import FOREVER, MINUTE
from sim.state import events
from sim.state.records import LivePod, StateNode

_FAILING_AFTER_MS = 10 * MINUTE

_START = Timer("{} becomes Ready", TimerKind.WORK)
_PROTECTION_END = Timer("do-not-disrupt of {} ends", TimerKind.WAIT)
_COMPLETION = Timer("{} completes", TimerKind.WAIT)
_STOP = Timer("{} stops", TimerKind.WORK)


class KubeletController(Controller):
    """Plays the kubelet for pods: they become Ready, complete, and stop after they are deleted."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._addresses = PodAddresses(engine)
        engine.on(self._notice_cni, events.ObjectApplied)
        engine.on_pod(self._adopt, events.PodCreated)
        engine.on_pod(self._plan_start, events.PodBound)
        engine.on_pod(self._plan_finish, events.PodReady)
        engine.on_pod(self._plan_stop, events.PodDeleting, events.PodEvicted)
        engine.on_pod(self._forget, events.PodRemoved, events.PodLost, events.PodSucceeded)

    def _adopt(self, pod: LivePod) -> None:
        """A pod of the input goes on from where it was."""
        if not pod.active:
            self._plan_stop(pod)
        elif pod.node and pod.ready:
            self._plan_protection(pod)
            self._plan_finish(pod)
        elif pod.node and pod.ready is False and (pod.bound_ms or 0) < -_FAILING_AFTER_MS:
            if self._addresses.is_limited:
                self.soon(_START, pod, self._addresses.refuses)
            self.engine.assume("pods of the input that had been unready for over 10m stay so until they are replaced")
            self._plan_protection(pod)
        elif pod.node:
            self._plan_start(pod)

    def _plan_start(self, pod: LivePod) -> None:
        shape = pod.shape
        delay_ms = shape.start_ms
        if delay_ms is None:
            delay_ms = self.engine.random.between(self.timing.pod_start, "start", pod.key) + shape.ready_delay_ms
        self.at(self.engine.now + delay_ms, _START, pod, self._start)
        self._plan_protection(pod)

    def _start(self, pod: LivePod) -> None:
        if _has_kubelet(pod) and not pod.ready and not (self._addresses.is_limited and self._addresses.refuses(pod)):
            self.emit(events.PodReady(pod.key))

    def _notice_cni(self, event: events.ObjectApplied) -> None:
        if self._addresses.notice(event.object):
            for node in list(self._addresses.waiting):
                self._start_waiting_pods(node)

    def _start_waiting_pods(self, node: StateNode) -> None:
        for pod in self._addresses.release(node):
            self._plan_start(pod)

    def _plan_protection(self, pod: LivePod) -> None:
        if pod.shape.protected_ms and self.engine.now < pod.protected_until_ms < FOREVER // 2:
            self.at(pod.protected_until_ms, _PROTECTION_END, pod, self._end_protection)

    def _end_protection(self, pod: LivePod) -> None:
        self.emit(events.ProtectionEnded(pod.key))

    def _plan_finish(self, pod: LivePod) -> None:
        if pod.shape.run_ms is not None:
            self.at((pod.ready_since_ms or 0) + pod.shape.run_ms, _COMPLETION, pod, self._finish)

    def _finish(self, pod: LivePod) -> None:
        if _has_kubelet(pod):
            self.emit(events.PodSucceeded(pod.key))

    def _plan_stop(self, pod: LivePod) -> None:
        self.cancel_all((_START, _COMPLETION, _PROTECTION_END), pod)
        delay_ms = self.engine.random.between(self.timing.pod_stop, "stop", pod.key) if pod.node else 0
        assert pod.deleting_ms is not None
        self.by(min(self.engine.now + delay_ms, pod.deleting_ms), _STOP, pod, self._stop)

    def _stop(self, pod: LivePod) -> None:
        if pod.node is None or _has_kubelet(pod):
            self.emit(events.PodRemoved(pod.key))

    def _forget(self, pod: LivePod) -> None:
        self.cancel_all((_START, _COMPLETION, _PROTECTION_END, _STOP), pod)
        if pod.node in self._addresses.waiting:
            self._start_waiting_pods(pod.node)


def _has_kubelet(pod: LivePod) -> bool:
    return pod.node is not None and pod.node.running_since_ms is not None
