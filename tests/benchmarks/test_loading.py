"""How long a large dump takes to load, and in how much memory. Each is loaded in a fresh process."""

import json

import pytest
import yaml

from tests.benchmarks.measure import python

pytestmark = pytest.mark.benchmark

STAMP = "2026-01-05T00:00:00Z"
REPLICAS, PODS_A_NODE = 10, 30
MEASURE = """
import sys, time, sim.inputs
began = time.perf_counter(), time.process_time()
pods = len(sim.inputs.load(sys.argv[1]).initial.pods)
print(pods, time.perf_counter() - began[0], time.process_time() - began[1])
"""


def metadata(name, owner=None, **labels):
    owners = [{"apiVersion": "apps/v1", "kind": owner[0], "name": owner[1], "controller": True}] if owner else []
    common = {"namespace": "shop", "uid": f"uid-{name}", "resourceVersion": "123456", "creationTimestamp": STAMP}
    return {"name": name, "labels": labels, "ownerReferences": owners, **common}


def conditions(*names):
    return [{"type": name, "status": "True", "lastProbeTime": None, "lastTransitionTime": STAMP} for name in names]


def pod_spec(app):
    container = {
        "name": "main",
        "image": f"registry.example.com/{app}:1.0.0",
        "env": [{"name": f"SETTING_{n}", "value": f"value-of-setting-{n}"} for n in range(12)],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 10},
        "resources": {"requests": {"cpu": "250m", "memory": "512Mi"}, "limits": {"memory": "512Mi"}},
        "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "token"}],
    }
    spread = {
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "labelSelector": {"matchLabels": {"app": app}},
    }
    return {
        "containers": [container, container | {"name": "proxy"}],
        "topologySpreadConstraints": [spread],
        "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "tolerationSeconds": 300}],
        "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
    }


def objects_of(number):
    """A Deployment with its ReplicaSet and pods, and the node that they may have started."""
    app, node = f"app{number}", f"node-{number * REPLICAS // PODS_A_NODE}"
    template = {"metadata": {"labels": {"app": app}}, "spec": pod_spec(app)}
    spec = {"replicas": REPLICAS, "selector": {"matchLabels": {"app": app}}, "template": template}
    yield {"kind": "Deployment", "metadata": metadata(app), "spec": spec}
    yield {"kind": "ReplicaSet", "metadata": metadata(f"{app}-abc", ("Deployment", app)), "spec": spec}
    state = {"containerID": "containerd://" + "0" * 64, "ready": True, "state": {"running": {"startedAt": STAMP}}}
    ready = conditions("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    status = {"phase": "Running", "startTime": STAMP, "conditions": ready, "containerStatuses": [state, state]}
    for n in range(REPLICAS):
        about = metadata(f"{app}-abc-{n}", ("ReplicaSet", f"{app}-abc"), **{"app": app, "pod-template-hash": "abc"})
        yield {"kind": "Pod", "metadata": about, "spec": pod_spec(app) | {"nodeName": node}, "status": status}
    if number * REPLICAS % PODS_A_NODE == 0:
        status = {"capacity": {"cpu": "16", "memory": "64Gi", "pods": "110"}, "conditions": conditions("Ready")}
        yield {"kind": "Node", "metadata": metadata(node), "status": status}


FORMS = {
    # what comes before, between and after the items, and how one is written
    "json": ('{"kind": "List", "items": [', ",", "]}", lambda item: json.dumps({"a": [item]}, indent=4)[13:-8]),
    "yaml": (
        "kind: List\nitems:\n",
        "",
        "",
        lambda item: yaml.dump([json.loads(json.dumps(item))], Dumper=yaml.CDumper),
    ),
}


@pytest.mark.parametrize(("form", "megabytes"), [("json", 200), ("yaml", 20)])
def test_loading_a_dump(form, megabytes, tmp_path, capsys):
    opening, separator, closing, written = FORMS[form]
    path, number = tmp_path / f"dump.{form}", 0
    with path.open("w") as file:
        file.write(opening)
        while file.tell() < megabytes * 10**6:
            file.write(separator * bool(number) + separator.join(map(written, objects_of(number))))
            number += 1
        file.write(closing)
    measured = python("-c", MEASURE, path)
    pods, wall, cpu = map(float, measured.output.split())
    peak_mib = measured.mebibytes
    path.unlink()
    assert pods == number * REPLICAS
    with capsys.disabled():
        print(f"\n{megabytes} MB {form}: {pods:,.0f} pods in {wall:.1f} s ({cpu:.1f} s of CPU), {peak_mib:,.0f} MiB")
