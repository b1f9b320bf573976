"""The verdict of a run, and what was still pending, drifted, draining or scheduled when it ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sim.engine.controller import Timer, TimerKind
from sim.engine.oscillation import Loop
from sim.engine.world import World
from sim.karpenter import (
    DisruptionMethods,
    PlannedNodeClaim,
    Simulator,
    exceeded_limit,
    node_claim,
    provision,
)
from sim.model.scenario import Verdict
from sim.model.units import format_duration
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode, WorkloadState

_EXPIRY = "the expiry"


@dataclass(frozen=True)
class RunEnd:
    """How and when a run ended."""

    verdict: Verdict
    end_ms: int
    last_input_ms: int
    last_change_ms: int
    owed: dict[str, int]
    """Counts of pending pods, and of drifted and draining nodes."""
    work: list[str]
    """What was under way."""
    timers: list[str]
    """What was scheduled for after the end."""
    loop: Loop | None


def conclude(world: World, timers: list[Timer], loop: Loop | None, methods: DisruptionMethods) -> RunEnd:
    owed = owed_by(world.cluster)
    work = _name((timer for timer in timers if timer.kind == TimerKind.WORK), world.now)
    if owed and not work and any(timer.kind == TimerKind.RETRY for timer in timers):
        work = _about_to_start(world, methods)
    waits = (timer for timer in timers if timer.kind in (TimerKind.WAIT, TimerKind.TOO_LATE) or timer.what == _EXPIRY)
    verdict = _verdict(loop, work, owed)
    return RunEnd(
        verdict, world.now, world.last_input_ms, world.last_change_ms, owed, work, _name(waits, world.now), loop
    )


def _verdict(loop: Loop | None, work: list[str], owed: dict[str, int]) -> Verdict:
    if loop:
        return "oscillating"
    if work:
        return "unsettled"
    return "stuck" if owed else "converged"


def owed_by(cluster: Cluster) -> dict[str, int]:
    """An expired node is draining from the moment that it expires."""
    counts = {
        "pending": sum(not pod.shape.gated for pod in cluster.unbound.values()),
        "drifted": sum(node.drifted and not node.deleting for node in cluster.nodes),
        "draining": sum(node.deleting or node.draining for node in cluster.nodes),
    }
    return {what: count for what, count in counts.items() if count}


def _about_to_start(world: World, methods: DisruptionMethods) -> list[str]:
    """Time may run out between two passes. What the next would start is work, unless its launch would fail."""
    karpenter = world.karpenter

    def would_launch(claim: PlannedNodeClaim) -> bool:
        has_capacity = world.provider.can_create(node_claim(karpenter, claim), world.random)
        return has_capacity and not exceeded_limit(karpenter, claim.pool)

    if any(map(would_launch, provision(karpenter).claims)):
        return ["a launch for pending pods"]
    methods.index.refresh()
    command = methods.drift.compute_command(Simulator(karpenter)).command
    return ["the replacement of a drifted node"] if command and all(map(would_launch, command.replacements)) else []


def _name(timers: Iterable[Timer], now_ms: int) -> list[str]:
    """The first of each kind, and how many more there are."""
    ordered = sorted(timers, key=lambda timer: (timer.at_ms, timer.what, _subject(timer)))
    counts = Counter(timer.what for timer in ordered)
    firsts = {timer.what: timer for timer in reversed(ordered)}
    return [
        f"{_describe(firsts[what])} in {format_duration(firsts[what].at_ms - now_ms)}"
        + (f" (and {count - 1} more)" if count > 1 else "")
        for what, count in counts.items()
    ]


def _describe(timer: Timer) -> str:
    return f"{timer.subject} expires" if timer.what == _EXPIRY else f"{timer.what}{_subject(timer)}"


def _subject(timer: Timer) -> str:
    subject = timer.subject
    if isinstance(subject, WorkloadState):
        return f" of {subject.key}"
    return f" of {subject}" if isinstance(subject, LivePod | StateNode | str) else ""
