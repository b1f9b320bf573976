"""Manifests of autoscalers, Rollouts and admission rules, and a way to add them to a random scenario."""

from random import Random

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


def add_autoscalers(manifests, spec):
    """Changes about a third of the scenarios. It draws from its own stream, so that the others stay as they are."""
    chance = Random(f"autoscalers {spec['seed']} {len(manifests)}")
    if chance.random() > 0.35:
        return
    scaled = [one for one in manifests if one["kind"] in ("Deployment", "StatefulSet")]
    if chance.random() < 0.5:
        scaled.append(_rollout(chance))
        manifests.append(scaled[-1])
        spec["timeline"].append({"at": f"{chance.randint(2, 9)}m", "restart": {"target": "rollout/front"}})
    for one in scaled:
        name, kind = one["metadata"]["name"], one["kind"]
        manifests.append(_autoscaler(chance, name, kind))
        spec["timeline"] += [_load(chance, f"{kind.lower()}/{name}") for _ in range(chance.randint(0, 3))]
    if chance.random() < 0.25:
        strategy = {"strategy": chance.choice(["default", "accurate", "eager"])}
        manifests.append(scaled_job(queue(), maxReplicaCount=3, scalingStrategy=strategy))
        spec["timeline"].append(demand("1m", "scaledjob/worker", metrics={"queue": 25}))
    if chance.random() < 0.25:
        manifests.append(quota(chance.choice([{"pods": 14}, {"requests.cpu": 12}])))


def _rollout(chance):
    steps = [{"setWeight": 30}, {"pause": chance.choice([{"duration": "1m"}, {}])}, {"setWeight": 70}]
    routed = {"trafficRouting": {"smi": {}}, "dynamicStableScale": chance.random() < 0.5}
    strategies = [{"canary": {"steps": steps}}, {"canary": {"steps": steps, **routed}}, {"blueGreen": {}}]
    return rollout(chance.randint(1, 4), "front", **chance.choice(strategies))


def _autoscaler(chance, name, kind):
    slow = {"stabilizationWindowSeconds": 45, "policies": [{"type": "Pods", "value": 1, "periodSeconds": 40}]}
    behavior = chance.choice([None, {"scaleUp": slow}, {"scaleDown": slow}])
    if chance.random() < 0.6:
        others = [named_metric("Pods", "queue", averageValue=10), named_metric("External", "queue", value=30)]
        return hpa(utilization(60), chance.choice(others), name=name, kind=kind, most=8, behavior=behavior)
    return scaled_object(
        *(queue(), cron("4 * * * *", "9 * * * *", 4))[: chance.randint(1, 2)],
        name=name,
        kind=kind,
        minReplicaCount=chance.choice([0, 0, 2]),
        maxReplicaCount=8,
        cooldownPeriod=chance.choice([20, 300]),
        pollingInterval=chance.choice([7, 30]),
        advanced={"horizontalPodAutoscalerConfig": {"behavior": behavior}},
    )


def _load(chance, target):
    amounts = {"cpu": chance.choice(["200m", 2, 5]), "metrics": {"queue": chance.choice([0, 0, 25, 70])}}
    return demand(f"{chance.randint(0, 700)}s", target, over=chance.choice(["0s", "0s", "90s"]), **amounts)
