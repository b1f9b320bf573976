"""Workloads that are evicted repeatedly for little saving, and disruption that no budget limited."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.cluster_view import owner_of
from sim.analysis.findings.finding import BUDGETS, CONSOLIDATE_AFTER, Cause, Finding, Impact
from sim.analysis.findings.observers.disruptions import EvictionCause, disruption_of
from sim.analysis.phrases import an_hour, called, counted, listed
from sim.karpenter import UNLIMITED, allowed_disruptions
from sim.model.units import DOLLAR, HOUR, format_rounded_duration
from sim.state.cluster import Cluster
from sim.state.events import DisruptionStarted
from sim.state.records import LivePod

_MIN_EVICTIONS = 3
"""Churn needs at least this many evictions for each replica."""
_RECENT_MS = 2 * HOUR
"""Consolidation counts as churn only for pods that had run for less than this."""
_MIN_SAVING = DOLLAR / 20
"""An eviction that saves less than this before the pod's next is not worth it."""


@dataclass
class _Evictions:
    """The evictions of one workload for one cause, and what they saved."""

    count: int = 0
    replicas: int = 1
    stayed_ms: int = 0
    saving: float = 0
    """Its pods' shares of their commands' hourly savings."""

    @property
    def is_churn(self) -> bool:
        mean_saving = self.saving / self.count
        mean_hours = self.stayed_ms / self.count / HOUR
        return self.count >= _MIN_EVICTIONS * self.replicas and mean_saving * mean_hours < _MIN_SAVING


class Churn:
    """Counts evictions by workload and cause, and the nodes that were disrupted while no budget applied."""

    def __init__(self) -> None:
        self.unbounded: Counter[str] = Counter()
        """The most nodes of each pool that were leaving at once at a time when it had no limit."""
        self._shares: dict[str, float] = {}
        """What the last command of each node saves for each pod that it moves."""
        self._evictions: defaultdict[EvictionCause, defaultdict[str, _Evictions]] = defaultdict(
            lambda: defaultdict(_Evictions)
        )

    def command(self, cluster: Cluster, event: DisruptionStarted) -> None:
        self._shares.update(dict.fromkeys(event.nodes, max(0, event.saving) / max(1, event.pods)))
        epoch_ms = cluster.start_ms + cluster.now_ms
        for name in {cluster.nodes[node].pool for node in event.nodes}:
            pool = cluster.pools.get(name)
            if pool and event.pods and allowed_disruptions(pool, event.reason, 1, epoch_ms) == UNLIMITED:
                leaving = (
                    node
                    for node in cluster.nodes.marked_for_deletion.values()
                    if node.claim and not node.claim.terminating
                )
                self.unbounded[name] = max(self.unbounded[name], sum(node.pool == name for node in leaving))

    def evicted(self, cluster: Cluster, pod: LivePod) -> None:
        """Counts an eviction.

        Drift must move each pod once, so it counts only pods bound to an already drifted node.
        """
        disruption, node = disruption_of(cluster, pod), pod.node
        if node is None or node.claim is None or pod.workload is None or pod.bound_ms is None:
            return
        stayed_ms, drifted_ms = cluster.now_ms - pod.bound_ms, node.claim.drifted_ms
        again = disruption.kind == "drift" and drifted_ms is not None and pod.bound_ms > drifted_ms
        if again or (disruption.kind == "consolidation" and stayed_ms < _RECENT_MS):
            evictions = self._evictions[disruption][owner_of(pod)]
            evictions.count += 1
            evictions.replicas = max(evictions.replicas, pod.workload.desired)
            evictions.stayed_ms += stayed_ms
            evictions.saving += 0 if again else self._shares.get(node.id, 0)

    def findings(self) -> Iterator[Finding]:
        for disruption, by_owner in self._evictions.items():
            churned = {owner: evictions for owner, evictions in by_owner.items() if evictions.is_churn}
            if churned:
                worst_first = sorted(churned.items(), key=lambda item: -item[1].count / item[1].replicas)
                yield _finding(disruption, dict(worst_first))


def _finding(disruption: EvictionCause, churned: dict[str, _Evictions]) -> Finding:
    (owner, worst), *others = churned.items()
    pool = f"nodepool/{disruption.pool}"
    if disruption.kind == "drift":
        text = (
            f"drift replaces the nodes of {called(pool)} in turn, and evicted pods land on nodes that are also drifted"
        )
        advice = "Raise the budget for Drifted, or cordon the drifted nodes."
        cause = Cause("drifted-destinations", pool, BUDGETS, text, advice)
    else:
        text = (
            f"consolidation of {called(pool)} acts on any saving, however small, and each eviction saved "
            f"about {an_hour(worst.saving / worst.count)}"
        )
        advice = (
            "Lengthen consolidateAfter, use consolidationPolicy: Balanced, or allow Underutilized only in quiet hours."
        )
        cause = Cause("eager-consolidation", pool, CONSOLIDATE_AFTER, text, advice)
    more = f" The same happens to {listed(called(other) for other, _ in others)}." if others else ""
    message = (
        f"{called(owner)} was evicted {worst.count:,} times with at most {counted(worst.replicas, 'replica')}, "
        f"and its pods ran for only {format_rounded_duration(worst.stayed_ms // worst.count)} on average: {text}.{more}"
    )
    total = sum(evictions.count for evictions in churned.values())
    return Finding("churn", owner, Impact.CHURN, cause, message, total, affected=tuple(churned))
