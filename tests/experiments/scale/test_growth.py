"""A user's own cluster, grown."""

import pytest
from msgspec.structs import replace

import sim
from sim.experiments.scale import growth
from sim.experiments.scale.enlarging import enlarged
from sim.model.pools import NodePool
from sim.model.workloads import Workload

POD = {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}


def workload(kind, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": POD}
    spec |= {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def pods_of(scenario):
    return sim.run(scenario).summary["pods"]


def test_replicas_and_scale_actions_grow_but_daemon_sets_do_not():
    timeline = [{"at": "10m", "scale": {"target": "deployment/web", "replicas": 4}}]
    given = workload("Deployment", "web", replicas=2), workload("Deployment", "one"), workload("DaemonSet", "logs")
    summary = sim.run(enlarged(sim.load(*given, set={"timeline": timeline}), 3)).summary
    desired = {key.rpartition("/")[2]: figures["desired"] for key, figures in summary["workloads"].items()}
    assert desired == {"web": 12, "one": 3, "logs": summary["nodes"]["running"]}


def test_limits_and_completions_grow():
    job = workload("Job", "batch", parallelism=2, completions=5)
    objects = enlarged(sim.load("spot-storm", job, set={"nodepool/spot:spec.limits.cpu": 10}), 4).initial.objects
    assert [one.limits for one in objects if isinstance(one, NodePool)] == [{"cpu": 40_000}]
    assert [(o.replicas, o.batch.completions) for o in objects if isinstance(o, Workload) and o.batch] == [(8, 20)]


def test_the_pods_of_a_trace_are_copied_and_all_depart(tmp_path):
    (tmp_path / "pods.csv").write_text("name,start,end,cpu,memory\na,0,600,1,1Gi\nb,60,900,2,1Gi\n")
    pods = pods_of(enlarged(sim.load(tmp_path / "pods.csv"), 3))
    assert (pods["peak"], pods["running"]) == (6, 0)


def test_a_pod_with_no_workload_is_copied():
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "loose"}, "spec": POD}
    assert pods_of(enlarged(sim.load(pod), 5))["running"] == 5


def test_too_many_replicas_are_refused(monkeypatch):
    monkeypatch.setenv("KARPSIM_MAX_REPLICAS", "100")
    with pytest.raises(sim.InputError, match="10 times 12 is over the limit"):
        growth.sizes_of(sim.load("spot-storm"), [1, 10])


def test_the_size_at_which_a_time_out_bites_is_named():
    scenario = sim.load("spot-storm", set={"timeline": [], "duration": "20m"})
    slow = replace(scenario, karpenter=replace(scenario.karpenter, compute_factor=100))
    document = growth.run(growth.sizes_of(slow, [4, 1]))
    bites = {series["variant"]: series["bitesAt"] for series in document["series"]}
    assert (bites["provisioning"], bites["single-node"]) == (None, 4)
    assert document["conclusions"][0].startswith("Provisioning does not time out up to x4")
    assert "first hits its 180 s timeout between x" in document["conclusions"][2]
