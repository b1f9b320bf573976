"""Finds what blocks each pending pod, draining node and drifted node."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from sim.analysis.cluster_view import ClusterView, SimulationBudget, owner_of
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.findings.causes import guards
from sim.analysis.findings.causes.daemons import port_conflict, requested, uncounted_daemon
from sim.analysis.findings.causes.launches import failing_launch_cause
from sim.analysis.findings.causes.placement import (
    in_a_surge,
    launches_nothing,
    limits_cause,
    why_not_bound,
    why_unschedulable,
)
from sim.analysis.findings.causes.startup import address_cause, refused_claim_cause, stalled_cause
from sim.analysis.findings.causes.static_pools import why_static_drift_waits
from sim.analysis.findings.causes.topology import daemon_anti_affinity_cause
from sim.analysis.findings.drift import why_drifted
from sim.analysis.findings.finding import Cause, pod_field, transient
from sim.analysis.phrases import called, counted
from sim.karpenter import (
    Candidate,
    DisruptionBlocker,
    PlannedNodeClaim,
    Refusal,
    SchedulingResults,
    StaticPoolCount,
    exceeded_limit,
    is_protected,
    node_claim,
    static_claim,
)
from sim.kube.eviction import eviction_refusal
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.resources import CPU
from sim.model.units import MINUTE, format_duration
from sim.state.records import LivePod, PdbState, StateNode

Effect = Literal["pending", "daemon", "drain", "drift", "saving", "kept"]

_NORMAL_WAIT_MS = 5 * MINUTE
"""While work is under way, a pod that has waited less than this may only be waiting its turn."""
_TRANSIENT_KINDS = (
    "limits",
    "static-pool-full",
    "anti-affinity",
    "affinity",
    "spread-conflict",
    "schedulers-disagree",
    "daemonset-no-room",
)
"""The kinds of cause that may end when the work under way finishes."""
_DRIFT_SIMULATED_PODS = 10_000


class Blocker(NamedTuple):
    """One pod or node that is blocked, with the cause and the money at stake."""

    effect: Effect
    cause: Cause
    subject: str
    """The workload that is affected, or else the node's NodePool."""
    target: LivePod | StateNode
    price: float
    """A node's price, the price of the CPUs that a pod waits for, or a node's share of a saving."""
    drift: str = ""
    """For a drifted node, a sentence on what made it drift."""


class BlockerCause(NamedTuple):
    """Why a node is blocked, and the pod that blocks it, if there is one."""

    cause: Cause
    pod: LivePod | None = None

    def on(self, node: StateNode, effect: Effect, price: float) -> Blocker:
        return Blocker(effect, self.cause, owner_of(self.pod) if self.pod else f"nodepool/{node.pool}", node, price)


class Blockers:
    """The blockers of a cluster at one instant.

    Causes are cached by pod shape, since thousands of pods may share one.
    """

    def __init__(self, view: ClusterView) -> None:
        self.view = view
        self.cluster = view.cluster
        self.reach = PoolReach(view)
        self._refused: dict[tuple[object, ...], Cause] = {}
        self._not_bound: dict[PodShape, Cause] = {}
        self._not_evictable: dict[PodShape, Cause] = {}
        self._out_of_budget: dict[tuple[str, str], Cause] = {}
        self._feasible: dict[tuple[PodShape, tuple[str, ...]], bool] = {}
        self._unplaceable: dict[PodShape, BlockerCause] = {}
        self._launches: dict[tuple[object, ...], Cause | None] = {}
        self._budget = SimulationBudget(_DRIFT_SIMULATED_PODS)

    def __iter__(self) -> Iterator[Blocker]:
        yield from self.of_pods()
        for node in self.cluster.nodes:
            if node.deleting or node.draining:
                yield self.of_drain(node).on(node, "drain", node.price)
            elif node.drifted:
                yield self.of_drift(node).on(node, "drift", node.price)._replace(drift=self._why_drifted(node))

    def _why_drifted(self, node: StateNode) -> str:
        pool = self.cluster.pools.get(node.pool)
        return f"Node {node.name} is marked {why_drifted(node.claim, pool)}" if node.claim and pool else ""

    def of_pods(self) -> Iterator[Blocker]:
        claims = [node.claim for node in self.cluster.nodes if node.claim and node.price]
        cpu_price = self.view.hourly_price / max(1, sum(claim.capacity.get(CPU, 0) for claim in claims))
        for pod in self.cluster.unbound.values():
            effect: Effect = "daemon" if pod.spec.pinned_to else "pending"
            yield Blocker(effect, self.of_pod(pod), owner_of(pod), pod, cpu_price * pod.shape.requests.get(CPU, 0))
        for pod in self.cluster.pods.values():
            if pod.lacks_address and pod.node:
                yield Blocker("pending", address_cause(self.view, pod.node), owner_of(pod), pod, 0)

    def of_pod(self, pod: LivePod) -> Cause:
        """Why an unbound pod is not bound."""
        cause = self._of_daemon(pod) if pod.spec.pinned_to else in_a_surge(pod, self._of_pending(pod))
        is_recent = not self.view.at_rest and self.cluster.now_ms - pod.spec.created_ms < _NORMAL_WAIT_MS
        return replace(cause, lasting=False) if is_recent and cause.kind in _TRANSIENT_KINDS else cause

    def _of_pending(self, pod: LivePod) -> Cause:
        owner, plan = owner_of(pod), self._plans.get(pod)
        if pod.shape.gated:
            return transient("gated", owner, f"{called(owner)} has scheduling gates, so it cannot be scheduled yet")
        if pod.nominated_to:
            return transient(
                "preempting", owner, f"{called(owner)} is waiting for the pods that it preempted to terminate"
            )
        if self._failing_launch and not self._has_room(pod):
            return self._failing_launch
        if self._has_room(pod) or plan is None:
            return transient("binding", owner, f"kube-scheduler has not yet bound {called(owner)}")
        if isinstance(plan, PlannedNodeClaim):
            launching = transient("launching", plan.pool.key, f"NodePool {plan.pool.name} is about to launch a node")
            return self._of_creation(plan) or launching
        if not isinstance(plan, StateNode):
            return self._of_refusals(pod, plan)
        if plan.stalled:
            return stalled_cause(self.view, plan)
        if not plan.initialized:
            return transient("starting", f"nodepool/{plan.pool}", f"a node of NodePool {plan.pool} is starting")
        if pod.shape not in self._not_bound:
            self._not_bound[pod.shape] = why_not_bound(self.view, pod, plan)
        return self._not_bound[pod.shape]

    def _of_creation(self, planned: PlannedNodeClaim) -> Cause | None:
        """Why a planned NodeClaim cannot be created, or None if it can."""
        if exceeded_limit(self.view.karpenter, planned.pool):
            return limits_cause(self.reach, planned.pool)
        return refused_claim_cause(planned) or self._of_launch(planned)

    def _of_launch(self, planned: PlannedNodeClaim) -> Cause | None:
        key = (planned.pool.name, planned.written_requirements(), planned.types)
        if key not in self._launches:
            self._launches[key] = failing_launch_cause(self.view, node_claim(self.view.karpenter, planned))
        return self._launches[key]

    @cached_property
    def _failing_launch(self) -> Cause | None:
        """While any NodeClaim has yet to launch, Karpenter plans for no pod."""
        unlaunched = (node.claim for node in self.cluster.nodes if node.claim and not node.launched)
        return next(filter(None, (failing_launch_cause(self.view, claim) for claim in unlaunched)), None)

    def of_virtual_pod(self, pod: LivePod) -> Cause | None:
        """Why Karpenter finds no room for a capacity buffer's pod, or None if it does."""
        plan = self._plans.get(pod)
        if isinstance(plan, PlannedNodeClaim):
            return limits_cause(self.reach, plan.pool) if exceeded_limit(self.view.karpenter, plan.pool) else None
        if not isinstance(plan, tuple):
            return None
        if not self.view.karpenter.templates.has_pools:
            text = "Karpenter plans for no pod, not even on existing nodes, unless a NodePool is Ready and not static"
            return Cause("no-pool", owner_of(pod), "", text, "Add a NodePool without spec.replicas.")
        return self._of_refusals(pod, plan)

    @cached_property
    def _plans(self) -> dict[LivePod, PlannedNodeClaim | StateNode | tuple[Refusal, ...]]:
        results = self.view.provisioning
        return {
            **{pod: claim for claim in results.claims for pod in claim.pods},
            **{pod: node for node, pods in results.existing.items() for pod in pods},
            **results.failures,
        }

    def _has_room(self, pod: LivePod) -> bool:
        key = (pod.shape, pod.spec.volumes)
        if key not in self._feasible:
            self._feasible[key] = bool(self.view.scheduler.feasible(pod))
        return self._feasible[key]

    def _of_refusals(self, pod: LivePod, refusals: tuple[Refusal, ...]) -> Cause:
        key = (pod.shape, owner_of(pod), pod.spec.volumes, *((r.kind, r.key, r.pool) for r in refusals))
        if key not in self._refused:
            self._refused[key] = why_unschedulable(self.reach, pod, refusals)
        return self._refused[key]

    def _of_daemon(self, pod: LivePod) -> Cause:
        owner, node = owner_of(pod), self.cluster.nodes.by_name.get(pod.spec.pinned_to)
        name, scheduler = called(owner), self.view.scheduler
        if node and node.stalled:
            return stalled_cause(self.view, node)
        if (
            node is None
            or not node.initialized
            or node.marked_for_deletion
            or pod.nominated_to
            or scheduler.feasible(pod)
        ):
            return transient("starting", owner, f"{name} is waiting for its node to start, terminate or free up room")
        neighbours = {owner_of(other): other.shape for other in node.pods.values()}
        if conflict := port_conflict(owner, pod.shape, neighbours) or daemon_anti_affinity_cause(self.reach, pod, node):
            return conflict
        reason = next((test.reason for test in scheduler.filters(pod) if not test.passing(node.bit)), "do not suit it")
        text = (
            f"those nodes {reason} ({requested(pod.shape)}), and its priority of {pod.shape.priority} is too low to "
            "preempt any pod there. "
            "Karpenter never launches or resizes a node for a DaemonSet"
        )
        advice = f"Give {name} a higher priorityClassName, such as system-node-critical, or replace those nodes."
        plain = Cause("daemonset-no-room", owner, pod_field(owner, "priorityClassName"), text, advice)
        return uncounted_daemon(self.view, node.pool, [owner]) or plain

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
            return BlockerCause(guards.protected_pod(self.view, pod), pod)
        return BlockerCause(self._of_pdbs(pod), pod) if eviction_refusal(self.cluster, pod) else None

    def _of_pdbs(self, pod: LivePod) -> Cause:
        if pod.shape not in self._not_evictable:
            pdbs = self.cluster.pdb_index.selecting(pod.shape)
            several = guards.overlapping_pdbs(owner_of(pod), pdbs) if len(pdbs) > 1 else None
            self._not_evictable[pod.shape] = several or guards.strict_pdb(pdbs[0]) or self._of_exhausted(pdbs[0])
        return self._not_evictable[pod.shape]

    def _of_exhausted(self, pdb: PdbState) -> Cause:
        pending = [pod for pod in pdb.pods.values() if pod.key in self.cluster.unbound]
        if lasting := next((cause for cause in map(self.of_pod, pending) if cause.lasting), None):
            waiting = counted(len(pending), "pod", "is", "are")
            return lasting.after(f"{called(pdb.spec.key)} allows no eviction while {waiting} pending")
        return guards.exhausted_pdb(self.view, pdb)

    def of_disruption_blocker(self, node: StateNode, block: DisruptionBlocker) -> BlockerCause:
        """Why a node is not a candidate for disruption."""
        if block.pod and block.kind == "pod-annotation":
            return BlockerCause(guards.protected_pod(self.view, block.pod), block.pod)
        if block.pod:
            return BlockerCause(self._of_pdbs(block.pod), block.pod)
        if block.kind == "starting" and node.stalled:
            return BlockerCause(stalled_cause(self.view, node))
        if block.kind == "node-annotation":
            return BlockerCause(guards.protected_node(self.view, node))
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
            cause = self.of_drain(pod.node).cause if pod.node else self.of_pod(pod)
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
            closed = guards.closed_budget(self.view, pool, reason)
            self._out_of_budget[key] = closed or self._of_used_budget(node.pool, reason)
        return self._out_of_budget[key]

    def _of_used_budget(self, pool: str, reason: str) -> Cause:
        nodes = [node for node in self.cluster.nodes if node.pool == pool and node.initialized and node.node]
        unready = [node for node in nodes if node.node and not node.node.ready and not node.marked_for_deletion]
        used = guards.used_budget(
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
        if cause := guards.left_to_emptiness(candidate) or self.of_budget(node, "Drifted"):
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
        return next(map(BlockerCause, filter(None, map(self._of_creation, results.claims))), None)

    def of_failure(self, results: SchedulingResults) -> BlockerCause | None:
        """Why a disruption simulation failed, if it did."""
        causes = [BlockerCause(self._of_refusals(pod, refusals), pod) for pod, refusals in results.failures.items()]
        if not causes:
            return None
        cause, pod = max(causes, key=lambda blocked_by: blocked_by.cause.lasting)
        if pod and pod.node and pod.node.marked_for_deletion:
            cause = cause.after(f"Karpenter must first find room for pod {pod.key} of draining node {pod.node.name}")
        if cause.kind in _TRANSIENT_KINDS and not self.view.at_rest:
            cause = replace(cause, lasting=False)
        return BlockerCause(cause, pod)
