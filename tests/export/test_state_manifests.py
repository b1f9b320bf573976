"""The objects of `state -o yaml` start a run in the state that they were taken from."""

import functools

import pytest

import sim
from sim.export import as_yaml, state_manifests
from sim.model.units import parse_duration
from tests.support.builders import RUNS, SHARED_DATA

DUMP = SHARED_DATA / "cluster" / "before.json"


@functools.cache
def stored(source, duration=None):
    return sim.run(sim.load(str(source), set={"duration": duration} if duration else {}))


def read_back(run, cluster, folder, duration="0s"):
    path = folder / "state.yaml"
    path.write_text("".join(as_yaml(state_manifests(run.provider(cluster)))))
    scenario = sim.load(path, set={"duration": duration})
    assert not scenario.warnings
    return sim.run(scenario)


def as_given(run):
    """Its cluster once the input is in, before any controller has acted."""
    wanted = sum(1 for record in run.records(to_ms=0) if record.cause is None)
    return next(cluster for cluster, _, record in run.replay() if record.seq == wanted)


def facts(cluster):
    """With times as on the calendar, since the second run starts later."""

    def when(*times):
        return [None if at_ms is None else cluster.start_ms + at_ms for at_ms in times]

    found = {}
    for node in cluster.nodes:
        claim = node.claim
        ages = claim and when(claim.created_ms, claim.deleting_ms, claim.drifted_ms, node.last_pod_event_ms)
        own = node.node and (node.node.name, node.node.taints, node.node.ready, node.node.allocatable)
        use = {name: amount for name, amount in node.requested.items() if amount}
        found[node.id] = (node.labels, node.price, node.initialized, node.deleting, ages, own, use, sorted(node.pods))
    for key, pod in cluster.pods.items():
        times = when(pod.spec.created_ms, pod.bound_ms, pod.deleting_ms)
        found[key] = (pod.spec.owner, pod.shape.id, bool(pod.ready), pod.unschedulable, pod.spec.volumes, times)
    for key, workload in cluster.workloads.items():
        if workload.spec:
            found[key] = (workload.desired, workload.ready, workload.is_rolling, workload.succeeded)
    return found


@pytest.mark.parametrize(
    ("source", "times"),
    [
        ("stuck-drift", ["1s", "2s", "30s", "10m5s"]),
        ("pinned-spread", ["5m"]),
        ("spot-storm", ["10m", "10m3s", "11m", "20m"]),
        ("working-day", ["2h1m", "9h", "14h0m10s"]),
        (RUNS / "spread-volume-min-domains.yaml", ["5m"]),
        (RUNS / "drift-two-pdbs.yaml", ["11m"]),
        (RUNS / "daemonset-late-label-loop.yaml", ["5m"]),
    ],
)
def test_a_state_reads_back_the_same(source, times, tmp_path):
    run = stored(source)
    for at in times:
        cluster = run.state_at(min(run.end_ms, parse_duration(at)))
        assert facts(as_given(read_back(run, cluster, tmp_path))) == facts(cluster), at


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_rollout_reads_back_halfway_and_then_ends(kind, tmp_path):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main"}]}}
    spec = {"replicas": 4, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    workload = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}
    timeline = [{"at": "4m", "restart": {"target": f"{kind}/web"}}]
    run = sim.run(sim.load("pinned-spread", workload, set={"timeline": timeline}))
    cluster = run.state_at(parse_duration("4m3s"))
    assert cluster.workloads[f"{kind.lower()}/default/web"].is_rolling
    again = read_back(run, cluster, tmp_path, "1h")
    assert facts(as_given(again)) == facts(cluster)
    assert not any(workload.is_rolling for workload in again.state_at().workloads.values())


def test_a_settled_cluster_stays_as_it_is(tmp_path):
    run = stored("spot-storm")
    summary = read_back(run, run.state_at(), tmp_path, "1h").summary
    assert (summary["verdict"], summary["nodes"]["launched"], summary["pods"]["evicted"]) == ("converged", 0, 0)
    assert summary["cost"]["hourly"] == run.summary["cost"]["hourly"]


def test_a_stuck_drift_is_still_stuck(tmp_path):
    run = stored("stuck-drift")
    summary = read_back(run, run.state_at(), tmp_path, "10m").summary
    assert (summary["verdict"], summary["nodes"]["drifted"]) == ("stuck", 2)
    assert summary["findings"][0]["code"] == "unreachable-domain"


def test_an_outage_lasts_for_what_is_left_of_it(tmp_path):
    timeline = [{"at": "1m", "outage": {"zone": "us-east-1a", "for": "10m"}}]
    run = sim.run(sim.load("pinned-spread", set={"timeline": timeline, "duration": "5m"}))
    (outage,) = read_back(run, run.state_at(), tmp_path).state_at().outages
    assert (outage.zone, outage.for_ms) == ("us-east-1a", parse_duration("6m"))


@pytest.mark.skipif(not DUMP.exists(), reason="needs the sample dump")
def test_a_real_dump_reads_back_the_same(tmp_path):
    run = stored(DUMP, "1m")
    cluster = run.state_at()
    assert facts(as_given(read_back(run, cluster, tmp_path))) == facts(cluster)
