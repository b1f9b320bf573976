"""The kinds of workload, and the traits in which they differ.

To add a kind, give it a row here, a name in `workloads.Kind`, a reader in `inputs/kinds/workloads.py`, and a
controller in `engine/controllers/kube/workloads.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WorkloadTraits:
    """How one kind of workload behaves. The defaults describe an owner of pods that karpsim does not model."""

    api_version: str = "apps/v1"
    pod_controller: str = ""
    """The kind that its pods name as their owner, if that is another kind."""
    count_field: str = "replicas"
    """The field of its spec that holds its count of pods."""
    has_replicas: bool = False
    """It keeps a stated number of pods running."""
    scalable: bool = False
    """The timeline's `scale` can change its count of pods."""
    revision_label: str = ""
    """The label that tells its pods' revisions apart. It is empty if a new template does not replace the pods."""
    strategy_field: str = ""
    """The field of its spec that says how a new template replaces the pods."""
    stable_names: bool = False
    """A pod is replaced only once it is gone, and under the same name."""
    per_node: bool = False
    """It runs one pod on each node."""
    is_batch: bool = False
    """Its pods run to completion."""
    scheduled: bool = False
    """It creates Jobs on a schedule."""
    job_path: tuple[str, ...] = ()
    """Where its spec holds the spec of the Jobs that it creates. It is empty if it creates none."""

    @property
    def owns_replica_sets(self) -> bool:
        return self.pod_controller == "ReplicaSet"


WORKLOAD_KINDS: dict[str, WorkloadTraits] = {
    "Deployment": WorkloadTraits(
        pod_controller="ReplicaSet",
        has_replicas=True,
        scalable=True,
        revision_label="pod-template-hash",
        strategy_field="strategy",
    ),
    "ReplicaSet": WorkloadTraits(has_replicas=True, scalable=True),
    "StatefulSet": WorkloadTraits(
        has_replicas=True,
        scalable=True,
        revision_label="controller-revision-hash",
        strategy_field="updateStrategy",
        stable_names=True,
    ),
    "DaemonSet": WorkloadTraits(
        revision_label="controller-revision-hash", strategy_field="updateStrategy", per_node=True
    ),
    "Job": WorkloadTraits("batch/v1", count_field="parallelism", scalable=True, is_batch=True),
    "CronJob": WorkloadTraits(
        "batch/v1",
        pod_controller="Job",
        count_field="jobTemplate",
        is_batch=True,
        scheduled=True,
        job_path=("jobTemplate", "spec"),
    ),
    "Rollout": WorkloadTraits(
        "argoproj.io/v1alpha1",
        pod_controller="ReplicaSet",
        has_replicas=True,
        scalable=True,
        revision_label="rollouts-pod-template-hash",
        strategy_field="strategy",
    ),
    "ScaledJob": WorkloadTraits(
        "keda.sh/v1alpha1", pod_controller="Job", count_field="jobTargetRef", is_batch=True, job_path=("jobTargetRef",)
    ),
}
_NOT_MODELLED = WorkloadTraits()


def traits_of(kind: str) -> WorkloadTraits:
    return WORKLOAD_KINDS.get(kind, _NOT_MODELLED)


def kinds_where(test: Callable[[WorkloadTraits], object]) -> tuple[str, ...]:
    return tuple(kind for kind, traits in WORKLOAD_KINDS.items() if test(traits))
