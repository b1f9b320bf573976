"""Adds autoscalers with their load, Rollouts and quotas to a random scenario."""

from random import Random

from tests.support.autoscaling import (
    cron,
    demand,
    hpa,
    named_metric,
    queue,
    quota,
    rollout,
    scaled_job,
    scaled_object,
    utilization,
)
from tests.support.builders import pool, workload


def noisy_hour(seed):
    """The manifests and the timeline of an autoscaled workload whose load wanders in and out of its tolerance."""
    chance, timeline, level, at = Random(seed), [], 1, 0
    while (at := at + chance.choice([4, 15, 30, 60, 60])) < 3600:
        level = chance.uniform(0.1, 2) if chance.random() < 0.06 else level
        amounts = {"cpu": f"{level * chance.gauss(3000, 250):.0f}m"}
        if chance.random() < 0.4:
            amounts["metrics"] = {"queue": round(level * chance.gauss(27, 3))}
        timeline.append(demand(f"{at}s", **amounts))
    return [pool(), workload(replicas=4), _autoscaler(chance, "web", "Deployment")], timeline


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
