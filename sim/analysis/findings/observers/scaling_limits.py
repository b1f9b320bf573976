"""Workloads that maxReplicas, admission or a NodePool's limits kept from scaling up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sim.analysis.findings.causes.pools import pools_at_their_limits
from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import called, counted
from sim.analysis.shortfall import Shortfall
from sim.model.autoscalers import Autoscaler
from sim.model.units import MINUTE, SECOND, format_rounded_duration
from sim.state import events
from sim.state.cluster import Cluster

_BRIEF_MS = 5 * MINUTE
"""A limit that applied for less time than this is not reported. A rollout or a drain often causes one."""


class _Limit(NamedTuple):
    """Something that keeps a workload from getting more pods."""

    workload: str
    kind: str
    """One of max-replicas, admission and limits."""
    responsible: str
    """The key of the object that sets it."""


class ScalingLimits:
    """Records for how long maxReplicas, admission or a NodePool's limits kept pods from each workload."""

    def __init__(self) -> None:
        self._since_ms: dict[_Limit, int] = {}
        self._lengths_ms = Counter[_Limit]()
        self._details: dict[_Limit, str] = {}
        self._maximums: dict[_Limit, int] = {}
        self._beyond_limits: dict[str, set[str]] = defaultdict(set)
        """The pods of each autoscaled workload that a NodePool's limits keep waiting."""

    def _begin(self, cluster: Cluster, limit: _Limit, detail: str) -> None:
        self._since_ms.setdefault(limit, cluster.now_ms)
        self._details[limit] = detail

    def _end(self, cluster: Cluster, workload: str, kind: str) -> None:
        for limit in [limit for limit in self._since_ms if limit.workload == workload and limit.kind == kind]:
            self._lengths_ms[limit] += cluster.now_ms - self._since_ms.pop(limit)

    def note_limited(self, cluster: Cluster, event: events.AutoscalerLimited) -> None:
        if event.limited and (autoscaler := autoscaler_of(cluster, event.workload)):
            limit = _Limit(event.workload, "max-replicas", autoscaler.key)
            self._maximums[limit] = autoscaler.max_replicas
            self._begin(cluster, limit, f"{autoscaler.max_replicas:,}")
        else:
            self._end(cluster, event.workload, "max-replicas")

    def note_object(self, cluster: Cluster, event: events.Event) -> None:
        """A maxReplicas ends with its autoscaler."""
        if self._since_ms and autoscaler_of(cluster, event.subject) is None:
            self._end(cluster, event.subject, "max-replicas")

    def note_refusal(self, cluster: Cluster, event: events.PodsRefused) -> None:
        spec = cluster.workloads[event.workload].spec
        owner = (spec and spec.parent) or event.workload
        self._end(cluster, owner, "admission")
        if event.by:
            self._begin(cluster, _Limit(owner, "admission", event.by), event.reason)

    def note_unplanned(self, cluster: Cluster, event: events.ProvisioningFailed) -> None:
        owner = cluster.pods[event.pod].spec.owner
        if autoscaler_of(cluster, owner) and (pools := pools_at_their_limits(event)):
            self._beyond_limits[owner].add(event.pod)
            self._begin(cluster, _Limit(owner, "limits", pools[0]), "")
        else:
            self.note_done_waiting(cluster, event)

    def note_done_waiting(self, cluster: Cluster, event: events.PodEvent) -> None:
        for owner in [owner for owner, pods in self._beyond_limits.items() if event.pod in pods]:
            self._beyond_limits[owner].remove(event.pod)
            if not self._beyond_limits[owner]:
                del self._beyond_limits[owner]
                self._end(cluster, owner, "limits")

    def findings(self, cluster: Cluster, shortfalls: dict[str, Shortfall]) -> Iterator[Finding]:
        for limit in self._details:
            if finding := self._finding(cluster, limit, shortfalls.get(limit.workload)):
                yield finding
        reported = {limit.workload for limit in self._details if limit.kind == "max-replicas"}
        yield from (finding for finding in _lowered_maximums(cluster) if finding.subject not in reported)

    def _finding(self, cluster: Cluster, limit: _Limit, shortfall: Shortfall | None) -> Finding | None:
        key = limit.workload
        goes_on = limit in self._since_ms and not cluster.workloads[key].deleted
        length_ms = self._lengths_ms[limit] + cluster.now_ms - self._since_ms.get(limit, cluster.now_ms)
        if not goes_on and length_ms < _BRIEF_MS:
            return None
        needed = shortfall.peak_needed if shortfall else 0
        is_beyond = needed > self._maximums.get(limit, 0)  # a target for a total value may ask for more than is needed
        cause = _cause(limit.kind, limit.responsible, self._details[limit], needed if is_beyond else 0)
        is_autoscaled = autoscaler_of(cluster, key) is not None or limit.kind != "admission"
        subject = f"The autoscaler of {called(key)}" if is_autoscaled else called(key)
        message = f"{subject} {_held_for(length_ms, goes_on=goes_on)}: {cause.text}."
        code = "autoscaler-held" if is_autoscaled else "pods-refused"
        impact = Impact.PENDING if goes_on and limit.kind == "admission" else Impact.HELD_BACK
        evidence = {"seconds": length_ms / SECOND, "peakNeeded": needed or None}
        # A bound that is lowered further applies for no longer than before, but keeps more pods away.
        pod_ms = max(length_ms, shortfall.missing_pod_ms if shortfall else 0)
        return Finding(code, key, impact, cause, message, max(1, pod_ms / SECOND), evidence=evidence)


def _lowered_maximums(cluster: Cluster) -> Iterator[Finding]:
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


def autoscaler_of(cluster: Cluster, key: str) -> Autoscaler | None:
    workload = cluster.workloads.get(key)
    return workload.spec.autoscaler if workload and workload.spec else None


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
