"""Plays the timeline and the traces."""

import heapq
import math
from collections.abc import Callable
from typing import Any

from sim.engine.controller import Controller
from sim.engine.controllers.kube.autoscaling.loads import Loads
from sim.engine.controllers.kube.node_startup import NodeStartup
from sim.engine.controllers.pod_steps import create_pod, delete_pod, generated_key
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube.quotas import admission_refusal
from sim.model import deletion_reasons, taints, timeline
from sim.model.labels import RESERVED, SPOT
from sim.model.nodes import instance_id
from sim.model.pods import Pod
from sim.model.pools import NodePool
from sim.model.units import format_duration
from sim.model.values import Labels, fingerprint
from sim.state import events
from sim.state.given import events_of
from sim.state.records import StateNode, WorkloadState

_NEXT_INPUT = Timer("the next input arrives", TimerKind.INPUT)
_RECOVERY = Timer("an unhealthy node recovers", TimerKind.WAIT)


class Timeline(Controller):
    """Applies the initial objects, and then each action of the timeline and the traces at its time."""

    def __init__(self, engine: Engine, startup: NodeStartup, *, initial_only: bool = False) -> None:
        super().__init__(engine)
        scenario = engine.scenario
        self.shapes = {shape.id: shape for shape in scenario.shapes}
        later = [] if initial_only else [scenario.timeline, *(trace.actions() for trace in scenario.traces)]
        self.actions = heapq.merge([scenario.initial], *later, key=lambda action: action.at_ms)
        self._capped: set[str] = set()
        self.handlers: dict[type, Callable[[Any], None]] = {
            timeline.Apply: self._apply,
            timeline.Delete: self._delete,
            timeline.Scale: self._scale,
            timeline.Load: Loads(self).play,
            timeline.Restart: self._restart,
            timeline.DeletePods: self._delete_pods,
            timeline.Drift: self._drift,
            timeline.Interrupt: self._interrupt,
            timeline.Outage: self._outage,
            timeline.EditNodes: self._edit_nodes,
            timeline.NeverRegister: startup.never_register,
            timeline.NeverInitialize: startup.never_initialize,
            timeline.MakeUnhealthy: self._make_unhealthy,
            timeline.FailStatusCheck: self._fail_status_check,
            timeline.Upgrade: self._upgrade,
            timeline.Arrive: self._arrive,
            timeline.Depart: self._depart,
            timeline.SpotPrices: self._reprice,
            timeline.ReadMeters: self._read_meters,
        }
        self._advance()

    def _advance(self) -> None:
        self.action = next(self.actions, None)
        if self.action:
            self.at(self.action.at_ms, _NEXT_INPUT, None, self._play)

    def _play(self, _: None) -> None:
        self.engine.last_input_ms = self.engine.now
        self.handlers[type(self.action)](self.action)
        self._advance()

    def _no_effect(self, what: str) -> None:
        self.engine.warn(f"{what} had no effect", f"first at {format_duration(self.engine.now)}")

    def _apply(self, action: timeline.Apply) -> None:
        for event in events_of(action, self.cluster, self.shapes, self.engine.provider.price_of):
            if not (isinstance(event, events.PodCreated) and self._is_refused(event.pod)):
                self.emit(event)
        for pool in (found for found in action.objects if isinstance(found, NodePool)):
            table, wanted = self.engine.provider.instance_types(pool), pool.node_requirements
            if not (table.intersecting(wanted) and table.groups_for(wanted)):
                self.engine.warn(f"{pool.key} matches no instance type on offer", "`karpsim lint` says why")

    def _is_refused(self, pod: Pod) -> bool:
        """A pod that comes from a cluster has a uid of its own, and has already been admitted."""
        refusal = admission_refusal(self.cluster, self.shapes[pod.shape]) if pod.uid == pod.key else None
        if refusal:
            self.engine.warn(f"pod/{pod.key} was refused by {refusal.by}", refusal.reason)
        return refusal is not None

    def _delete(self, action: timeline.Delete) -> None:
        kind, _, name = action.target.partition("/")
        if action.target in self.cluster.objects:
            self.emit(events.ObjectDeleted(action.target))
        elif kind == "pod" and name in self.cluster.pods:
            delete_pod(self.engine, self.cluster.pods[name], "deleted")
        elif kind in ("node", "nodeclaim") and (node := self.cluster.nodes.find(name)) and not node.deleting:
            self.emit(events.NodeDeleting(node.id, deletion_reasons.DELETED.name))
        else:
            self._no_effect(f"{action.target} did not exist, so deleting it")

    def _workload(self, key: str, verb: str) -> WorkloadState | None:
        workload = self.cluster.workloads.get(key)
        if workload and workload.spec:
            return workload
        self._no_effect(f"{key} did not exist, so {verb} it")
        return None

    def _scale(self, action: timeline.Scale) -> None:
        if (workload := self._workload(action.target, "scaling")) and workload.spec:
            autoscaler = workload.spec.autoscaler
            replicas = workload.spec.bounded(action.replicas)
            gives_way = action.recorded and autoscaler and not autoscaler.is_paused and autoscaler.reads(workload.load)
            if replicas != workload.replicas and not gives_way:
                self.emit(events.WorkloadScaled(action.target, replicas))
            if action.recorded and autoscaler and not autoscaler.is_paused:
                self._note_capped(action.target, replicas < action.replicas and not gives_way)

    def _note_capped(self, key: str, is_capped: bool) -> None:
        """A history that had more replicas than the maximum allows shows what the autoscaler would have asked for."""
        if is_capped != (key in self._capped):
            self._capped ^= {key}
            self.emit(events.AutoscalerLimited(key, is_capped))

    def _restart(self, action: timeline.Restart) -> None:
        if workload := self._workload(action.target, "restarting"):
            self.emit(events.WorkloadRestarted(action.target, fingerprint([workload.revision, action.at_ms])))

    def _delete_pods(self, action: timeline.DeletePods) -> None:
        workload = self.cluster.workloads.get(action.target)
        pods = [pod for pod in workload.pods.values() if pod.active] if workload else []
        for pod in self.engine.random.shuffled(pods, f"delete at {action.at_ms}")[: action.count]:
            delete_pod(self.engine, pod, "deleted")
        if not pods:
            self._no_effect(f"{action.target} had no pods, so deleting one")

    def _drift(self, action: timeline.Drift) -> None:
        nodes = self._pick(timeline.NodePick(node_pool=action.node_pool), "a drift", lambda node: bool(node.claim))
        for node in nodes:
            self.emit(events.InstanceOutdated(node.id))

    def _interrupt(self, action: timeline.Interrupt) -> None:
        needed = {"spot": SPOT, "rebalance": SPOT, "reservation": RESERVED}.get(action.kind)

        def may_get_it(node: StateNode) -> bool:
            named = bool(action.nodes.name)
            return named or (node.claim is not None and not node.deleting and needed in (None, node.capacity_type))

        for node in self._pick(action.nodes, f"a {action.kind} interruption", may_get_it):
            described = node.claim or node.node
            self.emit(
                events.InterruptionSent(node.id, action.kind, instance_id(described.provider_id) if described else "")
            )

    def _outage(self, action: timeline.Outage) -> None:
        self.emit(events.OutageStarted(action))
        offered = (
            kind.name
            for pool in self.cluster.pools.values()
            for kind in self.engine.provider.instance_types(pool).types
        )
        if action.instance_type and action.instance_type not in offered:
            self._no_effect(f"{action.instance_type} is no instance type on offer, so its outage")

    def _upgrade(self, action: timeline.Upgrade) -> None:
        self.emit(events.KarpenterUpgraded(self.engine.settings.after(action)))
        self.engine.karpenter.refresh()  # controllers read its settings before their next solve

    def _reprice(self, action: timeline.SpotPrices) -> None:
        self.emit(events.SpotPricesChanged(action.prices))

    def _read_meters(self, action: timeline.ReadMeters) -> None:
        self.emit(events.MetersRead(action.mark))

    def _edit_nodes(self, action: timeline.EditNodes) -> None:
        for state in self._pick(action.nodes, "an edit of nodes", lambda node: bool(node.node) and not node.deleting):
            node = state.node
            assert node
            labels = Labels((k, v) for k, v in (node.labels | action.labels).items() if k not in action.remove_labels)
            cordoned = action.drain or (node.cordoned if action.cordon is None else action.cordon)
            kept = taints.without(node.taints, (*action.taints, *action.remove_taints, taints.UNSCHEDULABLE))
            tainted = (*kept, *action.taints, taints.UNSCHEDULABLE) if cordoned else (*kept, *action.taints)
            self.emit(
                events.NodeEdited(state.id, labels, tainted, cordoned, action.drain or (state.draining and cordoned))
            )

    def _make_unhealthy(self, action: timeline.MakeUnhealthy) -> None:
        def can_change(state: StateNode) -> bool:
            held = [(fault.condition, fault.status) for fault in state.node.faults] if state.node else []
            return _has_started(state) and (action.condition, action.status) not in held

        for node in self._pick(action.nodes, "making a node unhealthy", can_change):
            failure = self.emit(events.NodeConditionChanged(node.id, action.condition, action.status))
            self._plan_recovery(events.NodeConditionChanged(node.id, action.condition, "True"), action.for_ms, failure)

    def _fail_status_check(self, action: timeline.FailStatusCheck) -> None:
        def can_fail(node: StateNode) -> bool:
            return _has_started(node) and node.impaired_since_ms is None

        for node in self._pick(action.nodes, "a failed status check", can_fail):
            failure = self.emit(events.StatusCheckChanged(node.id, failing=True))
            self._plan_recovery(events.StatusCheckChanged(node.id, failing=False), action.for_ms, failure)

    def _plan_recovery(self, recovery: events.NodeEvent, for_ms: int | None, failure: int) -> None:
        self.cancel(_RECOVERY, recovery)
        if for_ms is not None:
            self.at(self.engine.now + for_ms, _RECOVERY, recovery, lambda _: self._recover(recovery, failure))

    def _recover(self, recovery: events.NodeEvent, failure: int) -> None:
        node = self.cluster.nodes.by_id.get(recovery.node)
        if node and node.running_since_ms is not None:
            self.emit(recovery, failure)

    def _pick(self, pick: timeline.NodePick, what: str, suits: Callable[[StateNode], bool]) -> list[StateNode]:
        among = filter(None, [self.cluster.nodes.find(pick.name)]) if pick.name else self.cluster.nodes
        nodes = [
            node
            for node in among
            if node.running_since_ms is not None
            and pick.node_pool in ("", node.pool)
            and pick.instance_type in ("", node.instance_type)
            and pick.zone in ("", node.zone)
            and suits(node)
        ]
        if not nodes:
            self._no_effect(f"no node matched, so {what}")
        count = pick.count if pick.share is None else math.ceil(round(pick.share * len(nodes), 9))
        return nodes if count is None else self.engine.random.shuffled(nodes, f"pick at {self.engine.now}")[:count]

    def _arrive(self, action: timeline.Arrive) -> None:
        taken = action.member in self.cluster.pods
        key = generated_key(self.engine, action.member, action.owner) if taken else action.member
        create_pod(self.engine, key, self.shapes[action.shape], action.owner, member=action.member)

    def _depart(self, action: timeline.Depart) -> None:
        if pod := self.cluster.members.get(action.member):
            delete_pod(self.engine, pod, "departed")


def _has_started(node: StateNode) -> bool:
    return node.node is not None and (node.initialized or node.stalled)
