"""The controllers of Deployments, Rollouts, ReplicaSets, StatefulSets and Jobs, and of pods of other owners."""

from collections.abc import Callable

from sim.engine.controller import Controller
from sim.engine.controllers.kube.admission import Admission
from sim.engine.controllers.kube.rollouts import Rollouts
from sim.engine.controllers.kube.storage import claim_volumes
from sim.engine.controllers.pod_steps import create_pod, delete_pod, generated_key
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube import deployments, jobs, stateful_sets
from sim.model.workload_kinds import traits_of
from sim.model.workloads import Workload
from sim.state import events
from sim.state.events.pods import INTENDED
from sim.state.records import LivePod, Revision, WorkloadState

_LEAVING = (events.PodDeleting, events.PodEvicted, events.PodLost)

_SYNC = Timer("{} is reconciled", TimerKind.WORK)
_MIN_READY = Timer("a pod passes minReadySeconds", TimerKind.WORK)
_BACKOFF = Timer("the back-off of {} ends", TimerKind.WAIT)
_REPLACEMENT = Timer("{} is replaced", TimerKind.WORK)


class Workloads(Controller):
    """Creates and deletes pods until each workload has those that its spec asks for."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._controllers: dict[str, Callable[[WorkloadState, Workload], None]] = {
            "Deployment": self._sync_deployment,
            "Rollout": Rollouts(self, self._resize, self._sync).sync,
            "ReplicaSet": self._sync_replica_set,
            "StatefulSet": self._sync_stateful_set,
            "Job": self._sync_job,
        }
        """By kind. DaemonSets follow the nodes and CronJobs the clock, so each has a Controller of its own."""
        self._admission = Admission(self, self._sync)
        self._sized_for: dict[WorkloadState, int] = {}
        self._rolled_out: dict[WorkloadState, Revision] = {}
        """The last template that all of a StatefulSet's pods had, which those below its partition keep."""
        changes = (events.ObjectApplied, events.ObjectDeleted, events.WorkloadScaled, events.WorkloadRestarted)
        engine.on(self._notice_object, *changes)
        engine.on_pod(self._notice_pod, *_LEAVING, events.PodRemoved, events.PodSucceeded)
        engine.on_pod(self._notice_ready, events.PodReady)
        engine.on_pod(self._notice_lost_pod, *_LEAVING, events.PodRemoved)
        self._replaced: set[LivePod] = set()

    def _notice_object(self, event: events.Event) -> None:
        if workload := self.cluster.workloads.get(event.subject):
            self.soon(_SYNC, workload, self._sync)

    def _notice_pod(self, pod: LivePod) -> None:
        if pod.workload and pod.workload.spec and not pod.shape.is_daemon:
            self.soon(_SYNC, pod.workload, self._sync)

    def _notice_ready(self, pod: LivePod) -> None:
        workload = pod.workload
        spec = workload.spec if workload else None
        if workload and spec and (spec.traits.stable_names or spec.plan or workload.is_rolling):
            available_ms = self.engine.now + spec.rollout.min_ready_ms
            self.by(available_ms, _MIN_READY, (workload, available_ms), lambda due: self._sync(due[0]))

    def _sync(self, workload: WorkloadState) -> None:
        spec = workload.spec
        if spec is None:
            self._delete_orphans(workload)
        elif sync := self._controllers.get(spec.kind):
            self._admission.begin(workload)
            sync(workload, spec)
            self._admission.end(workload)

    def _delete_orphans(self, workload: WorkloadState) -> None:
        for pod in list(workload.pods.values()) if workload.deleted else ():
            delete_pod(self.engine, pod, "owner-deleted")

    def _create(self, workload: WorkloadState, spec: Workload, revision: Revision, key: str = "") -> None:
        if not self._admission.admits(workload, revision.shape):
            return
        prefix = f"{spec.name}-{revision.name}" if spec.traits.owns_replica_sets else spec.name
        key = key or generated_key(self.engine, prefix, workload.key)
        volumes = claim_volumes(self.engine, spec, key)
        create_pod(self.engine, key, revision.shape, workload.key, revision=revision.name, volumes=volumes)

    def _sync_replica_set(self, workload: WorkloadState, spec: Workload) -> None:
        """A ReplicaSet on its own never rolls: a changed template is only for the pods that it makes from then on."""
        for _ in range(workload.replicas - workload.active):
            self._create(workload, spec, workload.revisions[workload.revision])
        self._trim(workload, [pod for pod in workload.pods.values() if pod.active], workload.replicas, "scaled-down")

    def _sync_deployment(self, workload: WorkloadState, spec: Workload) -> None:
        if self._sized_for.setdefault(workload, workload.replicas) != workload.replicas:
            self._sized_for[workload] = workload.replicas
            self._resize(workload, spec, deployments.rescaled(workload, spec.rollout))
        while sizes := deployments.next_sizes(workload, spec.rollout, self.engine.now):
            self._resize(workload, spec, sizes)
        self._resize(workload, spec, {})

    def _resize(self, workload: WorkloadState, spec: Workload, sizes: deployments.Sizes) -> None:
        for revision, replicas in sizes.items():
            self.emit(events.ReplicaSetScaled(workload.key, revision.name, replicas))
        for revision in workload.revisions.values():
            for _ in range(revision.replicas - len(revision.pods)):
                self._create(workload, spec, revision)
            if len(revision.pods) > revision.replicas:
                reason = "scaled-down" if revision.name == workload.revision else "rolled-out"
                self._trim(workload, list(revision.pods.values()), revision.replicas, reason)

    def _trim(self, workload: WorkloadState, pods: list[LivePod], keep: int, reason: str) -> None:
        if len(pods) > keep:
            for pod in deployments.in_deletion_order(workload, pods, self.engine.now)[: len(pods) - keep]:
                delete_pod(self.engine, pod, reason)

    def _sync_stateful_set(self, workload: WorkloadState, spec: Workload) -> None:
        step = stateful_sets.next_step(workload, spec, self.engine.now)
        newest = workload.revisions[workload.revision]
        if len(newest.pods) == workload.replicas and not workload.is_rolling:
            self._rolled_out[workload] = newest
        current = self._rolled_out.get(workload) or next(iter(workload.revisions.values()))
        for ordinal in step.create:
            if (key := f"{spec.name}-{ordinal}") not in self.cluster.pods:
                self._create(workload, spec, current if ordinal < spec.rollout.partition else newest, key)
        for pod in step.surplus:
            delete_pod(self.engine, pod, "scaled-down")
        for pod in step.outdated:
            delete_pod(self.engine, pod, "rolled-out")

    def _sync_job(self, job: WorkloadState, spec: Workload) -> None:
        batch = spec.batch
        assert batch
        if not job.finished and (succeeded := jobs.outcome_of(job, batch)) is not None:
            self.emit(events.JobFinished(job.key, succeeded))
        missing = jobs.wanted_pods(job, batch) - (len(job.pods) if batch.ignores_disruption else job.active)
        if missing > 0 and self.engine.now < jobs.may_create_at_ms(job):
            self.at(jobs.may_create_at_ms(job), _BACKOFF, job, self._sync)
            return
        for _ in range(missing):
            self._create(job, spec, job.revisions[job.revision])
        if (surplus := job.active - jobs.wanted_pods(job, batch)) > 0:
            for pod in jobs.surplus_pods(job, surplus):
                delete_pod(self.engine, pod, "scaled-down")

    def _notice_lost_pod(self, pod: LivePod) -> None:
        """An owner that karpsim does not model is taken to replace each pod that it loses, once."""
        owner, gone = pod.workload, self.cluster.pods.get(pod.key) is not pod
        if owner is None or owner.spec or owner.deleted or pod.shape.is_node_bound or pod.deletion_reason in INTENDED:
            return
        due = gone or not traits_of(pod.shape.controller).stable_names
        if due and pod.deletion_reason and pod not in self._replaced:
            self._replaced.add(pod)
            self.soon(_REPLACEMENT, pod, self._replace)
        if gone:
            self._replaced.discard(pod)

    def _replace(self, pod: LivePod) -> None:
        spec, keeps_name = pod.spec, traits_of(pod.shape.controller).stable_names
        prefix = spec.member or spec.owner.partition("/")[2]
        key = pod.key if keeps_name else generated_key(self.engine, prefix, spec.owner)
        create_pod(
            self.engine, key, pod.shape, spec.owner, revision=spec.revision, member=spec.member, volumes=spec.volumes
        )
