"""What a launched instance does until its Node is fit for pods."""

from collections.abc import Callable

from msgspec.structs import replace

from sim.engine.controller import Controller, Reconciler
from sim.engine.controllers.node_steps import NODE_ENDS, is_starting
from sim.engine.timers import Timer, TimerKind
from sim.model import taints
from sim.model.nodes import Node
from sim.model.scenario import Span
from sim.model.timeline import NeverRegister
from sim.state import events
from sim.state.records import StateNode

_UNTAINT_MS = (0, 1000)
_REPORT_MS = (400, 3400)
"""Two lags that real controllers add after a kubelet is Ready, with the medians that were recorded."""

_REGISTRATION = Timer("{} registers", TimerKind.WORK)
_READY = Timer("{} becomes Ready", TimerKind.WORK)
_REPORT = Timer("{} finishes starting", TimerKind.WORK)


class NodeStartup(Reconciler):
    """Plays the kubelet and the agents of a new node: it registers, becomes Ready, and reports what it then has."""

    def __init__(self, controller: Controller, report: Callable[[StateNode, Node], None]) -> None:
        super().__init__(controller)
        self._report = report
        self._never_registering: list[str] = []
        """One pool name for each coming instance that will not register. An empty name stands for any pool."""
        self.engine.on_node(
            self._plan_next_step, events.NodeFound, events.InstanceLaunched, events.NodeRegistered, events.NodeReady
        )
        self.engine.on_node(self._forget, *NODE_ENDS)

    def never_register(self, action: NeverRegister) -> None:
        self._never_registering += [action.node_pool] * action.count

    def _plan_next_step(self, node: StateNode) -> None:
        if not is_starting(node) or not node.launched:
            return
        if node.node is None:
            self._plan_registration(node)
        elif not node.node.ready:
            delay_ms = self._draw(self.timing.ready, "ready", node) + self._draw(_UNTAINT_MS, "lag", node)
            self.at(self.engine.now + delay_ms, _READY, node, self._become_ready)
        else:
            self._plan_report(node)

    def _plan_registration(self, node: StateNode) -> None:
        failing = next((pool for pool in self._never_registering if pool in ("", node.pool)), None)
        if failing is None:
            at_ms = self.engine.now + self._draw(self.timing.register, "register", node)
            self.at(at_ms, _REGISTRATION, node, self._register)
        else:
            self._never_registering.remove(failing)

    def _plan_report(self, node: StateNode) -> None:
        delay_ms = self._draw(_REPORT_MS, "initialize", node)
        if node.claim and node.claim.startup_taints:
            self.engine.assume("startup taints are removed one podStart after their node is Ready")
            delay_ms += self._draw(self.timing.pod_start, "startup-taints", node)
        self.at(self.engine.now + delay_ms, _REPORT, node, self._finish)

    def _register(self, node: StateNode) -> None:
        name = self.engine.provider.cloud.node_name(node.id, self.engine.random, self.cluster.nodes.by_name)
        self.emit(events.NodeRegistered(node.id, name))

    def _become_ready(self, node: StateNode) -> None:
        self.emit(events.NodeReady(node.id))

    def _finish(self, state: StateNode) -> None:
        """The agents have removed every startup taint. The log records that as part of NodeInitialized."""
        assert state.claim and state.node
        self._report(state, replace(state.node, taints=taints.lasting(state.node.taints, state.claim.startup_taints)))

    def _draw(self, span: Span, purpose: str, node: StateNode) -> int:
        return self.engine.random.between(span, purpose, node.id)

    def _forget(self, node: StateNode) -> None:
        for timer in (_REGISTRATION, _READY, _REPORT):
            self.cancel(timer, node)
