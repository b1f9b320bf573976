"""Prometheus range queries of kube-state-metrics: replicas, the requests and owners of pods, and nodes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, records
from sim.inputs.files.streams import Stream
from sim.inputs.limits import REPLICAS
from sim.inputs.traces.facts import AnyFact, NodeSeen, PodSeen, WorkloadSeen
from sim.inputs.traces.formats.objects import job_owner
from sim.inputs.traces.reading import GPU, ReadContext, as_name, plain_shape, requests_of
from sim.model.resources import CPU, MEMORY, STORAGE
from sim.model.units import SECOND
from sim.model.values import Labels, Resources

_SIGN = re.compile(r'\s*\{\s*"(status|data|resultType|result)"\s*:.*"(resultType|errorType|metric)"\s*:', re.DOTALL)
_REPLICAS = {
    "deployment": ("", "kube_deployment_spec_replicas", "kube_deployment_status_replicas"),
    "statefulset": ("", "kube_statefulset_replicas", "kube_statefulset_status_replicas"),
}
"""By the label that names the workload, best first. An aggregated series has no name."""
_REQUESTS = ("", "kube_pod_container_resource_requests", "kube_pod_resource_request")
_RESOURCES = {CPU: (CPU, 1000), MEMORY: (MEMORY, 1), "nvidia_com_gpu": (GPU, 1), "ephemeral_storage": (STORAGE, 1)}
_NODES = ("", "kube_node_info", "kube_node_labels", "kube_node_created")
_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_OWNER_BY_NAME = {
    "ReplicaSet": re.compile(rf"(.+-{_GENERATED}{{6,10}})-{_GENERATED}{{5}}"),
    "Job": re.compile(rf"(.+-[0-9]{{8}})-{_GENERATED}{{5}}"),
    "App": re.compile(rf"(.+)-{_GENERATED}{{5}}"),
    "StatefulSet": re.compile(r"(.+)-[0-9]{1,4}"),
}

_Samples = dict[int, float]


@dataclass
class _Pod:
    first_ms: int
    last_ms: int
    amounts: dict[tuple[str, str], float] = field(default_factory=dict)
    """By container and resource."""

    def requests(self) -> Resources:
        totals: dict[str, float] = defaultdict(float)
        for (_, label), amount in self.amounts.items():
            resource, unit = _RESOURCES[label]
            totals[resource] += amount * unit
        return requests_of(totals)


def recognises(stream: Stream) -> bool:
    return is_log(stream) and bool(_SIGN.match(stream.head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    metrics = _Metrics(context)
    for stream in context.streams:
        for line, response in records(stream, context.dropped):
            with located(line):
                for series in _series(response):
                    context.rows += 1
                    metrics.add(series)
    yield from metrics.facts()


def _series(response: Field) -> Field:
    if response["status"].value == "error":
        raise response["status"].error("the query failed, so the file holds Prometheus's error and no samples")
    data = response["data"] or response
    if data["resultType"].text("matrix") != "matrix":
        raise data["resultType"].error("this is an instant query: ask /api/v1/query_range instead")
    return data["result"]


def _samples(series: Field) -> _Samples:
    try:
        pairs = [(round(float(at) * SECOND), float(value)) for at, value in series["values"].value or ()]
    except (TypeError, ValueError, OverflowError):
        raise series["values"].error("must be pairs of a time and a number") from None
    if any(not 0 <= at_ms < 10**14 or value < 0 or value > 2**62 for at_ms, value in pairs):
        raise series["values"].error("must hold times in seconds, and amounts that a cluster could have")
    return {at_ms: value for at_ms, value in pairs if not math.isnan(value)}


class _Metrics:
    """Series are merged by what they describe, since each restart of kube-state-metrics begins new ones."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._step_ms = 0
        """The shortest time between two samples."""
        self._replicas: dict[str, dict[int, _Samples]] = defaultdict(lambda: defaultdict(dict))
        """By workload, and then by the rank of the metric in `_REPLICAS`."""
        self._pods: dict[str, _Pod] = {}
        self._owners: dict[str, tuple[str, str]] = {}
        self._nodes: list[NodeSeen] = []

    def add(self, series: Field) -> None:
        labels, samples = series["metric"].labels(), _samples(series)
        if not samples:
            self._context.dropped["series with no samples"] += 1
            return
        times_ms = sorted(samples)
        self._context.covers(times_ms[0], times_ms[-1])
        if gaps_ms := [later - earlier for earlier, later in pairwise(times_ms)]:
            self._step_ms = min(self._step_ms or gaps_ms[0], *gaps_ms)
        name, namespace = labels.get("__name__", ""), _label(labels, "namespace") or "default"
        kind = next((kind for kind, names in _REPLICAS.items() if kind in labels and name in names), None)
        if kind:
            if max(samples.values()) > REPLICAS.most:
                raise series["values"].error(REPLICAS.exceeded)
            self._replicas[f"{kind}/{namespace}/{_label(labels, kind)}"][_REPLICAS[kind].index(name)] |= samples
        elif "node" in labels and name in _NODES and (name or "pod" not in labels):
            pool = labels.get("label_karpenter_sh_nodepool")
            self._nodes.append(NodeSeen(times_ms[-1], labels["node"], times_ms[0], True if pool else None))
        elif not ("pod" in labels and self._add_pod(f"{namespace}/{_label(labels, 'pod')}", labels, samples)):
            self._context.dropped[f"series of {name or 'an expression whose labels name no workload or request'}"] += 1

    def _add_pod(self, key: str, labels: Labels, samples: _Samples) -> bool:
        """Whether the series gave the pod's owner or one of its requests."""
        kind = labels.get("owner_kind") or labels.get("created_by_kind")
        if kind:
            owner = labels.get("owner_name") or labels.get("created_by_name", "")
            self._owners[key] = ("", "") if kind == "<none>" else (as_name(kind), as_name(owner))
        if labels.get("__name__", "") not in _REQUESTS or labels.get("resource") not in _RESOURCES:
            return bool(kind)
        pod = self._pods.setdefault(key, _Pod(min(samples), max(samples)))
        pod.first_ms, pod.last_ms = min(pod.first_ms, *samples), max(pod.last_ms, *samples)
        pod.amounts[_label(labels, "container"), labels["resource"]] = max(samples.values())
        return True

    def facts(self) -> Iterator[AnyFact]:
        first_ms, last_ms = self._context.span_ms or (0, 0)
        for key, by_rank in self._replicas.items():
            yield from self._changes(key, by_rank[min(by_rank)], first_ms, last_ms)
        for key, pod in self._pods.items():
            yield from self._pod(key, pod, last_ms)
        for node in self._nodes:
            at_ms = min(last_ms, node.at_ms + self._step_ms)
            yield NodeSeen(at_ms, node.name, node.created_ms, node.karpenters, leaving=True)

    def _changes(self, key: str, samples: _Samples, first_ms: int, last_ms: int) -> Iterator[WorkloadSeen]:
        """A series that starts late or stops early is of a workload that was created or deleted."""
        count = None
        before = 0 if min(samples) > first_ms + self._step_ms else None
        for at_ms, value in sorted(samples.items()):
            if round(value) != count:
                count = round(value)
                yield WorkloadSeen(at_ms, key, count, replicas_before=before)
        if max(samples) + self._step_ms < last_ms:
            yield WorkloadSeen(max(samples) + self._step_ms, key, 0)

    def _pod(self, key: str, pod: _Pod, last_ms: int) -> Iterator[PodSeen]:
        namespace, _, name = key.partition("/")
        kind, owner = self._owners.get(key) or self._guess_owner(name)
        if kind in ("DaemonSet", "Node"):
            self._context.dropped["DaemonSet and static pods"] += 1
            return
        owner_key, revision = _workload_and_revision(kind, namespace, owner)
        app = owner_key.rpartition("/")[2]
        shape = self._context.shapes.intern(plain_shape(namespace, app, pod.requests(), controller=kind))
        seen_ms, ends = min(last_ms, pod.last_ms + self._step_ms), pod.last_ms < last_ms
        yield PodSeen(seen_ms, key, "gone" if ends else "", pod.first_ms, owner_key, revision, shape.id, self._step_ms)

    def _guess_owner(self, pod: str) -> tuple[str, str]:
        self._context.assume("without kube_pod_owner, a pod's owner is guessed from its name")
        matches = ((kind, pattern.fullmatch(pod)) for kind, pattern in _OWNER_BY_NAME.items())
        return next(((kind, match[1]) for kind, match in matches if match), ("", ""))


def _workload_and_revision(kind: str, namespace: str, owner: str) -> tuple[str, str]:
    if kind == "ReplicaSet" and "-" in owner:
        deployment, _, revision = owner.rpartition("-")
        return f"deployment/{namespace}/{deployment}", revision
    if kind == "Job":
        return job_owner(namespace, owner), ""
    return f"{kind.lower()}/{namespace}/{owner}" if kind else "", ""


def _label(labels: Labels, name: str) -> str:
    """Prometheus renames a label that clashes with one of the scrape's own."""
    return as_name(labels.get(f"exported_{name}") or labels.get(name, ""))
