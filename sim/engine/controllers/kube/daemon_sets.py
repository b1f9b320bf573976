"""The DaemonSet controller."""

from collections import defaultdict

from sim.engine.controller import Controller
from sim.engine.controllers.kube.admission import Admission
from sim.engine.controllers.pod_steps import create_pod, delete_pod, generated_key
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube.daemon_sets import may_stay, should_start
from sim.kube.deployments import is_available
from sim.model.nodes import Node
from sim.model.units import share_of
from sim.state import events
from sim.state.records import LivePod, StateNode, WorkloadState

_NODE_SYNC = Timer("the DaemonSet pods of {} are updated", TimerKind.WORK)
_ROLLOUT = Timer("the rollout of {} continues", TimerKind.WORK)
_MIN_READY = Timer("a DaemonSet's pod passes minReadySeconds", TimerKind.WORK)


class DaemonSets(Controller):
    """Keeps one pod of each DaemonSet on every Node that suits it, and rolls out new templates."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._pods: defaultdict[str, list[LivePod]] = defaultdict(list)
        """By the name of the Node that each is meant for."""
        self._admission = Admission(self, self._retry)
        edits = (
            events.NodeFound,
            events.NodeRegistered,
            events.NodeReady,
            events.NodeInitialized,
            events.StartupStalled,
            events.NodeConditionChanged,
            events.NodeEdited,
        )
        engine.on_node(self._notice_node, *edits, events.NodeRemoved)
        engine.on(self._notice_restored, events.DisruptionEnded)
        engine.on(self._notice_object, events.ObjectApplied, events.WorkloadRestarted)
        engine.on_pod(self._notice_created, events.PodCreated)
        engine.on_pod(self._notice_gone, events.PodRemoved, events.PodLost)
        engine.on_pod(self._notice_ready, events.PodReady)

    def _notice_node(self, state: StateNode) -> None:
        if state.node and (self.cluster.daemon_sets or state.node.name in self._pods):
            self.soon(_NODE_SYNC, state.node.name, self._sync_node)

    def _notice_restored(self, event: events.DisruptionEnded) -> None:
        for node in filter(None, map(self.cluster.nodes.by_id.get, event.nodes)):
            self._notice_node(node)

    def _notice_object(self, event: events.Event) -> None:
        if workload := self.cluster.daemon_sets.get(event.subject):
            for node in self.cluster.nodes:
                self._notice_node(node)
            self.soon(_ROLLOUT, workload, self._roll)

    def _retry(self, workload: WorkloadState) -> None:
        self._admission.begin(workload)
        for name in list(self.cluster.nodes.by_name):
            self._sync_node(name)
        self._roll(workload)
        self._admission.end(workload)

    def _notice_created(self, pod: LivePod) -> None:
        if pod.shape.is_daemon:
            self._pods[_node_name(pod)].append(pod)

    def _notice_gone(self, pod: LivePod) -> None:
        if pod.shape.is_daemon:
            self._pods[_node_name(pod)].remove(pod)
            self.soon(_NODE_SYNC, _node_name(pod), self._sync_node)
            if pod.workload and pod.workload.is_rolling:  # last, so that a replacement counts as unavailable
                self.at(self.engine.now, _ROLLOUT, pod.workload, self._roll)

    def _notice_ready(self, pod: LivePod) -> None:
        workload = pod.workload
        if pod.shape.is_daemon and workload and workload.spec and workload.is_rolling:
            available_ms = self.engine.now + workload.spec.rollout.min_ready_ms
            self.by(available_ms, _MIN_READY, (workload, available_ms), lambda due: self._roll(due[0]))

    def _sync_node(self, name: str) -> None:
        """A pod is replaced only once it is gone."""
        state = self.cluster.nodes.by_name.get(name)
        if state is None or state.node is None:
            for pod in self._pods[name]:
                delete_pod(self.engine, pod, "node-gone")
            if not self._pods[name]:
                del self._pods[name]
            return
        present = {pod.workload for pod in self._pods[name]}
        for workload in self.cluster.daemon_sets.values():
            shape = workload.revisions[workload.revision].shape
            if workload not in present:
                if should_start(shape, state.node):
                    self._create(workload, state.node)
            elif not may_stay(shape, state.node):
                for pod in [pod for pod in self._pods[name] if pod.workload is workload]:
                    delete_pod(self.engine, pod, "scaled-down")

    def _create(self, workload: WorkloadState, node: Node) -> None:
        key = generated_key(self.engine, workload.key.partition("/")[2], workload.key)
        shape = workload.revisions[workload.revision].shape
        if self._admission.admits(workload, shape):
            create_pod(self.engine, key, shape, workload.key, revision=workload.revision, pinned_to=node.name)

    def _roll(self, workload: WorkloadState) -> None:
        if workload.spec is None or workload.spec.rollout.strategy == "OnDelete":
            return
        rollout = workload.spec.rollout
        now = self.engine.now
        pods = list(workload.pods.values())
        nodes = len({_node_name(pod) for pod in pods})
        old = [pod for pod in pods if pod.active and pod.spec.revision != workload.revision]
        if surge := share_of(rollout.max_surge, nodes, round_up=True):
            self._surge(workload, old, surge)
            return
        room = max(1, share_of(rollout.max_unavailable, nodes, round_up=True))
        room -= sum(not is_available(pod, rollout, now) for pod in pods)
        for pod in old:
            if not pod.ready or room > 0:
                room -= bool(pod.ready)
                delete_pod(self.engine, pod, "rolled-out")

    def _surge(self, workload: WorkloadState, old: list[LivePod], room: int) -> None:
        """The new pod starts beside the old one, which goes once the new is available."""
        assert workload.spec
        fresh = {_node_name(pod): pod for pod in workload.revisions[workload.revision].pods.values()}
        for pod in [pod for pod in old if _node_name(pod) in fresh]:
            if is_available(fresh[_node_name(pod)], workload.spec.rollout, self.engine.now):
                delete_pod(self.engine, pod, "rolled-out")
            else:
                room -= 1
        for pod in [pod for pod in old if _node_name(pod) not in fresh][: max(0, room)]:
            if pod.node and pod.node.node:
                self._create(workload, pod.node.node)
            else:
                delete_pod(self.engine, pod, "rolled-out")


def _node_name(pod: LivePod) -> str:
    return pod.spec.pinned_to or pod.spec.node
