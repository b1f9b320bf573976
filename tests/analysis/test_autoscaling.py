"""The time that a workload is short of pods, and the findings about autoscalers."""

import pytest

import sim
from sim.model.load import PodCapacity
from tests.support.autoscaling import demand, hpa, named_metric, queue, quota, scaled_job, scaled_object, utilization
from tests.support.builders import causes, pool, workload
from tests.support.random_autoscalers import noisy_hour
from tests.support.stories import load, node

WEB = "deployment/default/web"
SPIKE = [demand("5m", cpu=1), demand("10m", cpu=10)]


def summary(*inputs, timeline=SPIKE, **spec):
    return sim.run(load(*inputs, timeline=timeline, **spec)).summary


def test_the_shortfall_is_split_by_what_the_last_pod_waited_for():
    found = summary(pool(), workload(replicas=2), hpa())
    entry, waits = found["workloads"][WEB], found["workloads"][WEB]["shortSecondsByWait"]
    assert (entry["peakNeeded"], waits["limit"], waits["podStart"], found["findings"]) == (18, 0, 5, [])
    assert 45 < waits["autoscaler"] <= 60
    assert 0 < waits["node"] < 45
    assert found["shortSeconds"] == entry["shortSeconds"] == pytest.approx(sum(waits.values()))
    assert 0 < entry["overloadedSeconds"] < entry["shortSeconds"]


@pytest.mark.parametrize("seed", range(4))
def test_the_samples_that_are_skipped_change_no_figure(seed, monkeypatch):
    manifests, timeline = noisy_hour(seed)
    entry = summary(manifests, timeline=timeline)["workloads"][WEB]
    monkeypatch.setattr(PodCapacity, "ceilings", lambda *_: {})
    assert entry["shortSeconds"]
    assert summary(manifests, timeline=timeline)["workloads"][WEB] == entry


def test_with_room_on_the_nodes_no_time_goes_to_waiting_for_one():
    assert summary(node(), workload(replicas=2), hpa())["workloads"][WEB]["shortSecondsByWait"]["node"] == 0


def test_an_hpa_that_waits_for_its_pending_pods_is_not_blamed():
    web = workload(replicas=2)
    web["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": 1}
    waits = summary(pool(), web, hpa(), timing={"register": "3m"})["workloads"][WEB]["shortSecondsByWait"]
    assert waits["node"] > 3 * waits["autoscaler"]


def test_a_workload_without_an_autoscaler_needs_the_pods_whose_requests_cover_its_load():
    entry = summary(node(), workload(replicas=2), duration="20m")["workloads"][WEB]
    assert (entry["peakNeeded"], entry["shortSeconds"], entry["shortSecondsByWait"]["limit"]) == (10, 600, 600)


def test_a_load_that_does_not_activate_keda_needs_no_pod():
    scaler = scaled_object(queue(activationQueueLength="5"))
    found = summary(node(), workload(), scaler, timeline=[demand("1m", metrics={"queue": 5})], duration="20m")
    assert (found["pods"]["running"], found["shortSeconds"]) == (0, 0)


def test_placeholders_that_give_way_are_no_outage():
    found = sim.run(sim.load("traffic-spike", set={"deployment/placeholder:spec.replicas": 10})).summary
    assert found["workloads"]["deployment/default/placeholder"]["lowestReady"] == 0
    assert found["findings"] == []


def test_without_load_there_is_no_figure():
    found = summary(node(), workload(), hpa(), timeline=[])
    assert (found["shortSeconds"], "shortSeconds" in found["workloads"][WEB]) == (None, False)


@pytest.mark.parametrize(
    ("inputs", "cause", "verdict", "advice"),
    [
        ([pool(), hpa(most=6)], "max-replicas", "converged", "Raise the maxReplicas of HPA web to at least 18."),
        ([pool(), hpa(), quota({"cpu": 6})], "quota", "converged", "Raise the quota in ResourceQuota team"),
        ([pool(limits={"cpu": 8}), hpa()], "limits", "stuck", "Raise the limits of NodePool general."),
    ],
)
def test_an_autoscaler_that_is_held_back(inputs, cause, verdict, advice):
    found = summary(workload(replicas=2), *inputs)
    (held,) = (finding for finding in found["findings"] if finding["code"] == "autoscaler-held")
    assert (held["cause"], found["verdict"]) == (cause, verdict)
    assert held["advice"].startswith(advice)


def test_no_maximum_is_advised_that_is_below_the_present_one():
    autoscaler = hpa(utilization(50), named_metric("External", "queue", value=30), most=8)
    found = summary(pool(), workload(replicas=2), autoscaler, timeline=[demand("1m", cpu=1, metrics={"queue": 60})])
    (held,) = (finding for finding in found["findings"] if finding["code"] == "autoscaler-held")
    assert 0 < held["evidence"]["peakNeeded"] < 8
    assert held["advice"] == "Raise the maxReplicas of HPA web."


def test_a_hold_that_has_ended_is_reported_unless_it_was_brief():
    inputs = node(), workload(replicas=2), hpa(most=6)
    assert causes(summary(*inputs, timeline=[*SPIKE, demand("12m", cpu=1)])) == []
    assert causes(summary(*inputs, timeline=[*SPIKE, demand("30m", cpu=1)])) == [("autoscaler-held", "max-replicas")]


def queued(at, length):
    return demand(at, "scaledjob/worker", metrics={"queue": length})


def patched(at, **merge):
    return {"at": at, "patch": {"target": "scaledjob/worker", "merge": merge}}


PAUSE = {"annotations": {"autoscaling.keda.sh/paused": "true"}}


@pytest.mark.parametrize("strategy", ["default", "accurate", "eager"])
@pytest.mark.parametrize(
    ("timeline", "expected"),
    [
        ([queued("1m", 100)], "is held back, and has been for 29m in all: it reached its maxReplicaCount of 5"),
        ([queued("1m", 100), queued("11m", 5)], "was held back for 10m"),
        ([queued("1m", 100), patched("11m", metadata=PAUSE)], "was held back for 10m"),
        ([queued("1m", 100), patched("11m", spec={"maxReplicaCount": 7})], "its maxReplicaCount of 7"),
        ([queued("1m", 100), queued("2m", 0)], None),
        ([queued("1m", 5)], None),
    ],
)
def test_a_scaled_job_that_is_held_at_its_maximum(strategy, timeline, expected):
    jobs = scaled_job(queue(1), maxReplicaCount=5, pollingInterval=1, scalingStrategy={"strategy": strategy})
    found = summary(node(), jobs, timeline=timeline, duration="30m1s")
    assert causes(found) == ([("autoscaler-held", "max-replicas")] if expected else [])
    assert all(expected in one["message"] and one["field"] == "spec.maxReplicaCount" for one in found["findings"])


def test_refused_pods_of_a_workload_without_an_autoscaler():
    assert causes(summary(node(), workload(replicas=3), quota({"pods": 2}), timeline=[])) == [("pods-refused", "quota")]


def test_flapping_that_launches_and_removes_nodes_ends_with_the_advised_window():
    waves = [{**demand(at, cpu=cpu), "every": "15m", "until": "90m"} for at, cpu in (("5m", 8), ("9m", 1))]
    (finding,) = summary(pool(), workload(replicas=2), hpa(), timeline=waves)["findings"]
    assert finding["code"] == "autoscaler-flapping"
    window = int(finding["advice"].split(" to ")[1].split(",")[0])
    calmer = hpa(behavior={"scaleDown": {"stabilizationWindowSeconds": window}})
    assert summary(pool(), workload(replicas=2), calmer, timeline=waves)["findings"] == []
    assert summary(node(), workload(replicas=2), hpa(), timeline=waves)["findings"] == []


def test_an_autoscaler_that_never_settles_under_a_constant_load_oscillates():
    """KEDA goes down to an idle count of 1, and its own HPA then restores the minimum."""
    keda = scaled_object(queue(), minReplicaCount=3, idleReplicaCount=1)
    found = summary(node(), workload(), keda, timeline=[demand("5m", metrics={"queue": 0})])
    assert (found["verdict"], causes(found)[0]) == ("oscillating", ("autoscaler-flapping", "flapping"))


def test_the_report_draws_the_load(karpsim, tmp_path):
    karpsim("run", "traffic-spike")
    karpsim("report", "1", "-o", str(tmp_path / "report.md"))
    assert (tmp_path / "report-load.png").stat().st_size > 10_000


def test_spare_capacity_of_either_kind_shortens_the_shipped_spike_at_a_cost():
    changes = [{}, {"capacitybuffer/spare:spec.replicas": 20}, {"deployment/placeholder:spec.replicas": 20}]
    plain, *padded = (sim.run(sim.load("traffic-spike", set=change)).summary for change in changes)
    assert all(one["shortSeconds"] < plain["shortSeconds"] / 1.5 for one in padded)
    assert all(one["cost"]["total"] > 1.5 * plain["cost"]["total"] for one in padded)


def test_an_anonymous_shrunk_scenario_keeps_its_finding(karpsim, tmp_path):
    karpsim("shrink", "flapping-hpa", "--finding", "autoscaler-held", "--anonymize", "-o", str(tmp_path / "small.yaml"))
    assert "shop" not in (tmp_path / "small.yaml").read_text()
    assert ("autoscaler-held", "max-replicas") in causes(sim.run(sim.load(tmp_path / "small.yaml")).summary)


def test_explain_says_what_scales_a_workload(karpsim):
    karpsim("run", "traffic-spike")
    said = karpsim("explain", "1", "deployment/shop", "--at", "20m").out
    assert "HPA shop scales it between 10 and 50, by cpu" in said
    assert "its load is cpu=18, which needs 27 ready pods" in said


def test_a_hold_ends_with_its_autoscaler():
    timeline = [*SPIKE, {"at": "12m", "delete": {"target": "hpa/web"}}]
    assert causes(summary(node(), workload(replicas=2), hpa(most=6), timeline=timeline, duration="1h")) == []
