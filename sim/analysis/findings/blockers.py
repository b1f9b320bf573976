"""Finds what blocks each draining or drifted node, and lists those nodes with the pending pods."""

from collections.abc import Iterator
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, SimulationBudget, owner_of
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.findings.blocker import Blocker, BlockerCause
from sim.analysis.findings.causes import controls
from sim.analysis.findings.causes.pools import launches_nothing
from sim.analysis.findings.causes.startup import stalled_cause
from sim.analysis.findings.causes.static_pools import why_static_drift_waits
from sim.analysis.findings.drift import why_drifted
from sim.analysis.findings.finding import Cause, transient
from sim.analysis.findings.pending_pods import TRANSIENT_KINDS, PendingPods
from sim.analysis.phrases import called, counted
from sim.karpenter import (
    Candidate,
    DisruptionBlocker,
    SchedulingResults,
    StaticPoolCount,
    is_protected,
    static_claim,
)
from sim.kube.eviction import eviction_refusal
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.units import format_duration
from sim.state.records import LivePod, PdbState, StateNode

_DRIFT_SIMULATED_PODS = 10_000


class Blockers:
    """The blockers of a cluster at one instant."""

    def __init__(self, view: ClusterView) -> None:
        self.view = view
        self.cluster = view.cluster
        self.reach = PoolReach(view)
        self.pending = PendingPods(self.reach)
        self._not_evictable: dict[PodShape, Cause] = {}
        self._out_of_budget: dict[tuple[str, str], Cause] = {}
        self._unplaceable: dict[PodShape, BlockerCause] = {}
        self._budget = SimulationBudget(_DRIFT_SIMULATED_PODS)

    def __iter__(self) -> Iterator[Blocker]:
        yield from self.pending.blockers()
        for node in self.cluster.nodes:
            if node.deleting or node.draining:
                yield self.of_drain(node).on(node, "drain", node.price)
            elif node.drifted:
                yield self.of_drift(node).on(node, "drift", node.price)._replace(drift=self._why_drifted(node))

    def _why_drifted(self, node: StateNode) -> str:
        pool = self.cluster.pools.get(node.pool)
        return f"Node {node.name} is marked {why_drifted(node.claim, pool)}" if node.claim and pool else ""

    def of_drain(self, node: StateNode) -> BlockerCause:
        causes = [blocked_by for pod in node.pods.values() if (blocked_by := self.of_eviction(node, pod))]
        idle = BlockerCause(
            transient("draining", f"nodepool/{node.pool}", "its pods are being evicted, or its instance is terminating")
        )
        blocked_by = max(causes, key=lambda blocked_by: blocked_by.cause.lasting, default=idle)
        if causes and node.deadline_ms is not None:
            left = format_duration(max(0, node.deadline_ms - self.cluster.now_ms))
            text = f"{blocked_by.cause.text}. The terminationGracePeriod ends the wait in {left}"
            return BlockerCause(replace(blocked_by.cause, text=text, lasting=self.view.at_rest), blocked_by.pod)
        return blocked_by

    def of_eviction(self, node: StateNode, pod: LivePod) -> BlockerCause | None:
        """What keeps a pod on a node that Karpenter is deleting, or that `kubectl drain` is emptying."""
        is_left_alone = pod.shape.ignores_drain if node.deleting else pod.shape.is_node_bound
        if is_left_alone:
            return None
        if node.deleting and is_protected(self.cluster, pod):
            return BlockerCause(controls.protected_pod(self.view, pod), pod)
        return BlockerCause(self._of_pdbs(pod), pod) if eviction_refusal(self.cluster, pod) else None

    def _of_pdbs(self, pod: LivePod) -> Cause:
        if pod.shape not in self._not_evictable:
            pdbs = self.cluster.pdb_index.selecting(pod.shape)
            several = controls.overlapping_pdbs(owner_of(pod), pdbs) if len(pdbs) > 1 else None
            self._not_evictable[pod.shape] = several or controls.strict_pdb(pdbs[0]) or self._of_exhausted(pdbs[0])
        return self._not_evictable[pod.shape]

    def _of_exhausted(self, pdb: PdbState) -> Cause:
        pending = [pod for pod in pdb.pods.values() if pod.key in self.cluster.unbound]
        if lasting := next((cause for cause in map(self.pending.of_pod, pending) if cause.lasting), None):
            waiting = counted(len(pending), "pod", "is", "are")
            return lasting.after(f"{called(pdb.spec.key)} allows no eviction while {waiting} pending")
        return controls.exhausted_pdb(self.view, pdb)

    def of_disruption_blocker(self, node: StateNode, block: DisruptionBlocker) -> BlockerCause:
        """Why a node is not a candidate for disruption."""
        if block.pod and block.kind == "pod-annotation":
            return BlockerCause(controls.protected_pod(self.view, block.pod), block.pod)
        if block.pod:
            return BlockerCause(self._of_pdbs(block.pod), block.pod)
        if block.kind == "starting" and node.stalled:
            return BlockerCause(stalled_cause(self.view, node))
        if block.kind == "node-annotation":
            return BlockerCause(controls.protected_node(self.view, node))
        if block.kind == "no-pool":
            return BlockerCause(
                Cause("no-pool", f"nodepool/{node.pool}", "", block.message, "Delete the node by hand.")
            )
        if block.kind == "nominated" and (blocked_by := self._of_nomination(node)):
            return blocked_by
        return BlockerCause(transient(block.kind, f"nodepool/{node.pool}", f"the {block.message}"))

    def _of_nomination(self, node: StateNode) -> BlockerCause | None:
        """Why a node stays nominated: a pod that is planned onto it and never bound renews the nomination."""
        for pod in (pod for pod in self.view.provisioning.existing.get(node, ()) if not pod.is_virtual):
            cause = self.of_drain(pod.node).cause if pod.node else self.pending.of_pod(pod)
            if cause.lasting:
                lead = f"it stays nominated for a pod of {called(owner_of(pod))} that is never bound to it"
                return BlockerCause(cause.after(lead), pod)
        return None

    def of_budget(self, node: StateNode, reason: str) -> Cause | None:
        """Why the disruption budgets of the node's pool allow no more nodes, or None if they do."""
        key = (node.pool, reason)
        if self.view.index.remaining_budgets(reason, node.bit)[node.pool]:
            return None
        if key not in self._out_of_budget:
            pool = self.cluster.pools[node.pool]
            closed = controls.closed_budget(self.view, pool, reason)
            self._out_of_budget[key] = closed or self._of_used_budget(node.pool, reason)
        return self._out_of_budget[key]

    def _of_used_budget(self, pool: str, reason: str) -> Cause:
        nodes = [node for node in self.cluster.nodes if node.pool == pool and node.initialized and node.node]
        unready = [node for node in nodes if node.node and not node.node.ready and not node.marked_for_deletion]
        used = controls.used_budget(
            self.cluster.pools[pool], reason, [n for n in nodes if n.marked_for_deletion] + unready
        )
        drains = (self.of_drain(node).cause for node in nodes if node.deleting)
        if stuck := next((cause for cause in drains if cause.lasting), None):
            return stuck.after(f"{used.text}, which cannot finish draining")
        if not unready:
            return used
        advice = "Repair or delete the nodes that are not Ready, or raise the budget."
        return replace(
            used,
            text=f"{used.text}, because nodes that are not Ready count against it",
            advice=advice,
            lasting=self.view.at_rest,
        )

    def of_drift(self, node: StateNode) -> BlockerCause:
        candidate = self.view.index.candidates.get(node)
        if candidate is None:
            return self.of_disruption_blocker(node, self.view.index.blockers[node])
        method = self.view.methods.static_drift if candidate.pool.static else self.view.methods.drift
        if candidate.pod_blocker and not method.should_disrupt(candidate):
            return self.of_disruption_blocker(node, candidate.pod_blocker)
        if cause := controls.left_to_emptiness(self.view, candidate) or self.of_budget(node, "Drifted"):
            return BlockerCause(cause)
        turn = BlockerCause(
            transient("drifting", candidate.pool.key, "nothing blocks it, and it is waiting its turn to be replaced")
        )
        if candidate.pool.static:
            return self._of_static_drift(candidate.pool) or turn
        return self._of_replacement(candidate) or turn

    def _of_static_drift(self, pool: NodePool) -> BlockerCause | None:
        count = StaticPoolCount.of(self.cluster, pool)
        cause = why_static_drift_waits(self.view, count)
        if cause is None and not static_claim(self.view.karpenter, pool).types:
            cause = launches_nothing(self.reach, pool)
        elif cause and count.deleting and not self.view.at_rest:
            cause = replace(cause, lasting=False)
        return BlockerCause(cause) if cause else None

    def _of_replacement(self, candidate: Candidate) -> BlockerCause | None:
        """Why a drifted node's pods cannot be rescheduled, or None if they can.

        Once the simulation budget is spent, a pod is assumed to fail if a pod of the same shape has already failed.
        """
        simulator = self.view.simulator
        if not self._budget.spend(
            len(candidate.pods.movable) + len(simulator.background.pending) + len(simulator.background.displaced)
        ):
            shapes = (pod.shape for pod in (*candidate.pods.movable, *simulator.background.displaced[:100]))
            return next(filter(None, map(self._unplaceable.get, shapes)), None)
        results = simulator.simulate_scheduling([candidate])
        for node, pods in results.existing.items():
            if node.stalled and any(pod.node is candidate.node for pod in pods):
                return BlockerCause(stalled_cause(self.view, node).after("its pods would go to an uninitialized node"))
        if blocked_by := self.of_failure(results):
            if blocked_by.pod and blocked_by.cause.lasting:
                self._unplaceable[blocked_by.pod.shape] = blocked_by
            return blocked_by
        return next(map(BlockerCause, filter(None, map(self.pending.of_creation, results.claims))), None)

    def of_failure(self, results: SchedulingResults) -> BlockerCause | None:
        """Why a disruption simulation failed, if it did."""
        causes = [BlockerCause(self.pending.of_refusals(pod, why), pod) for pod, why in results.failures.items()]
        if not causes:
            return None
        cause, pod = max(causes, key=lambda blocked_by: blocked_by.cause.lasting)
        if pod and pod.node and pod.node.marked_for_deletion:
            cause = cause.after(f"Karpenter must first find room for pod {pod.key} of draining node {pod.node.name}")
        if cause.kind in TRANSIENT_KINDS and not self.view.at_rest:
            cause = replace(cause, lasting=False)
        return BlockerCause(cause, pod)
