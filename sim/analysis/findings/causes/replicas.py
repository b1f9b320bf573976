"""Where to ask for more replicas. An autoscaler undoes any change of its workload's spec.replicas."""

from typing import NamedTuple

from sim.analysis.phrases import called
from sim.model.workloads import Workload

PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"
IDLE_COUNT = "spec.idleReplicaCount"


class ReplicaFloor(NamedTuple):
    """The object and the field that decide how few replicas a workload runs."""

    key: str
    field: str

    def __str__(self) -> str:
        return f"the {self.field.removeprefix('spec.').removeprefix('metadata.annotations.')} of {called(self.key)}"


def autoscaled_floor(workload: Workload | None) -> ReplicaFloor | None:
    """None if the workload's own spec.replicas decides, as it does while KEDA is paused at no particular count."""
    if not (workload and workload.autoscaler and workload.traits.has_replicas):
        return None
    key, keda = workload.autoscaler.key, workload.autoscaler.keda
    if keda is None:
        return ReplicaFloor(key, "spec.minReplicas")
    if keda.paused:
        return None if keda.paused_replicas is None else ReplicaFloor(key, f"metadata.annotations.{PAUSED_REPLICAS}")
    return ReplicaFloor(key, IDLE_COUNT if keda.idle_replicas else "spec.minReplicaCount")


def how_to_add_replicas(workload: Workload | None) -> str:
    """A sentence to follow advice that asks for more replicas. Empty unless an autoscaler sets them."""
    floor = autoscaled_floor(workload)
    return f" For more replicas, raise {floor}." if floor else ""
