"""Matches recorded pods to their owners in the input, which know more about them than a metric does."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from sim.inputs.kinds.shapes import Shapes, tolerating_devices
from sim.inputs.traces.history.base_cluster import BaseCluster
from sim.inputs.traces.history.pods import RecordedPod
from sim.inputs.traces.history.tasks import top_owner
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY
from sim.model.values import Resources

_TEMPLATE_HASH = re.compile("[bcdfghjklmnpqrstvwxz0-9]{5,10}")


class InputOwners:
    """The owners of pods that the input has, each with the shape of its pods."""

    def __init__(self, base: BaseCluster, recorded_workloads: Collection[str], shapes: Shapes) -> None:
        self._base = base
        self._recorded_workloads = recorded_workloads
        self._shapes = shapes
        self._templates = {top_owner(pod.owner) or pod.key: base.shapes[pod.shape] for pod in base.initial.pods}
        self._templates |= {top_owner(key): workload.template for key, workload in base.workloads.items()}
        self._templates |= {key: workload.template for key, workload in base.workloads.items()}
        self._given_pods = {pod.key: base.shapes[pod.shape] for pod in base.initial.pods}
        self._replica_sets: dict[str, list[str]] = defaultdict(list)
        """Those that are workloads of their own, such as an Argo Rollout's, by their key without its last part."""
        for key in (key for key in base.workloads if key.startswith("replicaset/")):
            self._replica_sets[key.rpartition("-")[0]].append(key)
        self._sampled: set[str] = set()
        self._completed: dict[tuple[str, str], str] = {}

    def matched(self, pod: RecordedPod) -> RecordedPod:
        """The pod under the key that the input has for its owner, and with what a metric does not show."""
        pod = pod._replace(owner=self._owner(pod))
        if not pod.is_from_metrics:
            return pod
        self._sampled.add(pod.owner)
        template = self._template(pod)
        return pod._replace(shape=self._with_requests(template, pod.shape)) if template else pod

    def absent_replica_sets(self) -> Iterator[str]:
        """Once every pod is matched: the input's ReplicaSets without pods, where metrics show another revision's."""
        stems = {key.rpartition("-")[0] for key in self._sampled}
        for stem in sorted(stems & self._replica_sets.keys()):
            yield from (key for key in self._replica_sets[stem] if key not in self._sampled)

    def _owner(self, pod: RecordedPod) -> str:
        kind, _, name = pod.owner.partition("/")
        if kind == "app" and pod.is_from_metrics:  # guessed from a name that several kinds of owner give
            keys = (f"{other}/{name}" for other in ("job", "daemonset", "replicaset"))
            return next((key for key in keys if key in self._templates), pod.owner)
        if kind not in ("deployment", "rollout") or pod.owner in self._base.workloads or not pod.revision:
            return pod.owner
        replica_set = f"replicaset/{name}-{pod.revision}"
        if replica_set in self._base.workloads:
            return replica_set
        if pod.owner in self._recorded_workloads:
            return pod.owner
        is_hash = not pod.is_from_metrics or _TEMPLATE_HASH.fullmatch(pod.revision)
        if f"replicaset/{name}" in self._replica_sets or not is_hash:
            return replica_set
        return f"rollout/{name}" if f"rollout/{name}" in self._templates else pod.owner

    def _template(self, pod: RecordedPod) -> PodShape | None:
        if template := self._templates.get(pod.owner or pod.key):
            is_workload = pod.owner in self._base.workloads
            return template if is_workload else self._given_pods.get(pod.key, template)
        revisions = self._replica_sets.get(pod.owner.rpartition("-")[0])
        return self._templates[revisions[-1]] if revisions else None

    def _with_requests(self, template: PodShape, recorded_shape: str) -> str:
        """A resource of which there is no series keeps the template's request."""
        identity = template.id, recorded_shape
        if identity not in self._completed:
            recorded = self._shapes.by_id[recorded_shape].requests
            scored = recorded.get(CPU, template.scored[0]), recorded.get(MEMORY, template.scored[1])
            requests = Resources({**template.requests, **recorded})
            shape = replace(template, requests=requests, scored=scored, scored_incoming=None, run_ms=None)
            self._completed[identity] = self._shapes.intern(tolerating_devices(shape)).id
        return self._completed[identity]
