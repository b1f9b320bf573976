"""Autoscalers that keep launching and removing nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.findings.observers.scaling_limits import autoscaler_of
from sim.analysis.phrases import called, counted
from sim.engine.verdict import RunEnd
from sim.model.autoscalers import ON_SCHEDULE, Autoscaler
from sim.model.units import MINUTE, SECOND, format_duration, format_rounded_duration
from sim.state import events
from sim.state.cluster import Cluster

_FLAP_MS = 30 * MINUTE
"""A scale-down counts as a flap if the autoscaler has to scale up again within this time."""
_MIN_FLAPS = 3


@dataclass
class _ScalingHistory:
    """The recent scale-ups and scale-downs of one autoscaled workload."""

    replicas: int
    down_ms: int | None = None
    """When it was last scaled down, unless it has been scaled up since."""
    deletions: int = 0
    """How many nodes had been consolidated by then."""
    gap_ms: int | None = None
    """How soon it came back up, if nodes were removed in between and none has been launched for it yet."""
    longest_gap_ms: int = 0
    flaps: int = 0
    launches: int = 0
    is_launching: bool = False


class Flapping:
    """Counts the times that nodes were removed after a scale-down, and launched again for a scale-up soon after."""

    def __init__(self) -> None:
        self._histories: dict[str, _ScalingHistory] = {}

    def note_scaled(self, cluster: Cluster, event: events.WorkloadScaled) -> None:
        if not event.by:
            return
        history = self._histories.setdefault(event.workload, _ScalingHistory(event.replicas))
        deletions = cluster.ledger.deletions["empty"] + cluster.ledger.deletions["underutilized"]
        if event.replicas < history.replicas:
            if history.down_ms is None:
                history.deletions = deletions
            history.down_ms = cluster.now_ms
            history.gap_ms = None
            history.is_launching = False
        elif history.down_ms is not None:
            gap_ms, history.down_ms = cluster.now_ms - history.down_ms, None
            is_flap = gap_ms <= _FLAP_MS and deletions > history.deletions and event.reason != ON_SCHEDULE
            history.gap_ms = gap_ms if is_flap else None
        history.replicas = event.replicas

    def note_claim(self, cluster: Cluster, event: events.NodeClaimCreated) -> None:
        pods = filter(None, map(cluster.unbound.get, event.pods)) if self._histories else ()
        for history in filter(None, map(self._histories.get, {pod.spec.owner for pod in pods})):
            if history.gap_ms is not None:
                history.longest_gap_ms = max(history.longest_gap_ms, history.gap_ms)
                history.flaps = history.flaps + 1
                history.gap_ms = None
                history.is_launching = True
            history.launches += history.is_launching

    def findings(self, cluster: Cluster, ending: RunEnd) -> Iterator[Finding]:
        for key, history in self._histories.items():
            loop = ending.loop if ending.loop and ending.loop.workload == key else None
            if (autoscaler := autoscaler_of(cluster, key)) is None or not (loop or history.flaps >= _MIN_FLAPS):
                continue
            if loop:
                period = format_rounded_duration(loop.period_ms)
                text = f"under a constant load, it scales up and down again every {period}"
            else:
                text = (
                    f"{counted(history.flaps, 'time')}, nodes were removed after it scaled down, "
                    f"and it scaled up again within {format_rounded_duration(history.longest_gap_ms)}, "
                    f"which launched {counted(history.launches, 'node')} in all"
                )
            cause = _flapping_cause(autoscaler, text, loop.period_ms if loop else history.longest_gap_ms)
            message = f"The autoscaler of {called(key)} flaps: {text}."
            evidence = {"flaps": history.flaps, "launches": history.launches}
            impact = Impact.LOOP if loop else Impact.CHURN
            yield Finding("autoscaler-flapping", key, impact, cause, message, max(1, history.flaps), evidence=evidence)


def _flapping_cause(autoscaler: Autoscaler, text: str, gap_ms: int) -> Cause:
    window_ms = min(60, (autoscaler.rules.down.window_ms + gap_ms) // MINUTE + 2) * MINUTE
    place = "spec.advanced.horizontalPodAutoscalerConfig" if autoscaler.keda else "spec"
    advice = (
        f"Set behavior.scaleDown.stabilizationWindowSeconds of {called(autoscaler.key)} to {window_ms // SECOND}"
        f"{', and its cooldownPeriod too' if autoscaler.keda and not autoscaler.min_replicas else ''}, "
        f"or give the NodePool a consolidateAfter of {format_duration((gap_ms // MINUTE + 2) * MINUTE)} or more."
    )
    return Cause("flapping", autoscaler.key, f"{place}.behavior.scaleDown.stabilizationWindowSeconds", text, advice)
