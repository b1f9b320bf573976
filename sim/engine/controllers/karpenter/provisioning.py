"""Karpenter's provisioner: when a pass runs, and what it leaves behind."""

from sim.engine.controller import Controller, next_tick
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import (
    PlannedNodeClaim,
    SchedulingResults,
    background_pods,
    creation_error,
    describe,
    is_provisionable,
    node_claim,
    nomination_ms,
    provision,
    virtual_pods,
)
from sim.model.scenario import KarpenterSettings
from sim.model.units import SECOND
from sim.state import events
from sim.state.records import LivePod, StateNode

RETRIGGER_MS = 10 * SECOND

_BATCH_END = Timer("a batch of pending pods closes", TimerKind.WORK)
_RETRY = Timer("provisioning is tried again", TimerKind.RETRY)
_END_OF_PASS = Timer("a provisioning pass ends", TimerKind.WORK)


class Provisioning(Controller):
    """Karpenter's provisioning controller, which creates NodeClaims for pods that need a node.

    A new pending pod or a newly tainted node opens a batch. While any remain, a pass follows every 10 s.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._batch_opened_ms: int | None = None
        """When the open batch began, if there is one."""
        self._last_pass_ms = 0
        self._retrying = False
        """The last pass had pods to place or nodes marked for deletion, so another is due."""
        self._solving = False
        self._next_batch = TimerKind.IDLE
        """The most urgent trigger since the last pass began. It is IDLE if there was none."""
        self._awaited: dict[StateNode, None] = {}
        """The existing nodes on which the last pass placed pods."""
        self._buffer_pods: dict[StateNode, int] = {}
        self._refused: dict[LivePod, None] = {}
        """The pods that the last pass could not place."""
        self._planned_for: object = None
        self._last_plan = SchedulingResults()
        engine.on_pod(self._notice_pod, events.PodUnschedulable, events.PodNominated, events.PodCreated)
        engine.on_node(self._notice_node, events.NodeDeleting, events.NodeFound)
        engine.on(lambda _: self._trigger(), events.DisruptionStarted)

    @property
    def settings(self) -> KarpenterSettings:
        return self.engine.settings

    def _notice_pod(self, pod: LivePod) -> None:
        if is_provisionable(pod) and pod.key in self.cluster.unbound:
            self._trigger()

    def _notice_node(self, node: StateNode) -> None:
        if node.deleting and node.command is None:
            self._trigger()

    def trigger_for_buffer(self) -> None:
        """Such a pass comes every 30 s for ever, so a run that ends during its batch is not unsettled."""
        self._trigger(TimerKind.RETRY)

    def _trigger(self, kind: TimerKind = TimerKind.WORK) -> None:
        now = self.engine.now
        self._next_batch = max(self._next_batch, kind)
        if self._solving:
            return
        if self._batch_opened_ms is None:
            self._count_skipped_passes(now + 1)  # one that is due now may have come before the trigger
            self._batch_opened_ms = now
            self.cancel(_RETRY)
        closing_ms = self._batch_opened_ms + self.settings.batch_max_ms
        if self.cluster.behavior.batches_each_pod_once or self.settings.batch_idle_ms <= RETRIGGER_MS:
            closing_ms = min(closing_ms, now + self.settings.batch_idle_ms)  # or else each retrigger would extend it
        self.at(closing_ms, _BATCH_END, None, self._pass, self._next_batch)

    def _count_skipped_passes(self, before_ms: int) -> None:
        """Passes over an unchanged cluster are not run, but each would have renewed the nominations."""
        if self._retrying:
            self._last_pass_ms = next_tick(self._last_pass_ms, RETRIGGER_MS, before_ms) - RETRIGGER_MS

    def _retry_after_change(self) -> None:
        """A pass that is due at this very instant is taken to have come before the change."""
        if self._retrying and self._batch_opened_ms is None and not self._solving:
            at_ms = next_tick(self._last_pass_ms, RETRIGGER_MS, self.engine.now + 1)
            self.at(at_ms, _RETRY, None, self._retry)

    def _retry(self, _: None) -> None:
        self._count_skipped_passes(self.engine.now)
        self._pass(None)

    def _pass(self, _: None) -> None:
        """While any NodeClaim has yet to launch, the pass is skipped and its trigger is lost."""
        cluster = self.cluster
        self._batch_opened_ms, self._next_batch = None, TimerKind.IDLE
        wanted = bool(cluster.nodes.marked_for_deletion) or any(map(is_provisionable, cluster.unbound.values()))
        has_work = wanted or self._buffer_pods or virtual_pods(self.engine.karpenter)
        results = self._plan() if has_work and not cluster.nodes.unlaunched else None
        self._retrying = wanted
        if results and results.spent_ms:
            self._solving = True
            kind = TimerKind.WORK if results.claims and not cluster.outages else TimerKind.RETRY
            self.at(self.engine.now + results.spent_ms, _END_OF_PASS, None, lambda _: self._finish(results), kind)
        else:
            self._finish(results)

    def _plan(self) -> SchedulingResults:
        """The same pods get the same plan for as long as nothing that the scheduler reads has changed."""
        karpenter = self.engine.karpenter
        karpenter.refresh()
        background = background_pods(karpenter)
        if self.engine.runs_idle_passes or self._planned_for != (karpenter.version, background):
            self._planned_for, self._last_plan = (karpenter.version, background), provision(karpenter, background)
        return self._last_plan

    def _finish(self, results: SchedulingResults | None) -> None:
        self._nominate(dict.fromkeys(filter(self.cluster.nodes.holds, results.nominated if results else ())))
        if results:
            self.engine.note_timeout("provisioning", results.untried)
            self._record_buffer_pods(results)
            self._act_on(results)
        self._last_pass_ms, self._solving = self.engine.now, False
        if self._retrying:
            self.engine.at_next_event(self._retry_after_change)
        if self._retrying and self.engine.runs_idle_passes:
            self.at(self.engine.now + RETRIGGER_MS, _RETRY, None, self._retry, TimerKind.IDLE)
        if self._next_batch != TimerKind.IDLE:
            self._trigger(self._next_batch)

    def _nominate(self, nodes: dict[StateNode, None]) -> None:
        """A nomination is open-ended while passes renew it, and is given its end by the first pass that does not."""
        released = sorted(node.id for node in self._awaited if node not in nodes and self.cluster.nodes.holds(node))
        if released:
            until_ms = self._last_pass_ms + nomination_ms(self.settings)
            self.emit(events.NodesNominated(tuple(released), until_ms, ends_wait=True))
        if added := sorted(node.id for node in nodes if not node.awaited):
            self.emit(events.NodesAwaited(tuple(added)))
        self._awaited = nodes

    def _record_buffer_pods(self, results: SchedulingResults) -> None:
        if not self.settings.capacity_buffer:
            return
        placed = results.buffer_pods
        counts = dict.fromkeys(self._buffer_pods, 0) | placed
        changed = {node.id: n for node, n in counts.items() if n != node.buffer_pods and self.cluster.nodes.holds(node)}
        if changed:
            self.emit(events.BufferPodsPlaced(dict(sorted(changed.items()))))
        self._buffer_pods = placed

    def _act_on(self, results: SchedulingResults) -> None:
        reasons = {pod: describe(refusals) for pod, refusals in results.failures.items()}
        errors = [creation_error(self.engine.karpenter, claim) for claim in results.claims]
        for claim, error in zip(results.claims, errors, strict=True):
            if error:
                reasons.update(dict.fromkeys(claim.pods, error))
            else:
                self._create(claim)
        for pod in self._refused | dict.fromkeys(reasons):
            if self.cluster.pods.get(pod.key) is pod and pod.refusal != reasons.get(pod, ""):
                self.emit(events.ProvisioningFailed(pod.key, reasons.get(pod, "")), pod.last_event)
        self._refused = dict.fromkeys(reasons)

    def _create(self, claim: PlannedNodeClaim) -> None:
        first = claim.pods[0]
        created = events.NodeClaimCreated(
            node_claim(self.engine.karpenter, claim), tuple(pod.key for pod in claim.pods)
        )
        self.emit(created, first.node.last_event if first.node else first.last_event)
