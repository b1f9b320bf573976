"""The StatefulSet controller's next step."""

from typing import NamedTuple

from sim.kube.deployments import is_available
from sim.model.workloads import Workload
from sim.state.records import LivePod, WorkloadState


class Step(NamedTuple):
    """The pods that a StatefulSet should create and delete now."""

    create: list[int]
    """Ordinals."""
    surplus: list[LivePod]
    outdated: list[LivePod]


def next_step(workload: WorkloadState, spec: Workload, now_ms: int) -> Step:
    """A pod is replaced only once it is gone. In order, each step also waits for the pods before it to be available."""
    by_ordinal = {ordinal_of(pod): pod for pod in workload.pods.values()}
    unready = [
        ordinal
        for ordinal in range(workload.replicas)
        if ordinal not in by_ordinal or not is_available(by_ordinal[ordinal], spec.rollout, now_ms)
    ]
    surplus = [by_ordinal[ordinal] for ordinal in sorted(by_ordinal, reverse=True) if ordinal >= workload.replicas]
    if spec.ordered:
        unready, surplus = unready[:1], [] if unready else surplus[:1]
    settled = not unready and not surplus and spec.rollout.strategy == "RollingUpdate"
    updating = range(workload.replicas - 1, spec.rollout.partition - 1, -1) if settled else ()
    outdated = [by_ordinal[ordinal] for ordinal in updating if by_ordinal[ordinal].spec.revision != workload.revision]
    return Step([n for n in unready if n not in by_ordinal], [pod for pod in surplus if pod.active], outdated[:1])


def ordinal_of(pod: LivePod) -> int:
    suffix = pod.key.rpartition("-")[2]
    return int(suffix) if suffix.isdigit() else -1
