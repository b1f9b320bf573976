"""The verdict of a run, and what was still pending, drifted, draining or scheduled when it ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sim.engine.core import Engine
from sim.engine.oscillation import Loop
from sim.engine.timers import ScheduledTimer, TimerKind
from sim.karpenter import (
    DisruptionMethods,
    PlannedNodeClaim,
    Simulator,
    creation_error,
    missing_static_nodes,
    node_claim,
    provision,
)
from sim.model.scenario import Verdict
from sim.model.units import format_rounded_duration
from sim.state.cluster import Cluster
from sim.state.pending import pending_pods
from sim.state.records import StateNode, WorkloadState


@dataclass(frozen=True)
class RunEnd:
    """How and when a run ended."""

    verdict: Verdict
    end_ms: int
    last_input_ms: int
    last_change_ms: int
    outstanding: dict[str, int]
    """Counts of pending pods, and of drifted, draining and missing nodes. The summary calls it `owed`."""
    work: list[str]
    """What was under way."""
    timers: list[str]
    """What was scheduled for after the end."""
    loop: Loop | None


def conclude(engine: Engine, timers: list[ScheduledTimer], loop: Loop | None, methods: DisruptionMethods) -> RunEnd:
    outstanding = _outstanding(engine.cluster)
    if missing := sum(missing_static_nodes(engine.karpenter).values()):
        outstanding["missing"] = missing
    work = _describe((timer for timer in timers if timer.kind == TimerKind.WORK), engine.now)
    if outstanding and not work and any(timer.kind == TimerKind.RETRY for timer in timers):
        work = _about_to_start(engine, methods)
    waits = (one for one in timers if one.kind in (TimerKind.WAIT, TimerKind.TOO_LATE) or one.timer.always_reported)
    return RunEnd(
        verdict=_verdict(loop, work, outstanding),
        end_ms=engine.now,
        last_input_ms=engine.last_input_ms,
        last_change_ms=engine.last_change_ms,
        outstanding=outstanding,
        work=work,
        timers=_describe(waits, engine.now),
        loop=loop,
    )


def _verdict(loop: Loop | None, work: list[str], outstanding: dict[str, int]) -> Verdict:
    if loop:
        return "oscillating"
    if work:
        return "unsettled"
    return "stuck" if outstanding else "converged"


def _outstanding(cluster: Cluster) -> dict[str, int]:
    """Counts what keeps the cluster from having converged. A node is draining from the moment that it expires."""
    counts = {
        "pending": sum(not pod.shape.gated for pod in pending_pods(cluster)),
        "drifted": sum(node.drifted and not node.deleting for node in cluster.nodes),
        "draining": sum(node.deleting or node.draining for node in cluster.nodes),
    }
    return {what: count for what, count in counts.items() if count}


def _about_to_start(engine: Engine, methods: DisruptionMethods) -> list[str]:
    """What the next pass would launch, if time ran out between two passes. A launch that would fail is not work."""
    karpenter = engine.karpenter

    def would_launch(claim: PlannedNodeClaim) -> bool:
        has_capacity = engine.provider.can_create(node_claim(karpenter, claim), engine.random)
        return has_capacity and not creation_error(karpenter, claim)

    claims = [claim for claim in provision(karpenter).claims if not all(pod.is_virtual for pod in claim.pods)]
    if any(map(would_launch, claims)):
        return ["a launch for pending pods"]
    methods.index.refresh()
    searches = (method.compute_command(Simulator(karpenter)) for method in (methods.static_drift, methods.drift))
    command = next((search.command for search in searches if search.command), None)
    return ["the replacement of a drifted node"] if command and all(map(would_launch, command.replacements)) else []


def _describe(timers: Iterable[ScheduledTimer], now_ms: int) -> list[str]:
    """One line for each timer: when it first fires, and for how many more subjects it is set."""
    ordered = sorted(timers, key=lambda scheduled: (scheduled.at_ms, _label(scheduled)))
    counts = Counter(scheduled.timer for scheduled in ordered)
    firsts = {scheduled.timer: scheduled for scheduled in reversed(ordered)}
    return [
        f"{_label(firsts[timer])} in {format_rounded_duration(firsts[timer].at_ms - now_ms)}"
        + (f" (and {count - 1} more)" if count > 1 else "")
        for timer, count in counts.items()
    ]


def _label(scheduled: ScheduledTimer) -> str:
    subject = scheduled.subject
    if isinstance(subject, StateNode):
        subject = f"node/{subject.name}"
    return scheduled.timer.label.format(subject.key if isinstance(subject, WorkloadState) else subject)
