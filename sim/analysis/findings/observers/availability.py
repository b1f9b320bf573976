"""Workloads that fell below their PDB or to no ready pod, or could not replace their pods for a long time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.findings.causes.replicas import IDLE_COUNT, autoscaled_floor, how_to_add_replicas
from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.findings.observers.disruptions import POOL_FIELDS, EvictionCause, disruption_of, undrained
from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.phrases import called, counted, listed
from sim.kube.eviction import desired_healthy
from sim.model.labels import ZONE
from sim.model.plain import Json
from sim.model.units import MINUTE, SECOND, format_duration, format_rounded_duration
from sim.model.workloads import Workload
from sim.state.cluster import Cluster
from sim.state.events import Event
from sim.state.events.pods import INTENDED
from sim.state.records import LivePod, WorkloadState

_RESTART_MS = 5 * MINUTE
_LONG_SHORTFALL_MS = 15 * MINUTE

_Key = tuple[WorkloadState, str]
"""A workload, and the minimum that it may fall below: the name of a PDB, or one of the following."""
_ONE_POD, _ALL_PODS = "", "*"


@dataclass
class AvailabilityGap:
    """A period in which a workload had fewer ready pods than its PDB requires, than it wants, or had none."""

    workload: WorkloadState
    pdb: str
    """Or `_ONE_POD` or `_ALL_PODS`."""
    disruption: EvictionCause
    from_ms: int
    desired: int
    minimum: int
    lowest: int
    spec: Workload | None
    """As it was when the period began."""
    to_ms: int | None = None
    """When it was back at its minimum."""
    recovered_ms: int | None = None
    """When all of its pods were ready again."""
    held_by: Cause | None = None
    """What kept its new pods pending for most of the period, as the cluster was then."""

    @property
    def code(self) -> str:
        return {_ONE_POD: "workload-down", _ALL_PODS: "workload-short"}.get(self.pdb, "below-pdb")

    def length_ms(self, now_ms: int) -> int:
        return (now_ms if self.to_ms is None else self.to_ms) - self.from_ms


class Availability:
    """Records availability gaps. Only the loss of a ready pod starts one, so a scale-up or a rollout never does."""

    def __init__(self, waits: PendingWaits) -> None:
        self._waits = waits
        self.open: dict[_Key, AvailabilityGap] = {}
        """The gaps of workloads that do not yet have all of their pods ready again."""
        self.gaps: list[AvailabilityGap] = []

    def lose(self, cluster: Cluster, pod: LivePod, *, was_ready: bool) -> None:
        workload = pod.workload
        if self.open:
            self.recover(cluster, pod)
        if not workload or not was_ready or pod.deletion_reason in INTENDED or workload.lowest_ready is None:
            return
        is_placeholder = pod.shape.priority < 0 and pod.deletion_reason == "preempted"
        if pod.shape.run_ms is not None or workload.deleted or is_placeholder:
            return
        for key in _keys(cluster, pod):
            ready, minimum = _ready_and_minimum(cluster, key)
            if ready < minimum:
                gap = self.open.get(key)
                if gap is None or gap.to_ms is not None:
                    desired = max(1, workload.desired)
                    gap = AvailabilityGap(
                        *key, disruption_of(cluster, pod), cluster.now_ms, desired, minimum, ready, workload.spec
                    )
                    self.open[key] = gap
                    self.gaps.append(gap)
                gap.lowest = min(gap.lowest, ready)

    def recover(self, cluster: Cluster, pod: LivePod) -> None:
        """Updates the gaps of a pod's workload, except any that began in this instant.

        A trace replaces an evicted pod a moment later, which must not end the gap at once.
        """
        for key in _keys(cluster, pod):
            if key in self.open and self.open[key].from_ms < cluster.now_ms:
                self._update(cluster, key)

    def review(self, cluster: Cluster, _: Event) -> None:
        for key in list(self.open):
            self._update(cluster, key)

    def _update(self, cluster: Cluster, key: _Key) -> None:
        gap, workload = self.open[key], key[0]
        ready, minimum = _ready_and_minimum(cluster, key)
        is_recovered = workload.ready >= workload.desired
        if gap.to_ms is None and (ready >= minimum or not workload.desired):
            gap.to_ms = cluster.now_ms
        if is_recovered and gap.to_ms is not None:
            gap.recovered_ms = cluster.now_ms
            del self.open[key]

    def findings(self, cluster: Cluster) -> Iterator[Finding]:
        gaps = [gap for gap in self.gaps if gap.to_ms != gap.from_ms and (gap.pdb != _ALL_PODS or _was_long(gap))]
        for gap in gaps:
            wait = self._waits.longest(gap.workload.key, gap.from_ms, gap.from_ms + gap.length_ms(cluster.now_ms))
            gap.held_by = wait.cause if wait and wait.cause.advice else None
        told = {(gap.workload, gap.held_by) for gap in gaps if gap.pdb != _ALL_PODS}
        groups: defaultdict[tuple[str, EvictionCause, str], list[AvailabilityGap]] = defaultdict(list)
        for gap in gaps:
            if gap.pdb != _ALL_PODS or (gap.held_by and (gap.workload, gap.held_by) not in told):
                groups[gap.code, gap.disruption, gap.held_by.kind if gap.held_by else ""].append(gap)
        return (_finding(gaps, cluster.now_ms) for gaps in groups.values())


def _was_long(gap: AvailabilityGap) -> bool:
    """Whether it was long and is over. Pods that are still pending at the end have a finding of their own."""
    return gap.to_ms is not None and gap.to_ms - gap.from_ms >= _LONG_SHORTFALL_MS


def _keys(cluster: Cluster, pod: LivePod) -> list[_Key]:
    names = [_ONE_POD, _ALL_PODS, *(pdb.spec.name for pdb in cluster.pdb_index.selecting(pod.shape))]
    return [(pod.workload, name) for name in names] if pod.workload else []


def _ready_and_minimum(cluster: Cluster, key: _Key) -> tuple[int, int]:
    """How many pods are ready, and the least that should be."""
    workload, name = key
    if name in (_ONE_POD, _ALL_PODS):
        return workload.ready, 1 if name == _ONE_POD else workload.desired
    pdb = cluster.pdbs.get(name)
    return (pdb.healthy, desired_healthy(pdb)) if pdb else (0, 0)


def _finding(gaps: list[AvailabilityGap], now_ms: int) -> Finding:
    worst = max(gaps, key=lambda gap: (gap.desired > 1, gap.length_ms(now_ms)))
    subject, length_ms = worst.workload.key, worst.length_ms(now_ms)
    name = called(subject)
    when = f"for {format_rounded_duration(length_ms)}, starting at {format_duration(worst.from_ms)}"
    if worst.pdb == _ALL_PODS:
        impact = Impact.HELD_BACK
        state = f"fell to {worst.lowest} of {worst.desired} ready, and was short"
    elif worst.pdb:
        impact = Impact.BELOW_PDB
        pdb = called(f"pdb/{worst.pdb}")
        state = f"fell to {worst.lowest} of {worst.desired} ready, below the {worst.minimum} that {pdb} requires,"
    else:
        impact = _impact_of(worst, length_ms)
        state = "had no ready pod" if worst.desired == 1 else f"had none of its {worst.desired} pods ready"
    recovery_ms = None if worst.recovered_ms is None else worst.recovered_ms - worst.from_ms
    recovery = _recovery(recovery_ms)
    others = [called(gap.workload.key) for gap in gaps if gap is not worst]
    more = f" The same happened {counted(len(others), 'more time')}, to {listed(others)}." if others else ""
    cause = _cause(worst)
    evidence = {
        "atSeconds": worst.from_ms / SECOND,
        "seconds": length_ms / SECOND,
        "recoverySeconds": recovery_ms and recovery_ms / SECOND,
        "lowestReady": worst.lowest,
        "times": len(gaps),
    }
    message = f"{name} {state} {when}: {cause.text}. {recovery}.{more}"
    affected = tuple(dict.fromkeys([subject, *(gap.workload.key for gap in gaps)]))
    total = sum(gap.length_ms(now_ms) for gap in gaps) / SECOND
    return Finding(
        worst.code, subject, impact, cause, message, total, affected=affected, evidence=evidence, longest_ms=length_ms
    )


def _recovery(length_ms: int | None) -> str:
    if length_ms is None:
        return "It had not recovered by the end of the run"
    return f"It took {format_rounded_duration(length_ms)} to recover fully"


def _impact_of(gap: AvailabilityGap, length_ms: int) -> Impact:
    """How much an outage matters. A short, planned restart of a single replica is expected, and ranks last."""
    if gap.disruption.voluntary and gap.desired == 1 and length_ms < _RESTART_MS:
        return Impact.SLIGHT
    return Impact.BRIEF_OUTAGE if gap.disruption.voluntary and length_ms < MINUTE else Impact.DOWN


def _is_spread(workload: WorkloadState) -> bool:
    spreads = workload.spec.template.spreads if workload.spec else ()
    return any(spread.key == ZONE and spread.hard for spread in spreads)


def _cause(gap: AvailabilityGap) -> Cause:
    disruption = gap.disruption
    pool = gap.disruption.pool
    key = gap.workload.key
    text = str(disruption)
    facts = {"nodePool": pool, "pdb": gap.pdb, "replicas": gap.desired}
    if gap.held_by:
        return gap.held_by.after(f"{text}. Its new pods then stayed pending")
    if disruption.kind == "undrained":
        return undrained(disruption, key)
    if gap.pdb and disruption.kind == "reclaimed":
        text = (
            f"interrupted nodes of NodePool {pool} are reclaimed two minutes after the notice. The PDB allowed too "
            f"few evictions in that time, and the rest were lost with their instances"
        )
        advice = (
            "Let the PDB allow more evictions at once, shorten the pods' start-up, or keep some of them on on-demand "
            "nodes."
        )
    elif disruption.kind == "grace-period":
        advice = "Lengthen the terminationGracePeriod, or remove what blocks the drain."
    elif disruption.kind == "failure" and gap.desired > 1 and _is_spread(gap.workload):
        advice = (
            "Its pods are already spread. Run enough replicas to lose a zone's share, or replace pods sooner than the "
            "default five minutes with a shorter tolerationSeconds for node.kubernetes.io/unreachable."
        ) + how_to_add_replicas(gap.spec)
    elif gap.pdb:
        advice = "A PDB protects only against evictions. Run more replicas, spread over nodes and zones."
        advice += how_to_add_replicas(gap.spec)
    elif gap.desired == 1:
        text += ". It has one replica, which is evicted before its replacement starts"
        return _one_replica(gap, text, facts)
    elif disruption.voluntary or disruption.kind == "interruption":
        text += ", and no PDB kept any of its pods running"
        return Cause("no-pdb", key, "", text, f"Give {called(key)} a PDB of maxUnavailable: 1.", facts)
    else:
        advice = "Spread its pods over more nodes and zones."
    if disruption.kind in POOL_FIELDS:
        return Cause(disruption.kind, f"nodepool/{pool}", POOL_FIELDS[disruption.kind], text, advice, facts)
    return Cause(disruption.kind, key, "", text, advice, facts)


def _one_replica(gap: AvailabilityGap, text: str, facts: Json) -> Cause:
    floor, autoscaler = autoscaled_floor(gap.spec), gap.spec and gap.spec.autoscaler
    if not (floor and autoscaler):
        advice = "Run two replicas under a PDB of maxUnavailable: 1."
        return Cause("one-replica", gap.workload.key, "spec.replicas", text, advice, facts)
    step = f"Remove {floor}" if floor.field == IDLE_COUNT else f"Set {floor} to 2"
    if autoscaler.max_replicas < 2 and not autoscaler.is_paused:
        step += f", raise its {floor.field.replace('spec.min', 'max')} to match"
    advice = f"{step}, and give {called(gap.workload.key)} a PDB of maxUnavailable: 1."
    return Cause("one-replica", floor.key, floor.field, text, advice, facts)
