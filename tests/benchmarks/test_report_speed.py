"""How long a report of a million events takes, and how large it is. Simulating them takes far longer."""

import time

import pytest

import sim
from sim.report import write_report

WORKLOADS, REPLICAS, WAVES = 20, 250, 30


def deployment(name):
    spread = {
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "labelSelector": {"matchLabels": {"app": name}},
    }
    container = {"name": "main", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}
    spec = {"topologySpreadConstraints": [spread], "containers": [container]}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"replicas": 10, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": body}


def waves():
    """Each workload swells and shrinks once an hour, on nodes of eight CPUs."""
    small = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "In", "values": ["8"]}
    disruption = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "1m", "budgets": [{"nodes": "100%"}]}
    spec = {"template": {"spec": {"requirements": [small]}}, "disruption": disruption}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"}, "spec": spec}
    timeline = [
        {"at": f"{n + late}m", "every": "1h", "scale": {"target": f"deployment/app-{n}", "replicas": replicas}}
        for n in range(WORKLOADS)
        for late, replicas in ((1, REPLICAS), (31, 10))
    ]
    workloads = [deployment(f"app-{n}") for n in range(WORKLOADS)]
    return sim.load(pool, *workloads, set={"timeline": timeline, "duration": f"{WAVES}h"})


@pytest.mark.benchmark
def test_report_of_a_million_events(tmp_path):
    sim.run(waves(), tmp_path / "runs.db")
    run, page = sim.open(tmp_path / "runs.db").run(), tmp_path / "report.html"
    started, cpu_started = time.perf_counter(), time.process_time()
    write_report([run], page)
    took, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    events, nodes, size = run.summary["events"], run.summary["nodes"]["launched"], page.stat().st_size
    print(f"\nreport: {events:,} events and {nodes:,} nodes in {took:.1f} s ({cpu:.1f} s of CPU), {size / 1e6:.2f} MB")
    assert size < 5e6
