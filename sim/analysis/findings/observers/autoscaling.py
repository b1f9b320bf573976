"""Autoscalers that could not deliver what their load needed, or that keep launching and removing nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import called, counted
from sim.analysis.shortfall import Shortfall
from sim.engine.verdict import RunEnd
from sim.model.autoscalers import ON_SCHEDULE, Autoscaler
from sim.model.units import MINUTE, SECOND, format_duration, format_rounded_duration
from sim.state import events
from sim.state.cluster import Cluster

_BRIEF_MS = 5 * MINUTE
"""A hold that ended sooner than this is not reported. A rollout or a drain often causes one."""
_FLAP_MS = 30 * MINUTE
"""A scale-down counts as a flap if the autoscaler has to scale up again within this time."""
_MIN_FLAPS = 3

_Hold = tuple[str, str, str]
"""A workload, the kind of cause that holds it back, and the object responsible."""


class Holds:
    """Records for how long maxReplicas, admission or a NodePool's limits kept pods from each workload."""

    def __init__(self) -> None:
        self._since_ms: dict[_Hold, int] = {}
        self._lengths_ms = Counter[_Hold]()
        self._details: dict[_Hold, str] = {}
        self._beyond_limits: dict[str, set[str]] = defaultdict(set)
        """The pods of each autoscaled workload that a NodePool's limits keep waiting."""

    def _begin(self, cluster: Cluster, hold: _Hold, detail: str) -> None:
        self._since_ms.setdefault(hold, cluster.now_ms)
        self._details[hold] = detail

    def _end(self, cluster: Cluster, workload: str, kind: str) -> None:
        for hold in [hold for hold in self._since_ms if hold[:2] == (workload, kind)]:
            self._lengths_ms[hold] += cluster.now_ms - self._since_ms.pop(hold)

    def note_limited(self, cluster: Cluster, event: events.AutoscalerLimited) -> None:
        if event.limited and (autoscaler := _autoscaler_of(cluster, event.workload)):
            self._begin(cluster, (event.workload, "max-replicas", autoscaler.key), f"{autoscaler.max_replicas:,}")
        else:
            self._end(cluster, event.workload, "max-replicas")

    def note_object(self, cluster: Cluster, event: events.Event) -> None:
        """A hold ends with its autoscaler."""
        if self._since_ms and _autoscaler_of(cluster, event.subject) is None:
            self._end(cluster, event.subject, "max-replicas")

    def note_refusal(self, cluster: Cluster, event: events.PodsRefused) -> None:
        spec = cluster.workloads[event.workload].spec
        owner = (spec and spec.parent) or event.workload
        self._end(cluster, owner, "admission")
        if event.by:
            self._begin(cluster, (owner, "admission", event.by), event.reason)

    def note_unplanned(self, cluster: Cluster, event: events.ProvisioningFailed) -> None:
        owner = cluster.pods[event.pod].spec.owner
        if _autoscaler_of(cluster, owner) and (pool := _pool_at_its_limits(cluster, event.reason)):
            self._beyond_limits[owner].add(event.pod)
            self._begin(cluster, (owner, "limits", pool), "")
        else:
            self.note_done_waiting(cluster, event)

    def note_done_waiting(self, cluster: Cluster, event: events.PodEvent) -> None:
        for owner in [owner for owner, pods in self._beyond_limits.items() if event.pod in pods]:
            self._beyond_limits[owner].remove(event.pod)
            if not self._beyond_limits[owner]:
                del self._beyond_limits[owner]
                self._end(cluster, owner, "limits")

    def findings(self, cluster: Cluster, shortfalls: dict[str, Shortfall]) -> Iterator[Finding]:
        for hold, detail in self._details.items():
            (key, kind, responsible), goes_on = hold, hold in self._since_ms and not cluster.workloads[hold[0]].deleted
            length_ms = self._lengths_ms[hold] + cluster.now_ms - self._since_ms.get(hold, cluster.now_ms)
            if not goes_on and length_ms < _BRIEF_MS:
                continue
            needed = shortfalls[key].peak_needed if key in shortfalls else 0
            cause = _cause(kind, responsible, detail, needed)
            is_autoscaled = _autoscaler_of(cluster, key) is not None or kind != "admission"
            subject = f"The autoscaler of {called(key)}" if is_autoscaled else called(key)
            message = f"{subject} {_held_for(length_ms, goes_on=goes_on)}: {cause.text}."
            code = "autoscaler-held" if is_autoscaled else "pods-refused"
            impact = Impact.PENDING if goes_on and kind == "admission" else Impact.HELD_BACK
            evidence = {"seconds": length_ms / SECOND, "peakNeeded": needed or None}
            # A bound that is lowered further holds for no longer than before, but keeps more pods away.
            pod_ms = max(length_ms, shortfalls[key].missing_pod_ms if key in shortfalls else 0)
            yield Finding(code, key, impact, cause, message, max(1, pod_ms / SECOND), evidence=evidence)
        told = {key for key, kind, _ in self._details if kind == "max-replicas"}
        yield from (finding for finding in _cut_back(cluster) if finding.subject not in told)


def _cut_back(cluster: Cluster) -> Iterator[Finding]:
    """With no load, the replicas of the input are all that is known of the need."""
    for key, workload in cluster.workloads.items():
        autoscaler = workload.spec and workload.spec.autoscaler
        if not (autoscaler and autoscaler.outgrown) or autoscaler.reads(workload.load):
            continue
        most, needed = autoscaler.max_replicas, autoscaler.outgrown
        text = f"its maximum is lowered to {most:,}, below the {needed:,} replicas that it had scaled to"
        cause = replace(_cause("max-replicas", autoscaler.key, str(most), needed), text=text)
        message = f"The autoscaler of {called(key)} is held back: {text}."
        evidence = {"seconds": cluster.now_ms / SECOND, "peakNeeded": needed}
        yield Finding("autoscaler-held", key, Impact.HELD_BACK, cause, message, needed - most, evidence=evidence)


def _held_for(length_ms: int, *, goes_on: bool) -> str:
    length = format_rounded_duration(length_ms)
    if not goes_on:
        return f"was held back for {length}"
    return f"is held back, and has been for {length} in all" if length_ms >= _BRIEF_MS else "is held back"


def _autoscaler_of(cluster: Cluster, key: str) -> Autoscaler | None:
    workload = cluster.workloads.get(key)
    return workload.spec.autoscaler if workload and workload.spec else None


def _pool_at_its_limits(cluster: Cluster, reason: str) -> str | None:
    """The event has only the text of Karpenter's refusals, each of which ends with the name of its NodePool."""
    parts = [part for part in reason.split("; ") if "limit" in part]
    pools = (pool for pool in cluster.pools.values() if pool.limits)
    return next(
        (pool.key for pool in pools if any(part.rstrip(")").endswith(f"NodePool {pool.name}") for part in parts)), None
    )


def _cause(kind: str, responsible: str, detail: str, needed: int) -> Cause:
    name = called(responsible)
    if kind == "max-replicas":
        field = "maxReplicas" if responsible.startswith("hpa/") else "maxReplicaCount"
        text = f"it reached its {field} of {detail}" + (
            f", and the load needed up to {counted(needed, 'pod')}" if needed else ""
        )
        advice = f"Raise the {field} of {name}" + (f" to at least {needed:,}." if needed else ".")
        return Cause(kind, responsible, f"spec.{field}", text, advice)
    if kind == "limits":
        text = f"its new pods wait, because {name} has reached its limits"
        return Cause(kind, responsible, "spec.limits", text, f"Raise the limits of {name}.")
    if responsible.startswith(("priorityclass/", "runtimeclass/")):
        text = f"its new pods are refused, because they name {responsible}, and {detail}"
        return Cause("deleted-class", responsible, "", text, f"Keep {responsible} until no workload names it.")
    text = f"{name} refuses its new pods, because {detail}"
    if responsible.startswith("limitrange/"):
        advice = f"Change the resources of the pods, or the bounds of {name}."
        return Cause("limit-range", responsible, "spec.limits", text, advice)
    if detail.startswith("every container"):
        advice = "State those for every container, or give the namespace a LimitRange with defaults."
        return Cause("quota", responsible, "spec.hard", text, advice)
    return Cause("quota", responsible, "spec.hard", text, f"Raise the quota in {name}, or lower what the pods ask for.")


@dataclass
class _Swings:
    """The ups and downs of one autoscaled workload."""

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
        self._swings: dict[str, _Swings] = {}

    def note_scaled(self, cluster: Cluster, event: events.WorkloadScaled) -> None:
        if not event.by:
            return
        swings = self._swings.setdefault(event.workload, _Swings(event.replicas))
        deletions = cluster.ledger.deletions["empty"] + cluster.ledger.deletions["underutilized"]
        if event.replicas < swings.replicas:
            if swings.down_ms is None:
                swings.deletions = deletions
            swings.down_ms, swings.gap_ms, swings.is_launching = cluster.now_ms, None, False
        elif swings.down_ms is not None:
            gap_ms, swings.down_ms = cluster.now_ms - swings.down_ms, None
            is_flap = gap_ms <= _FLAP_MS and deletions > swings.deletions and event.reason != ON_SCHEDULE
            swings.gap_ms = gap_ms if is_flap else None
        swings.replicas = event.replicas

    def note_claim(self, cluster: Cluster, event: events.NodeClaimCreated) -> None:
        pods = filter(None, map(cluster.unbound.get, event.pods)) if self._swings else ()
        for swings in filter(None, map(self._swings.get, {pod.spec.owner for pod in pods})):
            if swings.gap_ms is not None:
                swings.longest_gap_ms = max(swings.longest_gap_ms, swings.gap_ms)
                swings.flaps, swings.gap_ms, swings.is_launching = swings.flaps + 1, None, True
            swings.launches += swings.is_launching

    def findings(self, cluster: Cluster, ending: RunEnd) -> Iterator[Finding]:
        for key, swings in self._swings.items():
            loop = ending.loop if ending.loop and ending.loop.workload == key else None
            if (autoscaler := _autoscaler_of(cluster, key)) is None or not (loop or swings.flaps >= _MIN_FLAPS):
                continue
            if loop:
                period = format_rounded_duration(loop.period_ms)
                text = f"under a constant load, it scales up and down again every {period}"
            else:
                text = (
                    f"{counted(swings.flaps, 'time')}, nodes were removed after it scaled down, and it scaled up again "
                    f"within {format_rounded_duration(swings.longest_gap_ms)}, "
                    f"which launched {counted(swings.launches, 'node')} in all"
                )
            cause = _flapping_cause(autoscaler, text, loop.period_ms if loop else swings.longest_gap_ms)
            message = f"The autoscaler of {called(key)} flaps: {text}."
            evidence = {"flaps": swings.flaps, "launches": swings.launches}
            impact = Impact.LOOP if loop else Impact.CHURN
            yield Finding("autoscaler-flapping", key, impact, cause, message, max(1, swings.flaps), evidence=evidence)


def _flapping_cause(autoscaler: Autoscaler, text: str, gap_ms: int) -> Cause:
    window_ms = min(60, (autoscaler.rules.down.window_ms + gap_ms) // MINUTE + 2) * MINUTE
    place = "spec.advanced.horizontalPodAutoscalerConfig" if autoscaler.keda else "spec"
    advice = (
        f"Set behavior.scaleDown.stabilizationWindowSeconds of {called(autoscaler.key)} to {window_ms // SECOND}"
        f"{', and its cooldownPeriod too' if autoscaler.keda and not autoscaler.min_replicas else ''}, "
        f"or give the NodePool a consolidateAfter of {format_duration((gap_ms // MINUTE + 2) * MINUTE)} or more."
    )
    return Cause("flapping", autoscaler.key, f"{place}.behavior.scaleDown.stabilizationWindowSeconds", text, advice)
