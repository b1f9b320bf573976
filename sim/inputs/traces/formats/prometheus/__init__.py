"""Prometheus range queries of replicas, the requests and owners of pods, nodes, and load."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sim.inputs.files.records import is_log, located, records
from sim.inputs.files.streams import Stream
from sim.inputs.limits import REPLICAS
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, NodeSeen, WorkloadSeen
from sim.inputs.traces.formats.prometheus.clusters import OneClusterCheck
from sim.inputs.traces.formats.prometheus.load import LoadMetrics
from sim.inputs.traces.formats.prometheus.pods import PodMetrics
from sim.inputs.traces.formats.prometheus.replies import Presence, Reply, Series, decode_replies, series_in
from sim.inputs.traces.samples import Samples
from sim.model.nodes import instance_id
from sim.model.units import format_duration

_FIRST_KEYS = "status|data|resultType|result|warnings|infos|isPartial|error|errorType"
_REPLY_START = re.compile(rf'\s*\{{\s*"({_FIRST_KEYS})"\s*:.*"(resultType|errorType|metric)"\s*:', re.DOTALL)
_REPLICAS = {
    "deployment": ("", "kube_deployment_spec_replicas", "kube_deployment_status_replicas"),
    "statefulset": ("", "kube_statefulset_replicas", "kube_statefulset_status_replicas"),
    "rollout": ("", "rollout_info_replicas_desired"),
}
"""The metrics of replicas, best first, by the label that names the workload. An aggregated series has no name."""
_NODES = ("", "kube_node_info", "kube_node_labels", "kube_node_created")
_NODE_POOL = "label_karpenter_sh_nodepool"


def recognises(stream: Stream) -> bool:
    return is_log(stream) and bool(_REPLY_START.match(stream.head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    """Series are merged by what they describe, since each restart of kube-state-metrics begins new ones."""
    check = OneClusterCheck()
    load = LoadMetrics(context)
    collectors = load, _ReplicaMetrics(context, check), _NodeMetrics(context), PodMetrics(context)
    for stream in context.streams:
        for line, body in records(stream, context.dropped, decode_replies):
            with located(line):
                for series in series_in(body, stream, context):
                    check.check_labels(series)
                    if series.metric.startswith("rollout_info_") and "name" in series.labels:
                        series.labels["rollout"] = series.labels["name"]
                    if not any(collector.add(series) for collector in collectors) and not load.add_unnamed(series):
                        name = series.metric or "an expression whose labels name no workload or request"
                        context.dropped[f"series of {name}"] += 1
    for collector in collectors:
        yield from collector.facts()


class _ReplicaMetrics:
    """Collects the series of the replicas of Deployments, StatefulSets and Rollouts."""

    def __init__(self, context: ReadContext, check: OneClusterCheck) -> None:
        self._context = context
        self._check = check
        self._series: dict[str, list[Series]] = defaultdict(list)
        self._replies: dict[tuple[str, str], set[Reply]] = defaultdict(set)
        """By the kind of workload and the metric."""

    def add(self, series: Series) -> bool:
        """Returns whether the series was of use."""
        kind = next((k for k, metrics in _REPLICAS.items() if k in series.labels and series.metric in metrics), None)
        if kind is None:
            return False
        if max(series.samples.values()) > REPLICAS.most:
            raise series.values.error(REPLICAS.exceeded)
        key = f"{kind}/{series.key_of(kind)}"
        self._check.check_replicas(key, series)
        self._series[key].append(series)
        self._replies[kind, series.metric].add(series.reply)
        return True

    def facts(self) -> Iterator[WorkloadSeen]:
        for key, found in self._series.items():
            kind = key.partition("/")[0]
            presence = Presence()
            samples = Samples()
            best = min((series.metric for series in found), key=_REPLICAS[kind].index)
            for series in (series for series in found if series.metric == best):
                presence.add(series)
                samples |= series.samples
            yield from self._changes(key, samples, presence, self._replies[kind, best])

    def _changes(self, key: str, samples: Samples, presence: Presence, replies: set[Reply]) -> Iterator[WorkloadSeen]:
        count, before = None, 0 if presence.was_created(replies) else None
        for at_ms, value in sorted(samples.items()):
            if round(value) != count:
                count = round(value)
                yield WorkloadSeen(at_ms, key, count, replicas_before=before)
        if presence.was_deleted(replies):
            yield WorkloadSeen(presence.last_ms + presence.step_ms, key, 0)
        else:
            _warn_if_reply_ends_early(presence, self._context)


class _NodeMetrics:
    """Collects the series of nodes."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._nodes: list[tuple[str, dict[str, str], Presence]] = []
        self._replies: set[Reply] = set()

    def add(self, series: Series) -> bool:
        """Returns whether the series was of use."""
        if "node" not in series.labels or series.metric not in _NODES or (not series.metric and "pod" in series.labels):
            return False
        presence = Presence()
        presence.add(series)
        self._nodes.append((series.labels["node"], series.labels, presence))
        self._replies.add(series.reply)
        return True

    def facts(self) -> Iterator[NodeSeen]:
        first_ms, last_ms = self._context.span_ms or (0, 0)
        in_pools = {name for name, labels, _ in self._nodes if _NODE_POOL in labels}
        for name, labels, presence in self._nodes:
            # kube_node_labels has only the labels that are allowed, so one that no node has says nothing.
            says_pool = name in in_pools or (in_pools and labels.get("__name__") == "kube_node_labels")
            was_there = not presence.was_created(self._replies)
            stays = not presence.was_deleted(self._replies)
            yield NodeSeen(
                at_ms=last_ms if stays else min(last_ms, presence.last_ms + presence.step_ms),
                name=name,
                created_ms=first_ms if was_there else presence.first_ms,
                karpenters=name in in_pools if says_pool else None,
                leaving=True,
                instance=instance_id(labels.get("provider_id", "")),
            )


def _warn_if_reply_ends_early(presence: Presence, context: ReadContext) -> None:
    early_ms = (context.span_ms or (0, 0))[1] - presence.last_ms
    if early_ms > 2 * presence.step_ms:
        name = max(presence.replies, key=lambda reply: reply.last_ms).stream.name
        sentence = f"{name} ends {format_duration(early_ms)} before the other replies"
        context.notes.warnings.add(f"{sentence}, so its workloads keep their last replicas from then on")
