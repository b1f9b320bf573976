"""Load from Prometheus and from CSV, and histories of autoscaled workloads."""

import json

import pytest

import sim
from sim.model.timeline import Load
from tests.support.autoscaling import demand, hpa, limit_range, named_metric, queue, rollout, scaled_object
from tests.support.builders import workload
from tests.support.stories import load, node, run

START = 1_767_571_200
HPA = {"namespace": "default", "horizontalpodautoscaler": "web"}
POD = {"namespace": "default", "pod": "web-7d9f8b6c5d-x2x4z"}
OTHER_POD = POD | {"pod": "web-7d9f8b6c5d-b5b6b"}
MEAN = "kube_horizontalpodautoscaler_status_target_metric"
REPLICAS = ({"__name__": "kube_horizontalpodautoscaler_status_current_replicas", **HPA}, [2, 4])


@pytest.fixture
def reply(tmp_path):
    def samples(values):
        return [[START + 60 * step, str(value)] for step, value in enumerate(values) if value is not None]

    def write(*series, name="reply"):
        result = [{"metric": labels, "values": samples(values)} for labels, values in series]
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))
        return path

    return write


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "load.csv").write_text(text)
        return tmp_path / "load.csv"

    return write


def loads(scenario):
    actions = (action for trace in scenario.traces for action in trace.actions() if isinstance(action, Load))
    return [(action.at_ms // 1000, load) for action in actions for load in action.by_workload().values()]


def counter(labels, *values):
    return {"__name__": "container_cpu_usage_seconds_total", **labels}, values


@pytest.mark.parametrize(
    "series",
    [
        [({"load": "cpu", **POD}, [0.5, 2]), ({"load": "cpu", **OTHER_POD}, [0.5, 1])],
        [({"load": "cpu", "namespace": "default", "deployment": "web"}, [1, 3])],
        [({"namespace": "default", "workload": "web"}, [1, 3])],
        [(POD, [1, 3])],
        [
            counter(POD | {"container": "main"}, 100, 130, 120),
            counter(POD | {"container": "proxy"}, 0, 30, 90),
            counter(POD | {"container": "POD"}, 0, 1, 2),
            counter(POD, 100, 161, 342),
        ],
        [({"__name__": MEAN, "metric_name": "cpu", "metric_target_type": "utilization", **HPA}, [50, 75]), REPLICAS],
        [({"__name__": MEAN, "metric_name": "cpu", "metric_target_type": "average", **HPA}, [0.5, 0.75]), REPLICAS],
    ],
)
def test_cpu_from_prometheus(reply, series):
    assert loads(load(workload(), hpa(), reply(*series))) == [(0, {"cpu": 1000}), (60, {"cpu": 3000})]


def usage(labels, text, name="cpu"):
    """One digit for each sample, and a dot for each that is missing."""
    return {"load": name, **labels}, [None if one == "." else int(one) for one in text]


def cores(*inputs):
    return [(seconds // 60, load["cpu"] / 1000) for seconds, load in loads(load(workload(), hpa(), *inputs))]


STRANGER = POD | {"pod": "stranger-0"}
WEB = {"namespace": "default", "deployment": "web"}


@pytest.mark.parametrize(
    ("first", "second", "stranger", "expected"),
    [
        ("33......", "", "11111111", [(0, 3), (2, 0)]),
        ("33...333", "", "11111111", [(0, 3), (2, 0), (5, 3)]),
        ("...33333", "", "11111111", [(0, 0), (3, 3)]),
        ("33......", "2222....", "11111111", [(0, 5), (2, 2), (4, 0)]),
        ("33..33..", "", "11111111", [(0, 3)]),
        ("33..3333", "22222222", "11111111", [(0, 5)]),
        ("33......", "....3333", "11111111", [(0, 3)]),
        ("33.....3", "", "111...11", [(0, 3)]),
    ],
)
def test_usage_is_zero_without_pods_but_not_in_a_gap_of_the_scrapes(reply, first, second, stranger, expected):
    assert cores(reply(usage(POD, first), usage(OTHER_POD, second), usage(STRANGER, stranger))) == expected


def test_the_usage_of_a_whole_workload_ends_too_also_after_an_import(reply, karpsim, tmp_path):
    path = reply(usage(WEB, "33..."), usage(STRANGER, "11111"))
    karpsim("import", str(path), "-o", str(tmp_path / "out.yaml"))
    assert cores(path) == cores(tmp_path / "out.trace.gz") == [(0, 3), (2, 0)]


def test_only_a_reply_for_another_time_shows_that_usage_has_ended(reply):
    own = reply(usage(POD, "33"))
    assert cores(own, reply(usage(STRANGER, "..1111"), name="later")) == [(0, 3), (2, 0)]
    assert cores(own, reply(usage(STRANGER, "111111"), name="beside")) == [(0, 3)]


def test_a_long_silence_of_a_whole_reply_is_named(reply):
    assert "while a reply is silent (5m)" in str(load(workload(), hpa(), reply(usage(POD, "33....3"))).assumptions)


def test_a_counter_gives_the_usage_while_it_was_not_scraped(reply):
    counts = counter(POD, 0, 60, None, None, None, None, 360, 420)
    assert cores(reply(counts, usage(STRANGER, "1" * 10))) == [(0, 1), (7, 0)]


def test_a_queue_is_not_empty_because_its_series_ends(reply):
    path = reply(usage(WEB, "33...", "queue"), usage(STRANGER, "11111"))
    assert loads(load(workload(), scaled_object(queue()), path)) == [(0, {"queue": 3000})]


def test_an_hpa_with_no_pods_measures_no_load(reply):
    mean = {"__name__": MEAN, "metric_name": "cpu", "metric_target_type": "average", **HPA}
    assert cores(reply((mean, [1]), (REPLICAS[0], [2, 0]))) == [(0, 2), (1, 0)]


def test_kedas_metric_is_matched_by_the_number_of_its_trigger(reply):
    labels = {"__name__": "keda_scaler_metrics_value", "exported_namespace": "default", "namespace": "keda"}
    path = reply((labels | {"scaledObject": "web", "metric": "s0-aws-sqs-orders"}, [5, 5, 70]))
    assert loads(load(workload(), scaled_object(queue()), path)) == [(0, {"queue": 5000}), (120, {"queue": 70_000})]


def measured_by_keda(metric, *values, **labels):
    return {"__name__": "keda_scaler_metrics_value", "scaledObject": "web", "metric": metric, **labels}, values


def unnamed_queues():
    return scaled_object(*({"type": "aws-sqs-queue", "metadata": {"queueLength": size}} for size in ("10", "1")))


def selected_queues():
    metrics = [named_metric("External", "messages", averageValue=size) for size in (10, 1)]
    for metric, name in zip(metrics, ("orders", "mail"), strict=True):
        metric["external"]["metric"]["selector"] = {"matchLabels": {"queue": name}}
    return hpa(*metrics)


def replicas_at_end(*inputs, **spec):
    return run(node(), workload(), *inputs, duration="10m", **spec).values("WorkloadScaled", "replicas")[-1]


@pytest.mark.parametrize("order", [1, -1])
def test_unnamed_triggers_of_one_type_each_get_their_own_load(reply, table, order):
    series = [measured_by_keda("s0-aws-sqs-orders", 200, 200), measured_by_keda("s1-aws-sqs-refunds", 3, 3)]
    for history in (reply(*series[::order]), table("time,workload,s0,s1\n0,web,200,3\n")):
        assert replicas_at_end(unnamed_queues(), history) == 20


def test_the_name_of_one_trigger_gives_no_load_to_another():
    triggers = scaled_object({"type": "aws-sqs-queue", "metadata": {"queueLength": "10"}}, queue(1))
    assert replicas_at_end(triggers, timeline=[demand("1m", metrics={"aws-sqs-queue": 200})]) == 20


def test_metrics_of_one_name_are_told_apart_by_their_selectors(table):
    amounts = {"messages{queue=orders}": 200, "messages{queue=mail}": 3}
    assert replicas_at_end(selected_queues(), timeline=[demand("1m", metrics=amounts)]) == 20
    assert replicas_at_end(selected_queues(), table(f"time,workload,{','.join(amounts)}\n0,web,200,3\n")) == 20


def test_metrics_of_one_name_are_told_apart_by_their_objects():
    metrics = [named_metric("Object", "hits", averageValue=size) for size in (10, 1)]
    for metric, name in zip(metrics, ("shop", "admin"), strict=True):
        metric["object"]["describedObject"] = {"kind": "Ingress", "name": name}
    assert replicas_at_end(hpa(*metrics), timeline=[demand("1m", metrics={"hits{ingress/shop}": 200})]) == 20


@pytest.mark.parametrize(("autoscaler", "name"), [(unnamed_queues, "aws-sqs-queue"), (selected_queues, "messages")])
def test_a_name_that_fits_two_metrics_is_refused_or_named(table, autoscaler, name):
    with pytest.raises(sim.InputError, match="could be any of"):
        load(workload(), autoscaler(), timeline=[demand("1m", metrics={name: 5})])
    loaded = load(workload(), autoscaler(), table(f"time,workload,{name}\n0,web,5\n"))
    assert not loads(loaded) and "could be that of several metrics" in str(loaded.warnings)


def test_series_that_disagree_on_one_load_are_named(reply, table):
    twice = reply(measured_by_keda("s0-queue", 9, 1, pod="a"), measured_by_keda("s0-queue", 2, 3, pod="b"))
    for history in (twice, table("time,workload,queue,s0\n0,web,9,2\n60,web,1,3\n")):
        loaded = load(workload(), scaled_object(queue()), history)
        assert loads(loaded) == [(0, {"queue": 9000}), (60, {"queue": 3000})]
        assert "several series give" in str(loaded.warnings + loaded.assumptions)


def test_a_load_under_two_names_of_one_metric_is_named():
    timeline = [demand("1m", metrics={"queue": 5}), demand("2m", metrics={"s0": 50})]
    assert "queue and s0 of deployment" in str(load(workload(), scaled_object(queue()), timeline=timeline).warnings)


def test_a_pod_that_two_recordings_have_counts_once(reply, table):
    rows = table(f"time,workload,name,cpu\n2026-01-05T00:00:00Z,web,{POD['pod']},2\n")
    assert loads(load(workload(), hpa(), reply(({"load": "cpu", **POD}, [2])), rows)) == [(0, {"cpu": 2000})]


HALF_USED = ({"__name__": MEAN, "metric_name": "cpu", "metric_target_type": "utilization", **HPA}, [50])
FOUR_PODS = (REPLICAS[0], [4])
REQUEST = "deployment/web:spec.template.spec.containers[0].resources.requests.cpu"


def with_containers(**groups):
    """Each group has the CPU request of each container, by its name."""
    found = workload()
    for group, requests in groups.items():
        found["spec"]["template"]["spec"][group] = [
            {"name": name, "image": "app", "resources": {"requests": {"cpu": cpu} if cpu else {}}}
            for name, cpu in requests.items()
        ]
    return found


def hpa_of_container(name):
    target = {"type": "Utilization", "averageUtilization": 50}
    return hpa({"type": "ContainerResource", "containerResource": {"name": "cpu", "container": name, "target": target}})


@pytest.mark.parametrize(
    "inputs",
    [
        [with_containers(containers={"app": 1}, initContainers={"migrate": 3}), hpa()],
        [with_containers(containers={"app": 1, "proxy": 2}), hpa_of_container("app")],
        [with_containers(containers={"app": 1, "proxy": 2}), hpa_of_container("app"), hpa_of_container("proxy")],
        [with_containers(containers={"app": 1}), hpa(), with_containers(containers={"app": "250m"})],
        [with_containers(containers={"app": 0}), hpa(), *(limit_range(defaultRequest={"cpu": cpu}) for cpu in (1, 2))],
        [with_containers(containers={"app": 0}), hpa(), with_containers(containers={"app": 1})],
    ],
)
def test_a_utilization_is_of_the_request_that_the_hpa_measured_against(reply, inputs):
    assert loads(sim.load(*inputs, reply(HALF_USED, FOUR_PODS))) == [(0, {"cpu": 2000})]


@pytest.mark.parametrize("autoscaler", [hpa(), hpa_of_container("app")])
def test_setting_a_smaller_request_leaves_the_recorded_load_alone(reply, autoscaler):
    inputs = with_containers(containers={"app": 1}), autoscaler, reply(HALF_USED, FOUR_PODS)
    assert loads(sim.load(*inputs, set={REQUEST: "250m"})) == [(0, {"cpu": 2000})]


def test_a_mean_without_the_replicas_is_refused(reply):
    path = reply(({"__name__": MEAN, "metric_name": "cpu", "metric_target_type": "average", **HPA}, [1, 2]))
    with pytest.raises(sim.InputError, match="add kube_horizontalpodautoscaler_status_current_replicas"):
        load(workload(), hpa(), path)


@pytest.mark.parametrize(
    "text",
    [
        "time,workload,cpu,queue\n0,web,2,10\n60,deployment/default/web,,30\n",
        "\ufeffTime;Workload;CPU millicores;Queue\r\n0;default/web;2000;10\r\n60;default/web;2000;30\r\n",
        "time,workload,cpu,queue,remarks\n0,web,2,10,launch day\n60,web,2,30,\n",
        "time,workload,metric,value\n0,web,cpu,2\n0,web,queue,10\n60,web,queue,30\n",
    ],
)
def test_load_from_a_table(table, text):
    expected = [(0, {"cpu": 2000, "queue": 10_000}), (60, {"queue": 30_000})]
    assert loads(load(workload(), scaled_object(queue()), table(text))) == expected


def test_a_window_and_a_scale_apply_to_load_also_after_an_import(table, tmp_path, karpsim):
    path = table("time,workload,cpu\n0,web,1\n60,web,2\n120,web,3\n180,web,4\n")
    window = {"from": "90s", "to": "150s", "scale": 3}
    expected = [(0, {"cpu": 6000}), (30, {"cpu": 9000})]
    assert loads(load(workload(), hpa(), traces=[{"path": str(path), **window}])) == expected
    karpsim("import", str(path), "-o", str(tmp_path / "out.yaml"))
    assert loads(load(workload(), hpa(), traces=[{"path": str(tmp_path / "out.trace.gz"), **window}])) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,workload,cpu\n0,api,1\n", r"the input has none of its workloads \(default/api\)"),
        ("time,workload,cpu\n0,web,1\n0,web,2\n", "load.csv:3: time: an earlier row gives another cpu"),
        ("time,workload,cpu\n0,web,-1\n", "load.csv:2: cpu"),
    ],
)
def test_a_bad_table_is_refused(table, text, cause):
    with pytest.raises(sim.InputError, match=cause):
        load(workload(), hpa(), table(text))


def test_a_misspelt_workload_is_named_in_a_warning(table):
    loaded = load(workload(), hpa(), table("time,workload,cpu\n0,web,1\n60,wbe,2\n"))
    assert "there is load for workloads that the input lacks: default/wbe" in loaded.warnings


@pytest.mark.parametrize(("metadata", "expected"), [({"uid": "1"}, [9, 2]), ({}, [5, 2])])
def test_a_history_is_capped_only_by_an_hpa_that_is_not_the_dumped_one(table, metadata, expected):
    history = table("time,workload,replicas\n0,web,3\n60,web,9\n120,web,1\n")
    story = run(node(), workload(), hpa(least=2, most=5, metadata=metadata), history)
    assert story.values("WorkloadScaled", "replicas") == expected


def test_load_takes_the_place_of_a_history_of_replicas(reply):
    web = {"namespace": "default", "deployment": "web"}
    path = reply(({"load": "cpu", **web}, [1, 2, 2]), ({"__name__": "kube_deployment_spec_replicas", **web}, [2, 9, 7]))
    assert run(node(), workload(), hpa(), path).values("WorkloadScaled", "replicas") == [4]


def test_a_history_scales_a_rollout(reply, table):
    series = {"__name__": "rollout_info_replicas_desired", "namespace": "default", "name": "web"}, [2, 5]
    for history in (reply(series), table("time,workload,replicas\n0,rollout/web,2\n60,rollout/web,5\n")):
        assert run(node(), rollout(), history).values("WorkloadScaled", "replicas") == [5]


def test_a_watch_and_an_audit_log_scale_and_roll_a_rollout(tmp_path):
    first, second = (rollout(count, canary={"steps": [{"setWeight": 50}, {"pause": {}}]}) for count in (2, 4))
    second["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/web:2"
    records = list(zip(("2026-01-05T00:00:00Z", "2026-01-05T00:05:00Z"), (first, second), strict=True))
    target = {"resource": "rollouts", "apiGroup": "argoproj.io", "namespace": "default", "name": "web"}
    audit = {"kind": "Event", "verb": "update", "stage": "ResponseComplete", "level": "RequestResponse"}
    logs = [
        [{"type": "MODIFIED", "time": at, "object": one} for at, one in records],
        [
            audit | {"auditID": at, "objectRef": target, "stageTimestamp": at, "responseObject": one}
            for at, one in records
        ],
    ]
    for log in logs:
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
        story = run(node(), tmp_path / "log.jsonl", duration="8m")
        assert [one.replicas for one in story.cluster.workloads["rollout/default/web"].revisions.values()] == [2, 2]
