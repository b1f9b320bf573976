"""The Job controller's arithmetic."""

from sim.model.units import MINUTE, SECOND
from sim.model.workloads import JobSpec
from sim.state.records import LivePod, WorkloadState


def outcome_of(job: WorkloadState, batch: JobSpec) -> bool | None:
    """Whether it has succeeded or failed. None while it runs."""
    if job.failed > batch.backoff_limit:
        return False
    done = job.succeeded >= batch.completions if batch.completions is not None else job.succeeded and not job.active
    return True if done else None


def wanted_pods(job: WorkloadState, batch: JobSpec) -> int:
    if job.finished or batch.suspended:
        return 0
    if batch.completions is None:
        return job.active if job.succeeded else job.replicas
    return min(job.replicas, batch.completions - job.succeeded)


def may_create_at_ms(job: WorkloadState) -> int:
    """The delay doubles with each failure since the last success."""
    if not job.failures_in_a_row:
        return 0
    return job.last_failure_ms + min(10 * SECOND << min(job.failures_in_a_row - 1, 6), 10 * MINUTE)


def surplus_pods(job: WorkloadState, count: int) -> list[LivePod]:
    def order(pod: LivePod) -> tuple[object, ...]:
        return pod.node is not None, bool(pod.ready), -(pod.ready_since_ms or 0), -pod.spec.created_ms

    return sorted((pod for pod in job.pods.values() if pod.active), key=order)[:count]
