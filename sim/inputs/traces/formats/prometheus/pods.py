"""Puts each pod together from the series of its requests and its owner."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sim.inputs.fargate import is_fargate_node
from sim.inputs.traces.context import GPU, ReadContext, plain_shape, requests_of
from sim.inputs.traces.facts import PodSeen
from sim.inputs.traces.formats.objects import job_owner
from sim.inputs.traces.formats.prometheus.replies import Presence, Reply, Series
from sim.model.resources import CPU, MEMORY, STORAGE
from sim.model.values import Resources

_CONTAINER, _INIT, _OVERHEAD, _WHOLE_POD = "container", "init container", "overhead", "whole pod"
_REQUESTS = {
    "": _CONTAINER,
    "kube_pod_container_resource_requests": _CONTAINER,
    "kube_pod_init_container_resource_requests": _INIT,
    "kube_pod_resource_request": _WHOLE_POD,
}
"""What each metric gives the request of. The last is kube-scheduler's."""
_OVERHEADS = {"kube_pod_overhead_cpu_cores": CPU, "kube_pod_overhead_memory_bytes": MEMORY}
_RESOURCES = {
    label: name
    for name in (CPU, MEMORY, STORAGE, GPU, "amd.com/gpu", "aws.amazon.com/neuron", "vpc.amazonaws.com/efa")
    for label in (name, re.sub(r"\W", "_", name))
}
"""By the value of the label `resource`, which kube-state-metrics writes with underscores."""
_LONG_RUNNING = ("ReplicaSet", "StatefulSet", "DaemonSet")
_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_OWNER_BY_NAME = {
    "ReplicaSet": re.compile(rf"(.+-{_GENERATED}{{6,10}})-{_GENERATED}{{5}}"),
    "Job": re.compile(rf"(.+-[0-9]{{8}})-{_GENERATED}{{5}}"),
    "App": re.compile(rf"(.+)-{_GENERATED}{{5}}"),
    "StatefulSet": re.compile(r"(.+)-[0-9]{1,4}"),
}
_Owner = tuple[str, str]
"""A kind and a name."""
_NO_OWNER = "", ""


@dataclass
class _Pod:
    """What the series say of one pod."""

    presence: Presence = field(default_factory=Presence)
    amounts: dict[tuple[str, str, str], float] = field(default_factory=dict)
    """By resource, by the part of the pod that asks, and by container."""
    sidecars: set[str] = field(default_factory=set)
    has_init_container_info: bool = False
    owner: _Owner | None = None
    is_on_fargate: bool = False

    def requests(self) -> Resources:
        resources = {resource for resource, _, _ in self.amounts}
        return requests_of({name: self._request(name) * (1000 if name == CPU else 1) for name in sorted(resources)})

    def _request(self, resource: str) -> float:
        """Sidecars run beside the containers. Other init containers run before them, one at a time."""
        parts: dict[str, list[float]] = defaultdict(list)
        for (name, part, container), amount in self.amounts.items():
            if name == resource:
                parts[_CONTAINER if part == _INIT and container in self.sidecars else part].append(amount)
        if parts[_WHOLE_POD]:
            return max(parts[_WHOLE_POD])
        return max([sum(parts[_CONTAINER]), *parts[_INIT]]) + sum(parts[_OVERHEAD])


class PodMetrics:
    """Collects the series that are about pods and ReplicaSets."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._pods: dict[str, _Pod] = defaultdict(_Pod)
        self._replica_set_owners: dict[str, _Owner] = {}
        self._replies: set[Reply] = set()
        """Those that hold the requests of containers."""

    def add(self, series: Series) -> bool:
        """Returns whether the series was of use."""
        if series.metric == "kube_replicaset_owner":
            self._replica_set_owners[series.key_of("replicaset")] = _owner_in(series) or _NO_OWNER
            return True
        if "pod" not in series.labels:
            return False
        pod = self._pods[series.key_of("pod")]
        pod.is_on_fargate |= is_fargate_node(series.name_in("node"))
        if owner := _owner_in(series):
            pod.owner = max(owner, pod.owner or owner)  # a controller wins over _NO_OWNER
        is_init_info = series.metric == "kube_pod_init_container_info" or "restart_policy" in series.labels
        pod.has_init_container_info |= is_init_info
        if series.labels.get("restart_policy") == "Always":
            pod.sidecars.add(series.name_in("container"))
        return self._add_request(pod, series) or bool(owner) or is_init_info

    def _add_request(self, pod: _Pod, series: Series) -> bool:
        amount = max(series.samples.values())
        resource = _RESOURCES.get(series.labels.get("resource", ""))
        if series.metric in _OVERHEADS:
            pod.amounts[_OVERHEADS[series.metric], _OVERHEAD, ""] = amount
        elif resource and (part := _REQUESTS.get(series.metric)):
            pod.amounts[resource, part, series.name_in("container")] = amount
            if part != _INIT:
                pod.presence.add(series)
                self._replies.add(series.reply)
        else:
            return False
        return True

    def facts(self) -> Iterator[PodSeen]:
        pods = {key: pod for key, pod in self._pods.items() if pod.presence.replies}
        owners = {key: pod.owner or self._guess_owner(key.partition("/")[2]) for key, pod in pods.items()}
        # A reply of short-lived pods alone ends when its last pod does, and not where its query ended.
        services = (pod for key, pod in pods.items() if owners[key][0] in _LONG_RUNNING)
        with_services = {reply for pod in services for reply in pod.presence.replies}
        for key, pod in pods.items():
            if owners[key][0] in ("DaemonSet", "Node") or pod.is_on_fargate:
                self._context.dropped["DaemonSet, static and Fargate pods"] += 1
            else:
                may_outlast = owners[key][0] != "Job" and bool(pod.presence.replies & with_services)
                yield self._fact(key, pod, owners[key], may_outlast_reply=may_outlast)

    def _fact(self, key: str, pod: _Pod, owner: _Owner, *, may_outlast_reply: bool) -> PodSeen:
        context = self._context
        presence = pod.presence
        namespace = key.partition("/")[0]
        if not pod.has_init_container_info and any(part == _INIT for _, part, _ in pod.amounts):
            context.assume("without kube_pod_init_container_info, no init container is taken for a sidecar")
        workload, revision = self._workload_and_revision(namespace, *owner)
        shape = plain_shape(namespace, workload.rpartition("/")[2], pod.requests(), controller=owner[0])
        first_ms, last_ms = context.span_ms or (0, 0)
        ends = presence.was_deleted(self._replies) if may_outlast_reply else presence.last_ms < last_ms
        was_there = may_outlast_reply and not presence.was_created(self._replies)
        return PodSeen(
            at_ms=min(last_ms, presence.last_ms + presence.step_ms),
            key=key,
            state="gone" if ends else "",
            created_ms=first_ms if was_there else presence.first_ms,
            owner=workload,
            revision=revision,
            shape=context.shapes.intern(shape).id,
            blur_ms=max(1, presence.step_ms),
        )

    def _guess_owner(self, pod: str) -> _Owner:
        self._context.assume("without kube_pod_owner, a pod's owner is guessed from its name")
        matches = ((kind, pattern.fullmatch(pod)) for kind, pattern in _OWNER_BY_NAME.items())
        return next(((kind, match[1]) for kind, match in matches if match), _NO_OWNER)

    def _workload_and_revision(self, namespace: str, kind: str, name: str) -> tuple[str, str]:
        """Without kube_replicaset_owner, a ReplicaSet is taken for a Deployment's. The input may correct that."""
        if kind == "ReplicaSet" and "-" in name:
            stem, _, revision = name.rpartition("-")
            parent = self._replica_set_owners.get(f"{namespace}/{name}", ("Deployment", stem))
            if parent in (("Deployment", stem), ("Rollout", stem)):
                return f"{parent[0].lower()}/{namespace}/{stem}", revision
        if kind == "Job":
            return job_owner(namespace, name), ""
        return f"{kind.lower()}/{namespace}/{name}" if kind else "", ""


def _owner_in(series: Series) -> _Owner | None:
    """None if the series does not say. For no owner, kube-state-metrics writes empty labels, and once wrote <none>."""
    prefix = "created_by" if series.metric == "kube_pod_info" or "created_by_kind" in series.labels else "owner"
    kind = series.labels.get(f"{prefix}_kind")
    if not kind:
        return _NO_OWNER if series.metric in ("kube_pod_owner", "kube_pod_info") else None
    if kind == "<none>" or series.labels.get("owner_is_controller") == "false":
        return _NO_OWNER
    return series.name_in(f"{prefix}_kind"), series.name_in(f"{prefix}_name")
