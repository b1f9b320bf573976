"""Finds why each pending pod is not bound."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from sim.analysis.cluster_view import owner_of
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.findings.blocker import Blocker, Effect
from sim.analysis.findings.causes.daemons import port_conflict, requested, uncounted_daemon
from sim.analysis.findings.causes.launches import failing_launch_cause
from sim.analysis.findings.causes.placement import in_a_surge, why_not_bound, why_unschedulable
from sim.analysis.findings.causes.pools import limits_cause
from sim.analysis.findings.causes.startup import address_cause, refused_claim_cause, stalled_cause
from sim.analysis.findings.causes.topology import daemon_anti_affinity_cause
from sim.analysis.findings.finding import Cause, pod_field, transient
from sim.analysis.phrases import called
from sim.karpenter import (
    PlannedNodeClaim,
    Refusal,
    exceeded_limit,
    node_claim,
)
from sim.model.pods import PodShape
from sim.model.resources import CPU
from sim.model.units import MINUTE
from sim.state.records import LivePod, StateNode

_NORMAL_WAIT_MS = 5 * MINUTE
"""While work is under way, a pod that has waited less than this may only be waiting its turn."""
TRANSIENT_KINDS = (
    "limits",
    "static-pool-full",
    "anti-affinity",
    "affinity",
    "spread-conflict",
    "schedulers-disagree",
    "daemonset-no-room",
)
"""The kinds of cause that may end when the work under way finishes."""


class PendingPods:
    """Why pods are pending at one instant. Causes are cached by pod shape, since thousands of pods may share one."""

    def __init__(self, reach: PoolReach) -> None:
        self.reach = reach
        self.view = reach.view
        self.cluster = reach.view.cluster
        self._refused: dict[tuple[object, ...], Cause] = {}
        self._not_bound: dict[PodShape, Cause] = {}
        self._feasible: dict[tuple[PodShape, tuple[str, ...]], bool] = {}
        self._launches: dict[tuple[object, ...], Cause | None] = {}

    def blockers(self) -> Iterator[Blocker]:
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
        return replace(cause, lasting=False) if is_recent and cause.kind in TRANSIENT_KINDS else cause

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
            return self.of_creation(plan) or launching
        if not isinstance(plan, StateNode):
            return self.of_refusals(pod, plan)
        if plan.stalled:
            return stalled_cause(self.view, plan)
        if not plan.initialized:
            return transient("starting", f"nodepool/{plan.pool}", f"a node of NodePool {plan.pool} is starting")
        if pod.shape not in self._not_bound:
            self._not_bound[pod.shape] = why_not_bound(self.view, pod, plan)
        return self._not_bound[pod.shape]

    def of_creation(self, planned: PlannedNodeClaim) -> Cause | None:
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
        return self.of_refusals(pod, plan)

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

    def of_refusals(self, pod: LivePod, refusals: tuple[Refusal, ...]) -> Cause:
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
