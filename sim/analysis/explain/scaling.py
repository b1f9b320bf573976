"""What decides the count of a workload's pods at one instant."""

from collections.abc import Iterator

from sim.analysis.phrases import called, counted
from sim.model.load import PodCapacity, describe_load
from sim.state.records import WorkloadState


def scaling_of(workload: WorkloadState) -> Iterator[str]:
    spec = workload.spec
    if spec is None:
        return
    if autoscaler := spec.autoscaler:
        names = ", ".join(dict.fromkeys(metric.name for metric in autoscaler.metrics)) or "no metric"
        bounds = f"between {autoscaler.min_replicas:,} and {autoscaler.max_replicas:,}"
        yield f"{called(autoscaler.key)} {'is paused' if autoscaler.is_paused else f'scales it {bounds}, by {names}'}"
    if workload.load:
        needed = PodCapacity(spec).needed(workload.load) if spec.traits.has_replicas else None
        need = "" if needed is None else f", which needs {counted(needed, 'ready pod')}"
        yield f"its load is {describe_load(workload.load)}{need}"
    if spec.plan and workload.stable_revision not in ("", workload.revision):
        steps = len(spec.plan.steps)
        yield f"its new revision has finished {min(workload.rollout_step, steps)} of {counted(steps, 'step')}"
    if workload.refusal:
        yield f"{called(workload.refused_by)} refuses its new pods, because {workload.refusal}"
