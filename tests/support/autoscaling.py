"""Manifests of autoscalers, Rollouts and admission rules."""

from tests.support.builders import workload
from tests.support.stories import manifest


def utilization(percent, resource="cpu"):
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def named_metric(source, name, **target):
    kind = "Value" if "value" in target else "AverageValue"
    return {"type": source, source.lower(): {"metric": {"name": name}, "target": {"type": kind, **target}}}


def hpa(*metrics, name="web", kind="Deployment", least=1, most=100, metadata=None, **spec):
    bounds = {"minReplicas": least, "maxReplicas": most}
    spec = {
        "scaleTargetRef": {"kind": kind, "name": name},
        **bounds,
        "metrics": [*metrics] or [utilization(50)],
        **spec,
    }
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, metadata, spec=spec)


def queue(per_pod=10, **metadata):
    return {"type": "aws-sqs-queue", "name": "queue", "metadata": {"queueLength": str(per_pod), **metadata}}


def cron(start, end, replicas, zone="UTC"):
    return {
        "type": "cron",
        "metadata": {"start": start, "end": end, "timezone": zone, "desiredReplicas": str(replicas)},
    }


def scaled_object(*triggers, name="web", kind="Deployment", metadata=None, **spec):
    spec = {"scaleTargetRef": {"kind": kind, "name": name}, "triggers": list(triggers), **spec}
    return manifest("keda.sh/v1alpha1", "ScaledObject", name, metadata, spec=spec)


def scaled_job(*triggers, name="worker", run_time="2m", **spec):
    job = workload(name, kind="Job", annotations={"karpsim/run-time": run_time})["spec"]
    return manifest("keda.sh/v1alpha1", "ScaledJob", name, spec={"jobTargetRef": job, "triggers": [*triggers], **spec})


def rollout(replicas=10, name="web", **strategy):
    spec = workload(name, replicas)["spec"] | {"strategy": strategy}
    return manifest("argoproj.io/v1alpha1", "Rollout", name, spec=spec)


def quota(hard, **spec):
    return manifest("v1", "ResourceQuota", "team", spec={"hard": hard, **spec})


def limit_range(**item):
    return manifest("v1", "LimitRange", "defaults", spec={"limits": [{"type": "Container", **item}]})


def demand(at, target="deployment/web", **amounts):
    return {"at": at, "load": {"target": target, **amounts}}
