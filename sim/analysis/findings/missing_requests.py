"""Autoscalers that cannot measure a Utilization metric, because a container lacks the request."""

from collections.abc import Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact, pod_field
from sim.analysis.phrases import called, listed
from sim.inputs.loads import lacks_request
from sim.model.autoscalers import Autoscaler, Metric
from sim.model.workloads import Workload
from sim.state.cluster import Cluster


def missing_requests(cluster: Cluster) -> Iterator[Finding]:
    for state in cluster.workloads.values():
        workload = state.spec
        if workload and (autoscaler := workload.autoscaler) and _would_scale(workload, autoscaler, state.replicas):
            failing = [one for one in autoscaler.metrics if lacks_request(workload.template, autoscaler, one)]
            if failing:
                yield _finding(workload, autoscaler, failing)


def _would_scale(workload: Workload, autoscaler: Autoscaler, replicas: int) -> bool:
    """Only KEDA scales up from 0, and then a dump has no pod to show the requests that a webhook gives."""
    if not workload.traits.has_replicas or autoscaler.is_paused or autoscaler.min_replicas == autoscaler.max_replicas:
        return False
    return replicas > 0 or (autoscaler.keda is not None and not autoscaler.as_dumped)


def _finding(workload: Workload, autoscaler: Autoscaler, failing: list[Metric]) -> Finding:
    owner = (workload.plan and workload.plan.referenced) or workload.key
    resources = listed(metric.name for metric in failing)
    text = listed(_lack(autoscaler, metric) for metric in failing)
    whom = listed(f"the container {one.container}" if one.container else "every container" for one in failing)
    advice = (
        f"Set resources.requests for {resources} on {whom} of {called(owner)}, "
        f"or give {called(autoscaler.key)} a target of the type AverageValue."
    )
    facts = {"autoscaler": autoscaler.key, "resources": [metric.name for metric in failing]}
    cause = Cause("missing-request", owner, pod_field(owner, "containers"), text, advice, facts)
    # An HPA with a metric that fails may still scale up on the others.
    effect = "never scales" if len(failing) == len(autoscaler.metrics) else "never scales down on its other metrics"
    message = (
        f"The autoscaler of {called(workload.key)} cannot measure {resources} utilization, so it {effect}: {text}."
    )
    return Finding("autoscaler-held", workload.key, Impact.HELD_BACK, cause, message, len(failing))


def _lack(autoscaler: Autoscaler, metric: Metric) -> str:
    measured = [one for one in autoscaler.containers if metric.container in ("", one.name)]
    if not measured:
        return f"its pods have no container named {metric.container}"
    names = [one.name for one in measured if metric.name not in one.requests]
    if len(names) > 1:
        return f"the containers {listed(names)} have no {metric.name} request"
    return f"{f'the container {names[0]}' if names else 'an injected container'} has no {metric.name} request"
