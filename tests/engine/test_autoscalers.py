"""Load, the HPA and KEDA in a running cluster."""

import pytest

import sim
from sim.engine.controllers.kube.autoscaling.hpa import HpaLoop
from tests.support.autoscaling import cron, demand, hpa, named_metric, queue, scaled_job, scaled_object, utilization
from tests.support.builders import pool, scale, workload
from tests.support.random_autoscalers import noisy_hour
from tests.support.stories import load, manifest, node, run


def counts(story):
    return story.values("WorkloadScaled", "replicas")


def with_resources(resources, replicas=2, *more):
    web = workload(replicas=replicas)
    containers = web["spec"]["template"]["spec"]["containers"]
    containers[0]["resources"] = resources
    containers += more
    return web


def test_pods_follow_the_load_up_and_wait_five_minutes_to_follow_it_down():
    story = run(pool(), workload(replicas=2), hpa(), timeline=[demand("5m", cpu=10), demand("20m", cpu=2)])
    assert counts(story) == [4, 8, 16, 20, 4]
    assert story.times("WorkloadScaled")[-1] == pytest.approx(25 * 60, abs=15)
    assert (story.verdict, story.figures["pods"]["running"]) == ("converged", 4)


def test_a_cpu_limit_hides_the_load_until_the_new_pods_are_ready():
    web = with_resources({"requests": {"cpu": 1}, "limits": {"cpu": 1}})
    story = run(pool(), web, hpa(), timeline=[demand("5m", cpu=10)])
    assert counts(story)[0] == 4
    assert story.times("WorkloadScaled")[1] > story.times("PodReady")[2]
    assert 18 <= counts(story)[-1] <= 20


def test_with_no_load_an_hpa_only_keeps_the_replicas_within_its_bounds():
    story = run(node(), workload(replicas=7), hpa(least=2, most=5), timeline=[scale("1m", "web", 1)], duration="30d")
    assert (len(story.of("PodCreated")), counts(story)) == (5, [2])


def test_a_month_of_constant_load_takes_a_few_evaluations(monkeypatch):
    calls, evaluate = [], HpaLoop.evaluate
    monkeypatch.setattr(HpaLoop, "evaluate", lambda loop: calls.append(loop) or evaluate(loop))
    assert counts(run(node(), workload(), hpa(), timeline=[demand("1m", cpu=2)], duration="30d")) == [4]
    assert len(calls) < 10


def test_dips_that_are_shorter_than_the_window_take_no_evaluation(monkeypatch):
    calls, evaluate = [], HpaLoop.evaluate
    monkeypatch.setattr(HpaLoop, "evaluate", lambda loop: calls.append(loop) or evaluate(loop))
    timeline = [demand(f"{minute}m", cpu=1 if minute % 4 else 2) for minute in range(4, 121)]
    assert counts(run(node(), workload(replicas=4), hpa(), timeline=timeline)) == []
    assert len(calls) < 5


@pytest.mark.parametrize("seed", range(12))
def test_an_hpa_that_sleeps_through_samples_decides_as_one_that_reads_them_all(seed, monkeypatch):
    manifests, timeline = noisy_hour(seed)
    story = run(manifests, timeline=timeline, duration="70m")
    monkeypatch.setattr(HpaLoop, "_find_steady_load", lambda _: None)
    assert counts(story)
    assert run(manifests, timeline=timeline, duration="70m").records == story.records


def test_what_one_workload_tolerates_says_nothing_of_another():
    timeline = [demand("1m", cpu=2), demand("5m", cpu="2150m")]
    strict = hpa(behavior={"scaleUp": {"tolerance": "0.05"}})
    assert counts(run(node(), workload(replicas=4), hpa(), timeline=timeline)) == []
    assert counts(run(node(), workload(replicas=4), strict, timeline=timeline)) == [5]
    assert counts(run(node(), workload(replicas=4, cpu="950m"), hpa(), timeline=timeline)) == [5]


def test_a_ramp_starts_from_the_load_that_holds_the_replicas_and_ends_with_a_later_load():
    timeline = [demand("1m", cpu=22, over="100m"), demand("51m", cpu=12)]
    story = run(node(), workload(replicas=4), hpa(), timeline=timeline)
    amounts = [loads["cpu"]["deployment/default/web"] for loads in story.values("LoadChanged", "loads")]
    assert (amounts[0], max(amounts), amounts == sorted(amounts)) == (2000, 12_000, True)
    assert counts(story) == sorted(counts(story))
    assert len(counts(story)) > 8


def test_a_run_waits_for_the_end_of_a_ramp():
    story = run(node(), workload(), hpa(), timeline=[demand("1m", cpu=10, over="2d")])
    assert story.ending.last_input_ms == (2 * 86_400 + 60) * 1000


@pytest.mark.parametrize(
    ("metric", "amounts", "expected"),
    [
        (utilization(50, "memory"), {"memory": "3Gi"}, 6),
        (named_metric("Pods", "qps", averageValue="100"), {"metrics": {"qps": 700}}, 7),
        (named_metric("Object", "qps", averageValue="500m"), {"metrics": {"qps": 4}}, 8),
        (named_metric("External", "qps", averageValue="1k"), {"metrics": {"qps": "9k"}}, 9),
        (named_metric("External", "qps", value=10), {"metrics": {"qps": 20}}, 30),
    ],
)
def test_each_kind_of_metric(metric, amounts, expected):
    web = with_resources({"requests": {"cpu": 1, "memory": "1Gi"}})
    assert counts(run(node(), web, hpa(metric, most=30), timeline=[demand("1m", **amounts)]))[-1] == expected


def test_a_container_without_a_request_fails_the_metric_unless_it_is_of_another_container():
    web, timeline = with_resources({"requests": {"cpu": 1}}, 2, {"name": "proxy"}), [demand("1m", cpu=4)]
    assert counts(run(node(), web, hpa(), timeline=timeline)) == []
    own = {"type": "ContainerResource", "containerResource": utilization(50)["resource"] | {"container": "main"}}
    assert counts(run(node(), web, hpa(own), timeline=timeline))[-1] == 8


def test_a_failed_metric_stops_a_scale_down_and_one_without_load_does_not():
    both = hpa(utilization(50), utilization(50, "memory"))
    assert counts(run(node(), workload(replicas=8), both, timeline=[demand("1m", cpu=1, memory="1Gi")])) == []
    assert counts(run(node(), workload(replicas=8), both, timeline=[demand("1m", cpu=1)])) == [2]


@pytest.mark.parametrize(("spec", "expected"), [({"targetCPUUtilizationPercentage": 40}, 10), ({}, 5)])
def test_autoscaling_v1(spec, expected):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 20, **spec}
    old = manifest("autoscaling/v1", "HorizontalPodAutoscaler", "web", spec=spec)
    assert counts(run(node(), workload(), old, timeline=[demand("1m", cpu=4)]))[-1] == expected


def test_an_hpa_can_be_patched_and_deleted():
    timeline = [
        demand("1m", cpu=10),
        {"at": "5m", "patch": {"target": "hpa/web", "merge": {"spec": {"maxReplicas": 8}}}},
        {"at": "10m", "delete": {"target": "hpa/web"}},
        demand("11m", cpu=1),
    ]
    assert counts(run(node(), workload(), hpa(most=4), timeline=timeline)) == [4, 8]


def test_a_misnamed_metric_is_refused():
    with pytest.raises(sim.InputError, match=r"metrics.qeue: .* has no such metric; it reads queue"):
        load(workload(), scaled_object(queue()), timeline=[demand("1m", metrics={"qeue": 5})])


def test_keda_scales_to_zero_after_its_cooldown_and_back():
    timeline = [
        demand("0s", metrics={"queue": 30}),
        demand("10m", metrics={"queue": 2}),
        demand("20m", metrics={"queue": 20}),
    ]
    story = run(
        node(), workload(), scaled_object(queue(activationQueueLength="2"), cooldownPeriod=120), timeline=timeline
    )
    assert counts(story) == [3, 0, 1, 2]
    assert 690 <= story.times("WorkloadScaled")[1] <= 720
    assert 1200 < story.times("WorkloadScaled")[2] <= 1230


def test_keda_goes_between_idle_and_its_minimum():
    timeline = [demand("0s", metrics={"queue": 0}), demand("10m", metrics={"queue": 1})]
    story = run(node(), workload(), scaled_object(queue(), minReplicaCount=3, idleReplicaCount=0), timeline=timeline)
    assert counts(story) == [0, 3]


def test_a_cron_trigger_keeps_its_time_zone():
    trigger = cron("0 8 * * *", "0 18 * * *", 4, "Asia/Tokyo")  # from 23:00 to 09:00 UTC
    story = run(node(), workload(), scaled_object(trigger), duration="1d")
    assert [count for count in counts(story) if count != 1] == [4, 0, 4]
    assert [round(at / 3600, 1) for at in story.times("WorkloadScaled")][-3:] == [9.1, 23, 23]


def test_triggers_without_load_keep_what_the_schedule_does_not_explain():
    both = scaled_object(queue(), cron("0 8 * * *", "0 9 * * *", 8))
    assert counts(run(node(), workload(replicas=5), both, duration="10h")) == [8, 5]


def test_the_hpa_that_keda_made_is_not_a_second_autoscaler():
    owner = {"name": "keda-hpa-web", "ownerReferences": [{"kind": "ScaledObject", "name": "web", "controller": True}]}
    made = hpa(named_metric("External", "s0-queue", averageValue=10), most=2, metadata=owner)
    story = run(node(), workload(), scaled_object(queue()), made, timeline=[demand("1m", metrics={"queue": 40})])
    assert counts(story) == [4]


def test_a_paused_scaled_object_holds_its_count():
    paused = scaled_object(queue(), metadata={"annotations": {"autoscaling.keda.sh/paused-replicas": "2"}})
    story = run(node(), workload(replicas=9), paused, timeline=[demand("1m", metrics={"queue": 400})])
    assert (len(story.of("PodCreated")), counts(story)) == (2, [])


@pytest.mark.parametrize(("spec", "at_once"), [({}, 3), ({"maxReplicaCount": 2}, 2), ({"minReplicaCount": 1}, 4)])
def test_a_scaled_job_runs_jobs_while_its_queue_is_long(spec, at_once):
    timeline = [
        demand("1m", "scaledjob/worker", metrics={"queue": 25}),
        demand("10m", "scaledjob/worker", metrics={"queue": 0}),
    ]
    story = run(node(), scaled_job(queue(), **spec), timeline=timeline)
    assert (story.verdict, story.figures["pods"]["peak"], story.figures["pods"]["running"]) == ("converged", at_once, 0)
    assert len(story.of("JobFinished")) >= 3 * at_once
