"""Audit logs, watch streams, Prometheus and SimKube, joined to a dump."""

import gzip
import json

import msgspec
import pytest

import sim
from sim.importing import import_files
from sim.inputs import load
from sim.model.values import encode
from tests.support.histories import NOON, SECRET, audit, matrix, node, pod, replicas, scaling, stamp, stored, watched

LOG = [scaling(600, 3, 8), scaling(700, 8, 99, code=409), scaling(4200, 8, 0), audit(7800, "get", {"kind": "Pod"})]
WRAPPED = {
    "plain": lambda events: "\n".join(map(json.dumps, events)),
    "unsorted and indented": lambda events: "\n".join(json.dumps(event, indent=2) for event in reversed(events)),
    "filter-log-events": lambda events: json.dumps({"events": [{"message": json.dumps(e)} for e in events]}, indent=4),
    "export": lambda events: "".join(f"{e['stageTimestamp']} {json.dumps(e)}\r\n" for e in events),
    "insights": lambda events: json.dumps([{"@timestamp": "", "@message": event} for event in events]),
    "query results": lambda events: json.dumps(
        {"results": [[{"field": "@ptr", "value": ""}, {"field": "@message", "value": json.dumps(e)}] for e in events]}
    ),
    "cut short": lambda events: "\n".join(map(json.dumps, events)) + '\n{"kind": "Ev',
}


@pytest.mark.parametrize("form", WRAPPED)
def test_an_audit_log_after_the_dump(form, deployment, write, story):
    loaded = load(stored(deployment()), write("audit.log", WRAPPED[form](LOG)))
    assert (replicas(loaded), story(loaded)) == (3, [(600, "Scale", "web", 8), (4200, "Scale", "web", 0)])
    assert any("reads (1); requests that failed, and dry runs (1)" in line for line in loaded.assumptions)


def test_a_broken_record_is_refused_with_its_line(write, refusal):
    lines = [json.dumps(event) for event in LOG]
    assert refusal(write("a.log", "\n".join([lines[0], lines[1].replace(":", "", 1), lines[2]]))).line in (2, 3)
    assert refusal(write("a.log", "\n".join([lines[0], lines[2].replace("2026-", "x")]))).line == 2


def test_a_history_before_the_dump_rewinds_and_warms_up(deployment, write_lines, story):
    log = write_lines("audit.log", audit(0, "get", {"kind": "Pod"}), *LOG)
    inputs = stored(deployment(replicas=0), 9000), log
    loaded = load(*inputs)
    assert (loaded.start_ms, replicas(loaded), story(loaded)[0]) == (NOON * 1000, 3, (600, "Scale", "web", 8))
    assert "the cost leaves out the first 32m30s (warmUp)" in loaded.assumptions
    warmed, whole = (sim.run(s, db=None).to_dict()["cost"]["total"] for s in (loaded, load(*inputs, set={"warmUp": 0})))
    assert 0 < warmed < whole


def test_a_window_and_a_scale(deployment, write_lines, scenario, story):
    trace = {"path": str(write_lines("audit.log", *LOG)), "from": stamp(1200), "to": "61m", "scale": 1.5}
    loaded = load(stored(deployment()), scenario(traces=[trace]))
    assert (replicas(loaded), story(loaded)) == (12, [(3000, "Scale", "web", 0)])


def test_a_recorded_template_yields_to_the_change_under_test(deployment, write_lines, story):
    dump, log = stored(deployment()), write_lines("audit.log", audit(60, "update", stored(deployment(cpu="2"))))
    loaded = load(dump, log)
    assert next(loaded.traces[0].actions()).objects[0].template.requests["cpu"] == 2000
    assert story(load(dump, log, deployment(cpu="4")))[0] == (60, "Restart", "web")


def test_workloads_come_and_go_without_a_dump(deployment, write_lines, story):
    events = [audit(0, "get", {"kind": "Pod"}), audit(5, "create", stored(deployment(), 5))]
    events.append(audit(50, "delete", {"kind": "Status"}, resource="deployments"))
    assert story(load(write_lines("audit.log", *events))) == [(5, "Apply", "web"), (50, "Delete", "web")]


def test_autoscaled_workloads_with_no_history_are_named(deployment, write_lines):
    def autoscaler(name):
        target = {"kind": "Deployment", "name": name}
        return {"kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": {"scaleTargetRef": target}}

    loaded = load(deployment(), deployment("api"), autoscaler("web"), autoscaler("api"), write_lines("a.log", *LOG))
    assert [line.rpartition(": ")[2] for line in loaded.warnings if "no history" in line] == ["deployment/default/api"]


def test_the_error_against_real_node_hours(deployment, write_lines):
    events = [audit(0, "create", node("a", 0)), audit(1800, "create", node("b", 1800)), *LOG[:1]]
    events += [audit(3600, "delete", node("b", 1800)), audit(7200, "get", {"kind": "Pod"})]
    hours = sim.run(load(deployment(), write_lines("audit.log", *events)), db=None).to_dict()["nodeHours"]
    assert hours["real"] == 2.5 and hours["error"] == pytest.approx(hours["simulated"] / 2.5 - 1, abs=0.001)


def test_pods_give_replicas_and_rollouts_but_not_evictions(deployment, write_lines, story):
    new = ("ReplicaSet", "web-def")
    lives = [(pod("a", -99), 0, 100), (pod("b", -99), 0, 420), (pod("replacement", 101), 101, 440)]
    lives += [(pod("c", 200), 200, 460), *((pod(f"new-{at}", at, new), at, None) for at in (400, 420, 440))]
    loaded = load(deployment(), write_lines("pods.json", *watched(*lives)))
    assert (replicas(loaded), story(loaded)) == (2, [(200, "Scale", "web", 3), (400, "Restart", "web")])


def test_an_evicted_task_and_its_replacement_are_replayed_as_one(write_lines, story):
    job, evicted = ("Job", "sum"), [{"type": "DisruptionTarget", "status": "True"}]
    lives = [(pod("first", 0, job, conditions=evicted), 0, 100), (pod("second", 110, job), 110, 500)]
    assert story(load(write_lines("pods.json", *watched(*lives)))) == [(0, "Arrive", "first"), (500, "Depart", "first")]


def test_a_job_stands_for_pods_that_the_log_lacks(deployment, write_lines, story):
    job, started = stored(deployment("sum", kind="Job"), parallelism=2), {"startTime": stamp(1)}
    done = started | {"completionTime": stamp(90), "conditions": [{"type": "Complete", "status": "True"}]}
    events = [audit(at, "update", job | {"status": status}) for at, status in ((0, {}), (1, started), (95, done))]
    steps = [line[:2] for line in story(load(write_lines("a.log", *events)))]
    assert steps == [(1, "Arrive"), (1, "Arrive"), (90, "Depart"), (90, "Depart")]


def test_recorded_pods_take_the_place_of_their_job(deployment, write_lines, story):
    running = pod("sum-1", -50, ("Job", "sum"), phase="Running")
    dump = {"kind": "List", "items": [stored(deployment("sum", kind="Job")), running]}
    loaded = load(dump, write_lines("pods.json", *watched((running, 0, 7200))))
    assert story(loaded) == [(7200, "Depart", "sum-1")] and loaded.initial.pods[0].member == "default/sum-1"
    summary = sim.run(loaded, db=None).to_dict()
    assert (summary["pods"]["created"], summary["pods"]["running"]) == (1, 0) and summary["simulatedSeconds"] >= 7200


def reply_with(values):
    reply = matrix(({"__name__": "kube_deployment_spec_replicas", "deployment": "web"}, []))
    reply["data"]["result"][0]["values"] = values
    return reply


@pytest.mark.parametrize("five", [5, 5.0, "5", "5.", "+5", "05", ".5e1", "5e+00"])
def test_a_prometheus_sample_may_be_written_as_any_number(five, deployment, write_lines, story):
    reply = write_lines("a.json", reply_with([[NOON, "2"], [str(NOON + 60), five], [NOON + 120, "NaN"]]))
    assert story(load(deployment(), reply)) == [(60, "Scale", "web", 5)]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        *(([[NOON, amount]], "amounts that a cluster could have") for amount in ("+Inf", "-Inf", "-1", "1e400")),
        *(([pair], "pairs of a time and a number") for pair in ([NOON, "five"], [NOON, None], [NOON], ["NaN", "1"])),
    ],
)
def test_a_prometheus_sample_that_is_no_amount_is_refused(values, cause, deployment, write_lines):
    with pytest.raises(sim.InputError, match=cause):
        load(deployment(), write_lines("a.json", reply_with(values)))


def test_prometheus_replicas_requests_and_owners(deployment, write_lines, story):
    name = {"__name__": "kube_deployment_spec_replicas", "deployment": "web"}
    counts = matrix((name | {"instance": "old"}, enumerate([2, 2, 5])), (name, [(3, 5), (4, "NaN"), (5, 1)]))
    request = {"__name__": "kube_pod_container_resource_requests", "pod": "sum-x", "resource": "cpu"}
    requests = matrix(*((request | {"container": container}, [(1, 0.25), (2, 0.25)]) for container in "ab"))
    owner = {"__name__": "kube_pod_owner", "pod": "sum-x", "owner_kind": "Job", "owner_name": "sum"}
    files = [write_lines(f"{n}.json", m) for n, m in enumerate([counts, requests, matrix((owner, [(1, 1)]))])]
    loaded = load(deployment(), *files)
    assert replicas(loaded) == 2 and loaded.shapes[-1].requests["cpu"] == 500
    assert story(loaded) == [
        (60, "Arrive", "sum-x"),
        (120, "Scale", "web", 5),
        (180, "Depart", "sum-x"),
        (300, "Scale", "web", 1),
    ]
    assert import_files(files[:1], None, {}).figures["peakPods"] == 5


def test_prometheus_pods_alone_make_their_workload(write_lines, story):
    lives = {"web-5d8f7c9b4-bcdfg": range(12), "web-5d8f7c9b4-hjklm": range(4, 8)}
    series = [({"pod": name, "resource": "cpu"}, [(n, 1) for n in steps]) for name, steps in lives.items()]
    loaded = load(write_lines("requests.json", matrix(*series)))
    assert (replicas(loaded), story(loaded)) == (1, [(240, "Scale", "web", 2), (480, "Scale", "web", 1)])


def test_an_instant_query_is_refused(write_lines, refusal):
    answer = {"status": "success", "data": {"resultType": "vector", "result": []}}
    assert "query_range" in refusal(write_lines("q.json", answer)).cause


def test_simkube(deployment, write, story):
    job = deployment("sum", kind="Job")
    events = [
        {"ts": NOON, "applied_objs": [deployment(), job], "deleted_objs": []},
        {"ts": NOON + 90, "applied_objs": [deployment(replicas=7)], "deleted_objs": [job]},
    ]
    lifecycles = {("batch/v1.Job", "default/sum"): {17: [{"Finished": [NOON + 1, NOON + 31]}, "Empty"]}}
    trace = {
        "version": 2,
        "config": {"trackedObjects": {}},
        "events": events,
        "index": {},
        "pod_lifecycles": lifecycles,
    }
    loaded = load(write("trace.sktrace", msgspec.msgpack.encode(trace)))
    assert story(loaded) == [(1, "Arrive", "sum-0"), (31, "Depart", "sum-0"), (90, "Scale", "web", 7)]


def test_an_imported_history_replays_alike_and_holds_no_secret(deployment, write_lines, tmp_path):
    web = stored(deployment(annotations={"note": SECRET}))
    log = write_lines("audit.log", audit(9, "update", web), audit(20, "create", pod("p", 20, ("Job", "sum"))), *LOG)
    scenario, facts = import_files([log], tmp_path / "out.yaml", {}).written
    original, imported = load(web, log), load(web, scenario)
    assert original.traces[0].chunks == imported.traces[0].chunks
    assert SECRET.encode() not in scenario.read_bytes() + gzip.decompress(facts.read_bytes()) + encode(original)
    facts.write_bytes(gzip.decompress(facts.read_bytes()).replace(b'"replicas":8', b'"replicas":9'))
    with pytest.raises(sim.InputError, match="edited"):
        load(web, scenario)
