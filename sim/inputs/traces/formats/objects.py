"""The facts in a Kubernetes object, for the formats that record objects as they change."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from sim.inputs.documents import Document
from sim.inputs.fargate import PROFILE
from sim.inputs.fields import Field
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.owners import OwnerResolver
from sim.inputs.kinds.revisions import RESTARTED, revision_label
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.workloads import is_finished, read_workload
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, NodeSeen, PodSeen, PodState, WorkloadSeen
from sim.model.labels import NODE_POOL
from sim.model.nodes import instance_id
from sim.model.pods import FINISHED
from sim.model.units import SECOND
from sim.model.values import fingerprint
from sim.model.workload_kinds import kinds_where, traits_of
from sim.model.workloads import Workload

SCALED = kinds_where(lambda traits: not traits.is_batch)
RECORDED_KINDS = (*SCALED, "Job", "Pod", "Node")
FROM_JOB = "stand-in"
"""The revision that marks the pods which are derived from the record of a Job."""
_CRON_RUN = re.compile(r"(.+)-[0-9]{8}")
_TEMPLATE_LABELS = {"pod-template-hash": "deployment", "rollouts-pod-template-hash": "rollout"}


class ObjectFacts:
    """Turns recorded objects into facts, and skips the records of a workload that has not changed."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._latest: dict[str, tuple[object, WorkloadSeen]] = {}

    def of(self, value: Field, at_ms: int, *, new: bool = False, gone: bool = False) -> Iterator[AnyFact]:
        """`new` says that it has just been created."""
        if value["kind"].text() not in RECORDED_KINDS:
            self._context.dropped["records of other kinds"] += 1
            return
        document = Document(value.value, value.origin)
        if document.kind == "Pod":
            yield from self._pod(document, at_ms, gone)
        elif document.kind == "Node":
            labels = document["metadata"]["labels"]
            leaving = gone or bool(document["metadata"]["deletionTimestamp"])
            created_ms = _created_ms(document, at_ms)
            instance = instance_id(document["spec"]["providerID"].text())
            yield NodeSeen(at_ms, document.name, created_ms, labels[NODE_POOL].given, leaving, instance)
        elif document.kind == "Job":
            yield from self._job(document, at_ms, gone)
        elif document.kind == "ReplicaSet" and document.controller[0]:
            self._context.dropped["records of a controller's ReplicaSets"] += 1
        elif gone or document["metadata"]["deletionTimestamp"]:
            self._latest.pop(document.key, None)
            yield WorkloadSeen(at_ms, document.key, gone=True)
        else:
            yield from self._workload(document, at_ms, new)

    def _workload(self, document: Document, at_ms: int, new: bool) -> Iterator[WorkloadSeen]:
        """Most records change only the status, and those say nothing new."""
        metadata = document["metadata"]
        version = metadata["uid"].value, metadata["generation"].value, metadata["labels"].value, document["spec"].value
        earlier_version, earlier = self._latest.get(document.key, (None, None))
        if earlier and version == earlier_version and earlier.at_ms <= at_ms:
            return
        workload = recorded_workload(document, self._context.shapes)
        if workload and earlier and earlier.workload and earlier.workload.revision == workload.revision:
            workload = earlier.workload
        replicas = None if traits_of(document.kind).per_node else document["spec"]["replicas"].integer(1)
        seen = WorkloadSeen(
            at_ms, document.key, replicas, workload, 0 if new else None, labels=metadata["labels"].labels()
        )
        self._latest[document.key] = version, seen
        yield seen

    def _pod(self, pod: Document, at_ms: int, gone: bool) -> Iterator[PodSeen]:
        kind, labels = pod.controller[0], pod["metadata"]["labels"].labels()
        if kind in ("DaemonSet", "Node") or PROFILE in labels:
            self._context.dropped["records of DaemonSet, static and Fargate pods"] += 1
            return
        shapes, created_ms = self._context.shapes, _created_ms(pod, at_ms)
        # Read as if it had no controller, or it would be given a run time. The recording says when it ends.
        shape = shapes.intern(replace(shapes.stored(pod, pod.namespace, "", None), controller=kind, run_ms=None))
        revision = revision_label(labels)
        seen = PodSeen(at_ms, pod.name, "", created_ms, _owner(pod), revision, shape.id)
        yield replace(seen, state="gone" if gone else "")
        yield from (replace(seen, state=state) for state in pod_states(pod))

    def _job(self, job: Document, at_ms: int, gone: bool) -> Iterator[PodSeen]:
        """A Job stands for its pods, in a recording that lacks them: as many as run at once, for as long as it ran."""
        spec, status = job["spec"], job["status"]
        if spec["suspend"].flag() or (status.given and not status["startTime"]):
            self._context.dropped["records of Jobs that have not started"] += 1
            return
        at_once = spec["parallelism"].integer(1, most=100_000)
        started_ms = status["startTime"].epoch_ms() if status["startTime"] else _created_ms(job, at_ms)
        is_over = gone or is_finished(job)
        ended_ms = status["completionTime"].epoch_ms() if status["completionTime"] else at_ms
        shape = self.template_shape(job.pod_template(), job.namespace, "Job")
        owner = job_owner(job.namespace, job.name.partition("/")[2])
        for index in range(min(at_once, spec["completions"].integer(at_once))):
            seen = PodSeen(ended_ms, f"{job.name}-{index}", "", started_ms, owner, FROM_JOB, shape)
            yield replace(seen, state="finished" if is_over else "")

    def template_shape(self, template: Field, namespace: str, controller: str) -> str:
        shapes = self._context.shapes
        shape = shapes.admitted(template, namespace, "", None)
        return shapes.intern(replace(shape, controller=controller, run_ms=None)).id


def recorded_workload(document: Document, shapes: Shapes) -> Workload | None:
    """Reads a workload without what a dump could add. `kubectl rollout restart` changes its revision.

    A Rollout with a `workloadRef` has no template of its own, and gives None.
    """
    if document["spec"]["workloadRef"]:
        return None
    workload = read_workload(document, OwnerResolver(Inventory(), shapes))
    restarted = document.pod_template()["metadata"]["annotations"][RESTARTED].text()
    return replace(workload, replicas=None, revision=fingerprint([workload.revision, restarted]))


def pod_states(pod: Field) -> Iterator[PodState]:
    """The states that a pod, or a patch to one, shows."""
    status = pod["status"]
    if any(c.get("type") == "DisruptionTarget" and c.get("status") == "True" for c in status["conditions"].mappings()):
        yield "disrupted"
    if pod["metadata"]["deletionTimestamp"]:
        yield "deleting"
    if status["phase"].value in FINISHED:
        yield "finished"


def job_owner(namespace: str, job: str) -> str:
    """A CronJob names each Job after the minute of its run."""
    run = _CRON_RUN.fullmatch(job)
    return f"cronjob/{namespace}/{run[1]}" if run else f"job/{namespace}/{job}"


def _owner(pod: Document) -> str:
    kind, name = pod.controller
    if kind == "Job":
        return job_owner(pod.namespace, name)
    stem, _, suffix = name.rpartition("-")
    for label, owner_kind in _TEMPLATE_LABELS.items():
        if kind == "ReplicaSet" and pod["metadata"]["labels"][label].text() == suffix:
            return f"{owner_kind}/{pod.namespace}/{stem}"
    return f"{kind.lower()}/{pod.namespace}/{name}" if kind else ""


def _created_ms(document: Document, otherwise_ms: int) -> int:
    stamp = document["metadata"]["creationTimestamp"]
    return stamp.epoch_ms() if stamp else otherwise_ms // SECOND * SECOND
