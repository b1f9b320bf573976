"""One pass over a run's events, which feeds every series."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from sim.analysis.explain.features import describe_features, uses_features
from sim.analysis.history import StoredRun
from sim.analysis.summary import figures_of
from sim.collector import collector_paused
from sim.model.plain import Json
from sim.model.pods import PodShape
from sim.model.units import DOLLAR
from sim.report.series.constraints import ConstraintSeries
from sim.report.series.nodes import NodeSeries
from sim.report.series.steps import Steps
from sim.state import events
from sim.state.cluster import Cluster, own_pods
from sim.state.records import LivePod

_UNSEEN = (
    *(events.LoadChanged, events.AutoscalerLimited),
    *(events.PodUnschedulable, events.PodNominated, events.ProtectionEnded, events.EvictionBlocked),
    *(events.NodesAwaited, events.NodesNominated, events.DisruptionProposed, events.DisruptionRejected),
    *(events.InterruptionSent, events.InterruptionHandled, events.InterruptionDropped),
)
"""They change nothing that a series or a figure of the summary reads, so they are not even fetched."""

_ONLY_FOR_FIGURES = (events.ProvisioningFailed, events.ReplicaSetScaled)
"""A finished run has those figures already."""


class RunSeries:
    """All the time series of one run."""

    def __init__(self, run: StoredRun, constraints: Iterable[Json]) -> None:
        self.run = run
        self.end_ms = run.end_ms
        self.summary = run.summary
        """That of an unfinished run gains the figures that follow from its events."""
        self.running = Steps()
        """Bound pods that are not terminating, other than those of DaemonSets."""
        self.ready = Steps()
        """Those of the running pods that are Ready."""
        self.pending = Steps()
        self.waits_ms: Counter[int] = Counter()
        """How many pods waited each length of time to be bound."""
        self.nodes = NodeSeries()
        self.price_of_a_dollar = DOLLAR / share if (share := 1 - run.scenario.cloud.discount) else math.inf
        """What to divide a price by, for the dollars on the bill after any discount."""
        self.drift_blocks: Counter[str] = Counter()
        """How many drifted nodes each reason blocks at the end."""
        self.features: list[str] = []
        """What each static pool, capacity buffer and NodeOverlay does at the end."""
        self.constraints = [ConstraintSeries(entry, run.end_ms) for entry in constraints]


def series_of(run: StoredRun, constraints: Iterable[Json] = ()) -> RunSeries:
    """`constraints` are the entries of a summary's `constraints` to follow."""
    series = RunSeries(run, constraints)
    with collector_paused():
        over_events = _Pass(series)
        over_events.fold()
    if uses_features(over_events.cluster):
        series.features = describe_features(run.provider(over_events.cluster))
    return series


class _Pass:
    """One pass over a run's events, which fills a `RunSeries`."""

    def __init__(self, series: RunSeries) -> None:
        self.series = series
        self.nodes = series.nodes
        self.cluster = Cluster.of(series.run.scenario)
        self.placed: dict[str, LivePod] = {}
        """The bound pods: the cluster has forgotten one by the time that we hear of its removal."""
        self.running: set[LivePod] = set()
        self.ready: set[LivePod] = set()
        self.stale: dict[ConstraintSeries, None] = {}
        """The constraints whose counts may have changed since they were last taken, as an ordered set."""
        self.counted_by: dict[PodShape, dict[ConstraintSeries, None]] = {}
        """The constraints that count pods of each shape."""
        self.handlers: dict[type, Callable[[Any], None]] = {
            events.PodCreated: lambda event: self._place(event.pod.key),
            events.PodBound: lambda event: self._place(event.pod),
            **dict.fromkeys((events.PodReady, events.PodNotReady), lambda event: self._note_readiness(event.pod)),
            **dict.fromkeys((events.PodDeleting, events.PodEvicted), self._stop),
            **dict.fromkeys((events.PodRemoved, events.PodLost, events.PodSucceeded), self._remove),
            **dict.fromkeys((events.NodeFound, events.InstanceLaunched), self._launch),
            events.NodeRegistered: lambda e: self.nodes.note_registration(self.cluster.nodes[e.node]),
            events.NodeDrifted: lambda e: self.nodes.note_drift(self.cluster.nodes[e.node], self.cluster.now_ms),
            events.NodeDeleting: lambda e: self.nodes.note_deletion(self.cluster.nodes[e.node]),
            events.InstanceGone: lambda e: self.nodes.end(self.cluster.nodes[e.node], self.cluster.now_ms, e.reason),
            events.SpotPricesChanged: lambda _: self.nodes.reprice(self.cluster.now_ms),
            **dict.fromkeys((events.ObjectApplied, events.ObjectDeleted, events.WorkloadRestarted), self._revise),
        }

    def fold(self) -> None:
        cluster = self.cluster
        run = self.series.run
        handlers = self.handlers
        skipped = (*_UNSEEN, *(_ONLY_FOR_FIGURES if run.verdict else ()))
        kinds = [name for name, kind in events.KINDS.items() if kind not in skipped]
        for event in run.fold_into(cluster, kinds, self._end_instant):
            if handler := handlers.get(type(event)):
                handler(event)
        self._note_pods()
        for constraint in self.series.constraints:
            constraint.count(cluster)
        self._finish()

    def _end_instant(self, next_ms: int) -> None:
        self._note_pods()
        if self.stale:
            for constraint in [constraint for constraint in self.stale if constraint.may_count(next_ms)]:
                constraint.count(self.cluster)
                del self.stale[constraint]

    def _note_pods(self) -> None:
        self.series.pending.set(self.cluster.now_ms, len(self.cluster.unbound))
        self.series.running.set(self.cluster.now_ms, len(self.running))
        self.series.ready.set(self.cluster.now_ms, len(self.ready))

    def _finish(self) -> None:
        cluster, series = self.cluster, self.series
        cluster.now_ms = max(cluster.now_ms, series.end_ms)
        series.waits_ms = cluster.ledger.waits_ms
        series.drift_blocks = Counter(node.drift_block for node in cluster.nodes if node.drifted and node.drift_block)
        if series.run.verdict is None:
            series.summary = figures_of(cluster, series.run.scenario.cloud.discount).to_dict() | series.summary

    def _place(self, key: str) -> None:
        pod = self.cluster.pods[key]
        if pod.node:
            self.placed[key] = pod
            self.nodes.request(pod.node, pod.shape.requests, self.cluster.now_ms, 1)
            self._recount(pod.shape)
            if pod.active and not pod.shape.is_daemon:
                self.running.add(pod)
                self._note_readiness(key)

    def _note_readiness(self, key: str) -> None:
        pod = self.cluster.pods[key]
        if pod.ready and pod in self.running:
            self.ready.add(pod)
        else:
            self.ready.discard(pod)

    def _stop(self, event: events.PodEvent) -> None:
        if pod := self.placed.get(event.pod):
            self.running.discard(pod)
            self.ready.discard(pod)
            self._recount(pod.shape)

    def _remove(self, event: events.PodEvent) -> None:
        if (pod := self.placed.pop(event.pod, None)) and pod.node:
            self.nodes.request(pod.node, pod.shape.requests, self.cluster.now_ms, -1)
            if pod.active:
                self.running.discard(pod)
                self.ready.discard(pod)
                self._recount(pod.shape)

    def _launch(self, event: events.Event) -> None:
        self.nodes.start(self.cluster.nodes[event.subject.removeprefix("node/")], self.cluster.now_ms)

    def _revise(self, event: events.Event) -> None:
        """A new template may count other pods."""
        if revised := [one for one in self.series.constraints if one.entry["subject"] == event.subject]:
            self.counted_by.clear()
            self.stale |= dict.fromkeys(revised)

    def _recount(self, shape: PodShape) -> None:
        counting = self.counted_by.get(shape)
        if counting is None:
            counting = {one: None for one in self.series.constraints if self._counts(one, shape)}
            self.counted_by[shape] = counting
        if counting:
            self.stale |= counting

    def _counts(self, constraint: ConstraintSeries, shape: PodShape) -> bool:
        """Whether pods of this shape may change its counts. In doubt, as for a bare pod's, they may."""
        workload = self.cluster.workloads.get(constraint.entry["subject"])
        if workload is None or not workload.revisions:
            return True
        templates = [revision.shape for revision in workload.revisions.values()]
        queries = [own_pods(one.namespace, spread.selector) for one in templates for spread in one.spreads]
        queries += [self.cluster.query_of(term) for one in templates for term in one.pod_terms]
        return any(query.matches(shape) for query in queries)
