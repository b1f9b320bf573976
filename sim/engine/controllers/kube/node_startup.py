"""What a launched instance does until its Node is fit for pods."""

from collections.abc import Callable

from msgspec.structs import replace

from sim.cloud.real_nodes import NodeSize
from sim.engine.controller import Controller, Reconciler
from sim.engine.controllers.kube.startup_faults import NO_FAULT, StartupFault, StartupFaults
from sim.engine.controllers.node_steps import NODE_ENDS, is_starting
from sim.engine.timers import Timer, TimerKind
from sim.model import taints
from sim.model.nodes import Node, missing_devices
from sim.model.scenario import Span
from sim.model.timeline import NeverInitialize, NeverRegister
from sim.model.units import MINUTE
from sim.model.values import Resources
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import StateNode

_UNTAINT_MS = (0, 1000)
_REPORT_MS = (400, 3400)
"""Two lags that real controllers add after a kubelet is Ready, with the medians that were recorded."""
_STALLED_AFTER_MS = 15 * MINUTE
"""A Node of the input that is older than this, and has not finished starting, is taken never to finish."""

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
        self._causes = StartupFaults(self.engine)
        self._faults: dict[StateNode, StartupFault] = {}
        """Of the starting nodes that have one."""
        self.engine.on_node(self._adopt, events.NodeFound)
        self.engine.on_node(self._plan_next_step, events.InstanceLaunched, events.NodeRegistered, events.NodeReady)
        self.engine.on_node(self._notice_edit, events.NodeEdited, events.NodeConditionChanged)
        self.engine.on(self._notice_agent, events.ObjectApplied)
        self.engine.on_node(self._forget, events.NodeInitialized, *NODE_ENDS)

    def never_register(self, action: NeverRegister) -> None:
        self._never_registering += [action.node_pool] * action.count

    def never_initialize(self, action: NeverInitialize) -> None:
        self._causes.order(action)

    def warn_of_unused_orders(self) -> None:
        self._causes.warn_of_unused_orders()

    def _adopt(self, state: StateNode) -> None:
        claim, node = state.claim, state.node
        if claim and node and is_starting(state) and self.engine.now - node.created_ms > _STALLED_AFTER_MS:
            fault = StartupFault(taints.passing(node.taints, claim.startup_taints), missing_devices(claim, node))
            if fault != NO_FAULT or not node.ready:
                self.engine.assume("nodes of the input that had been starting for over 15m never finish")
                self._faults[state] = fault
                self.soon(_REPORT, state, self._finish)
                return
        self._plan_next_step(state)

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

    def _notice_edit(self, node: StateNode) -> None:
        """Someone may have removed the taint that held a node back."""
        if node.stalled and is_starting(node):
            self.soon(_REPORT, node, self._finish)

    def _notice_agent(self, event: events.ObjectApplied) -> None:
        """A DaemonSet that is applied during the run may be the one that a node has been waiting for."""
        if self._faults and isinstance(event.object, Workload) and event.object.traits.per_node:
            for node, fault in self._faults.items():
                self._faults[node] = self._causes.left_after(event.object, node, fault)
                if node.stalled and self._faults[node] != fault:
                    self._plan_report(node)

    def _register(self, node: StateNode) -> None:
        claim, real = node.claim, self.engine.real_nodes
        assert claim
        name = self.engine.provider.cloud.node_name(node.id, self.engine.random, self.cluster.nodes.by_name)
        size = real.size(claim)
        if (fault := self._causes.of(claim)) != NO_FAULT:
            self._faults[node] = fault
            size = NodeSize(*(Resources({r: n for r, n in one.items() if r not in fault.devices}) for one in size))
        capacity, allocatable = (None, None) if size == (claim.capacity, claim.allocatable) else size
        self.emit(events.NodeRegistered(node.id, name, capacity, allocatable, real.attach_limits(claim) or None))

    def _become_ready(self, node: StateNode) -> None:
        self.emit(events.NodeReady(node.id))

    def _finish(self, state: StateNode) -> None:
        """The agents have done all that they will. The log records the removal of taints with Karpenter's answer."""
        claim, fault = state.claim, self._faults.get(state, NO_FAULT)
        assert claim and state.node
        if late := [name for name in missing_devices(claim, state.node) if name not in fault.devices]:
            counts = self.engine.real_nodes.size(claim).allocatable
            self.emit(
                events.DevicesAdvertised(state.id, Resources({n: counts.get(n) or claim.requests[n] for n in late}))
            )
        node = state.node
        removed = taints.without(taints.passing(node.taints, claim.startup_taints), fault.taints) if node.ready else ()
        self._report(state, replace(node, taints=taints.without(node.taints, removed)))

    def _draw(self, span: Span, purpose: str, node: StateNode) -> int:
        return self.engine.random.between(span, purpose, node.id)

    def _forget(self, node: StateNode) -> None:
        self._faults.pop(node, None)
        self.cancel_all((_REGISTRATION, _READY, _REPORT), node)
