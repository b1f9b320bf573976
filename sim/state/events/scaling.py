"""Events of load, autoscalers, Argo Rollouts and admission."""

from sim.model.rollouts import Deadlines
from sim.model.timeline import LoadAmounts
from sim.state.cluster import Cluster
from sim.state.events.base import Event, WorkloadEvent


class LoadChanged(Event, frozen=True):
    """The load of some workloads has changed. A resource or metric that it does not name keeps its amount."""

    loads: LoadAmounts

    @property
    def subject(self) -> str:
        keys = (key for amounts in self.loads.values() for key in amounts)
        first = next(keys)
        return first if all(key == first for key in keys) else "cluster/load"

    def fold(self, cluster: Cluster) -> None:
        cluster.load_events += 1
        workloads, seq = cluster.workloads, cluster.seq
        for name, amounts in self.loads.items():
            for key, amount in amounts.items():
                workload = workloads[key]
                workload.load[name] = amount
                workload.last_load_event = seq


class AutoscalerLimited(WorkloadEvent, frozen=True):
    """The workload's autoscaler has begun to recommend more than its maxReplicas, or has stopped."""

    limited: bool


class RolloutProgressed(WorkloadEvent, frozen=True):
    """An Argo Rollout has begun a step. Its new revision has been promoted once that is the stable one."""

    stable: str
    step: int
    since_ms: int | None = None
    """When the step began, if a dump says so."""
    deadlines: Deadlines = ()

    def fold(self, cluster: Cluster) -> None:
        workload = cluster.workloads[self.workload]
        workload.stable_revision, workload.rollout_step = self.stable, self.step
        workload.step_since_ms = cluster.now_ms if self.since_ms is None else self.since_ms
        for name, at_ms in self.deadlines:
            workload.revisions[name].scale_down_ms = at_ms


class PodsRefused(WorkloadEvent, frozen=True):
    """A ResourceQuota or a LimitRange refuses the workload's next pod. Logged when the reason changes or ends."""

    by: str = ""
    reason: str = ""

    def fold(self, cluster: Cluster) -> None:
        workload = cluster.workloads[self.workload]
        workload.refused_by, workload.refusal = self.by, self.reason
