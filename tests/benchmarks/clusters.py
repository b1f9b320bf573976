"""Made-up clusters for the benchmarks, as lists of manifests."""

import math
import random

ZONE = "topology.kubernetes.io/zone"
SIZES = [("100m", 128), ("250m", 512), ("500m", 512), ("500m", 1024), ("1", 2048), ("1", 4096), ("2", 4096)]


def scenario(**spec):
    spec = {"start": "2026-01-05T00:00:00Z", **spec}
    return {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": "benchmark"}, "spec": spec}


def pool(name, capacity_type="on-demand", cpus=("4", "8", "16", "32"), **spec):
    allowed = {
        "karpenter.sh/capacity-type": [capacity_type],
        "kubernetes.io/arch": ["amd64"],
        "karpenter.k8s.aws/instance-category": ["c", "m", "r"],
        "karpenter.k8s.aws/instance-cpu": list(cpus),
    }
    template = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "expireAfter": "Never",
        "requirements": [{"key": key, "operator": "In", "values": values} for key, values in allowed.items()],
    }
    spec = {"template": {"spec": template}, "disruption": {"consolidateAfter": "5m"}, **spec}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def workload(name, replicas, cpu, memory_mib, kind="Deployment", **pod):
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": f"{memory_mib}Mi"}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **pod}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    spec |= {} if replicas is None else {"replicas": replicas}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def pdb(name, max_unavailable):
    spec = {"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": name}}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}


def spread(name, when):
    selector = {"matchLabels": {"app": name}}
    constraint = {"topologyKey": ZONE, "maxSkew": 2, "whenUnsatisfiable": when, "labelSelector": selector}
    return {"topologySpreadConstraints": [constraint]}


def busy_day():
    """150 Deployments that peak at 5,000 pods, sizes falling off with rank. Some scale every three minutes."""
    chance, weights = random.Random(1), [1 / (rank + 3) for rank in range(150)]
    peaks = {f"app-{rank}": max(2, round(5000 * weight / sum(weights))) for rank, weight in enumerate(weights)}

    def wanted(name, minute):
        return max(2, round(peaks[name] * (0.8 - 0.2 * math.cos(2 * math.pi * minute / 1440))))

    objects = [pool("on-demand"), pool("spot", "spot", weight=10, limits={"cpu": 1200})]
    for rank, name in enumerate(peaks):
        rules = [{}, spread(name, "DoNotSchedule"), {}, spread(name, "ScheduleAnyway")][rank % 4]
        objects.append(workload(name, wanted(name, 0), *chance.choice(SIZES), **rules))
        objects += [pdb(name, "20%")] * (rank % 2)
    everywhere = {"tolerations": [{"operator": "Exists"}], "priorityClassName": "system-node-critical"}
    objects += [workload(name, None, "50m", 64, "DaemonSet", **everywhere) for name in ("network", "logs")]
    timeline = [
        {"at": f"{minute}m", "scale": {"target": f"deployment/{name}", "replicas": wanted(name, minute)}}
        for minute in range(3, 1400, 3)
        for name in chance.sample(sorted(peaks), 5)
    ]
    timeline += [{"at": "10h", "drift": {"nodePool": "on-demand"}}, {"at": "15h", "interrupt": {"share": "20%"}}]
    return [scenario(duration="24h", timeline=timeline, cloud={"spot": {"interruptionsPerMonth": "20%"}}), *objects]


def scale_up(nodes, **spec):
    """Seven pods fill a node."""
    return [scenario(**spec), pool("general", cpus=["8"]), workload("web", nodes * 7, "1", 1024)]


def stuck(nodes, **spec):
    """Every node drifts and none can be replaced, and one pod fits nowhere."""
    timeline = [{"at": "5m", "drift": {"nodePool": "general"}}]
    return [*scale_up(nodes, timeline=timeline, **spec), pdb("web", 0), workload("huge", 1, "64", 1024)]
