"""Nodes that are launched and removed, over and over, with no input to explain it."""

import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.causes.daemons import uncounted_daemon
from sim.analysis.findings.finding import (
    CONSOLIDATION_POLICY,
    EXPIRE_AFTER,
    POOL_REQUIREMENTS,
    Cause,
    Finding,
    Impact,
    pod_field,
)
from sim.analysis.findings.observers.sizes import NodeSizes
from sim.analysis.phrases import an_hour, called, counted, listed
from sim.engine.verdict import RunEnd
from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements
from sim.model.units import SECOND, format_rounded_duration
from sim.state import events
from sim.state.cluster import Cluster

_REMEMBERED = 500
_RECENT = 50
"""How many of the last nodes to look among for the kind that loops."""
_MIN_CYCLES = 4
"""How often the same kind of node must follow the last one's removal, if the whole cluster never quite repeats."""


@dataclass(frozen=True)
class NodeLifetime:
    """A node that was launched and has been deleted."""

    claim: NodeClaim
    pool: str
    instance_type: str
    price: int
    sized_for: tuple[str, ...]
    """The workloads that it was launched for."""
    reason: str
    ended_ms: int
    daemons: tuple[str, ...]
    hosted: tuple[str, ...]
    """The workloads that it ran when it was deleted."""
    used: bool

    @property
    def kind(self) -> tuple[str, str, tuple[str, ...]]:
        return self.pool, self.reason, self.sized_for


class LaunchLoops:
    """Remembers recently deleted nodes, to find those that are launched and removed in a loop."""

    def __init__(self) -> None:
        self._sized_for: dict[str, tuple[str, ...]] = {}
        self._lifetimes: deque[NodeLifetime] = deque(maxlen=_REMEMBERED)
        self._last_trigger_ms = 0

    def created(self, cluster: Cluster, event: events.NodeClaimCreated) -> None:
        pods = filter(None, map(cluster.pods.get, event.pods))  # some may have gone while the command was validated
        self._sized_for[event.claim.name] = tuple(sorted(set(map(owner_of, pods))))

    def note_trigger(self, cluster: Cluster, _: events.Event) -> None:
        """Notes an interruption, expiry, scaling or edit. These repeat by design, so they explain a launch."""
        self._last_trigger_ms = cluster.now_ms

    def deleting(self, cluster: Cluster, event: events.NodeDeleting) -> None:
        node, sized_for = cluster.nodes[event.node], self._sized_for.pop(event.node, None)
        if event.reason == "expired" and (node.initialized or sized_for is None):
            self.note_trigger(cluster, event)
        elif node.claim and node.launched and sized_for is not None:
            pods = node.pods.values()
            lifetime = NodeLifetime(
                claim=node.claim,
                pool=node.pool,
                instance_type=node.instance_type,
                price=node.price,
                sized_for=sized_for,
                reason=event.reason,
                ended_ms=cluster.now_ms,
                daemons=tuple(owner_of(pod) for pod in pods if pod.shape.is_daemon),
                hosted=tuple(owner_of(pod) for pod in pods if pod.active and not pod.shape.is_node_bound),
                used=node.last_pod_event_ms is not None,
            )
            self._lifetimes.append(lifetime)

    def findings(self, view: ClusterView, ending: RunEnd, sizes: NodeSizes) -> Iterator[Finding]:
        since_ms = max(self._last_trigger_ms, ending.last_input_ms)
        lifetimes = [lifetime for lifetime in self._lifetimes if lifetime.claim.created_ms >= since_ms]
        if not lifetimes or ending.verdict == "converged":
            return
        commonest = statistics.mode(lifetime.kind for lifetime in lifetimes[-_RECENT:])
        alike = [lifetime for lifetime in lifetimes if lifetime.kind == commonest]
        if ending.loop or _goes_on(alike, ending):
            yield _finding(alike, ending, _cause(view, alike[-1], sizes))


def _goes_on(lifetimes: list[NodeLifetime], ending: RunEnd) -> bool:
    """Whether enough of these nodes followed one another until the run ended. Overlapping nodes are one cycle."""
    cycles, free_ms = 0, 0
    for lifetime in lifetimes:
        if lifetime.claim.created_ms >= free_ms:
            cycles, free_ms = cycles + 1, lifetime.ended_ms
    cycle_ms = (lifetimes[-1].ended_ms - lifetimes[0].claim.created_ms) / cycles
    return cycles >= _MIN_CYCLES and bool(ending.work) and ending.end_ms - lifetimes[-1].ended_ms <= 2 * cycle_ms


def _finding(lifetimes: list[NodeLifetime], ending: RunEnd, cause: Cause) -> Finding:
    last = lifetimes[-1]
    span_ms = max(1, lifetimes[-1].ended_ms - lifetimes[0].claim.created_ms)
    period_ms = ending.loop.period_ms if ending.loop else span_ms // len(lifetimes)
    price = sum(lifetime.price * (lifetime.ended_ms - lifetime.claim.created_ms) for lifetime in lifetimes) / span_ms
    subject = next(iter(last.sized_for), f"nodepool/{last.pool}")
    launch = f"launches a node ({last.instance_type}) for {listed(map(called, last.sized_for)) or 'no pod'}"
    decisions = [f"NodePool {last.pool} {launch}", f"removes it as {last.reason}"]
    message = (
        f"Every {format_rounded_duration(period_ms)}, {' and '.join(decisions)} "
        f"({counted(len(lifetimes), 'time')} so far, "
        f"at {an_hour(price)}): {cause.text}."
    )
    evidence = {"periodSeconds": period_ms / SECOND, "decisions": decisions, "turns": len(lifetimes)}
    return Finding("launch-loop", subject, Impact.LOOP, cause, message, 1, price, last.sized_for, evidence)


def _cause(view: ClusterView, lifetime: NodeLifetime, sizes: NodeSizes) -> Cause:
    pool = f"nodepool/{lifetime.pool}"
    owner = next(iter(lifetime.hosted or lifetime.sized_for), f"nodepool/{lifetime.pool}")
    name, facts = called(owner), {"nodePool": lifetime.pool}
    if lifetime.reason == "drifted":
        return _drifted_at_launch(view, lifetime)
    if lifetime.reason == "expired":
        text = "its expireAfter runs out before a new node is ready, so none ever runs a pod"
        advice = f"Lengthen the expireAfter of NodePool {lifetime.pool}."
        return Cause("short-expiry", pool, EXPIRE_AFTER, text, advice, facts)
    if lifetime.reason == "unregistered":
        text = "its instances never join the cluster, and Karpenter deletes each after 15 minutes"
        advice = "Check the node class's role, network and user data."
        return Cause("never-registers", pool, "spec.template.spec.nodeClassRef", text, advice)
    if lifetime.reason == "empty" and lifetime.hosted:
        text = f"the priority or pod-deletion-cost of {name} is so low that a node with only its pods counts as empty"
        advice = f"Raise the priority or the controller.kubernetes.io/pod-deletion-cost of {name}."
        return Cause("false-emptiness", owner, pod_field(owner, "priorityClassName"), text, advice, facts)
    if daemon := uncounted_daemon(view, lifetime.pool, lifetime.daemons):
        text = f"{daemon.text}. The DaemonSet takes that room when the node registers, and then {name} does not fit"
        return Cause(daemon.kind, daemon.object, daemon.field, text, daemon.advice, daemon.facts)
    if misjudged := sizes.cause_in(lifetime.pool):
        return misjudged.after("Karpenter misjudges each new node")
    if not lifetime.used and (pod := next((p for p in view.cluster.unbound.values() if owner_of(p) == owner), None)):
        reasons = listed(view.scheduler.rejections(pod)) or "do not suit it"
        text = (
            f"Karpenter expects {name} to fit a new node, but kube-scheduler never binds it, because the nodes "
            f"{reasons}"
        )
        advice = f"Look for constraints of {name} that contradict each other, or that only kube-scheduler enforces."
        return Cause("schedulers-disagree", owner, pod_field(owner, "affinity"), text, advice, facts)
    text = (
        f"consolidation plans the pods of {name} one way, kube-scheduler places them another, and Karpenter then "
        f"undoes its own work"
    )
    advice = "Use consolidationPolicy: WhenEmpty for this pool, or have kube-scheduler pack with MostAllocated."
    return Cause("undone-consolidation", pool, CONSOLIDATION_POLICY, text, advice, facts)


def _drifted_at_launch(view: ClusterView, lifetime: NodeLifetime) -> Cause:
    pool = view.provider.pool_of(lifetime.claim)
    wanted = Requirements.parse(pool.requirements)
    key = Requirements.parse(labels=lifetime.claim.labels).incompatible_key(wanted)
    why = f"its labels do not meet the pool's requirement {wanted[key]}" if key else lifetime.claim.drift_reason
    advice = f"Drop or correct that requirement of NodePool {pool.name}."
    text = f"each new node is drifted at once: {why}"
    return Cause("born-drifted", pool.key, POOL_REQUIREMENTS, text, advice, {"keys": [key]})
