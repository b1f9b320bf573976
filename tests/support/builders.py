"""Short ways to write the manifests of a test cluster, on the built-in catalog."""

from pathlib import Path

import sim

RUNS = Path(__file__).parents[1] / "recordings" / "runs"
SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
"""Beside the checkout, if anywhere."""
ZONE, HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
FAMILY, CAPACITY = "karpenter.k8s.aws/instance-family", "karpenter.sh/capacity-type"
A, B, C = (f"us-east-1{letter}" for letter in "abc")
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
DRIFT = {"at": "10m", "drift": {"nodePool": "general"}}


def summary(*inputs, **settings):
    return sim.run(sim.load(*inputs, set=settings)).summary


def causes(found):
    return [(finding["code"], finding["cause"]) for finding in found["findings"]]


def scenario(*timeline, **spec):
    spec = {"cloud": {"zones": [A, B, C]}, "timeline": list(timeline), **spec}
    return {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": "test"}, "spec": spec}


def scale(at, name, replicas):
    return {"at": at, "scale": {"target": f"deployment/{name}", "replicas": replicas}}


def one_of(key, *values, **more):
    return {"key": key, "operator": "In", "values": list(values), **more}


def pool(name="general", *requirements, labels=None, limits=None, template=None, **disruption):
    defaults = {CAPACITY: one_of(CAPACITY, "on-demand"), FAMILY: one_of(FAMILY, "c6i", "m6i")}
    spec = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": list((defaults | {one["key"]: one for one in requirements}).values()),
        **(template or {}),
    }
    whole = {"template": {"metadata": {"labels": labels or {}}, "spec": spec}, "limits": limits or {}}
    whole["disruption"] = {"consolidateAfter": "1m", **disruption}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": whole}


def workload(name="web", replicas=1, cpu=1, kind="Deployment", annotations=None, **pod):
    container = {"name": "main", "image": f"example.com/{name}", "resources": {"requests": {"cpu": cpu}}}
    metadata = {"labels": {"app": name}, "annotations": annotations or {}}
    spec = {"template": {"metadata": metadata, "spec": {"containers": [container], **pod}}}
    if kind == "Job":
        spec["template"]["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
        if kind != "DaemonSet":
            spec["replicas"] = replicas
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def spread(app="web", key=ZONE, **more):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **more}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": app}}}]}


def affinity(kind, app="web", key=HOSTNAME):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def apart(app="web", key=HOSTNAME):
    return affinity("podAntiAffinity", app, key)


def pdb(app="web", name=None, **rule):
    spec = {"selector": {"matchLabels": {"app": app}}, **rule}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name or app}, "spec": spec}
