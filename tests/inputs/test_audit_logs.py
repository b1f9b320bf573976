"""The less obvious forms in which an audit log shows a creation, a deletion or a dry run."""

import json

import pytest

import sim
from sim.importing import import_files
from sim.inputs import load
from tests.support.histories import audit, pod, scaling, stored

START = audit(0, "get", {"kind": "Pod"})


def collection(second, resource="deployments", query="", body=None):
    event = audit(second, "deletecollection", body, name="", resource=resource)
    return event | {"requestURI": f"/apis/apps/v1/namespaces/default/{resource}?{query}"}


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def test_a_server_side_apply_that_answers_201_creates(deployment, write_lines, story):
    log = write_lines("a.log", START, audit(50, "patch", stored(deployment(), 50), code=201))
    assert story(load(log)) == [(50, "Apply", "web")]


@pytest.mark.parametrize(
    ("query", "deleted"),
    [
        ("", ["api", "web"]),
        ("labelSelector=tier%3Dfront", ["web"]),
        ("labelSelector=tier+notin+(front,back)", ["api"]),
        ("labelSelector=tier,!tier", []),
        ("fieldSelector=metadata.name%3Dapi", ["api"]),
    ],
)
def test_deletecollection_removes_what_it_selects(query, deleted, deployment, write_lines, story):
    created = audit(0, "create", stored(labelled(deployment(), tier="front")))
    log = write_lines("a.log", created, collection(60, query=query))
    loaded = load(deployment("api"), deployment("db", kind="StatefulSet"), log)
    assert story(loaded) == [(60, "Delete", name) for name in deleted]


def test_deletecollection_with_a_response_removes_its_items(deployment, write_lines, story):
    body = {"kind": "DeploymentList", "items": [{"metadata": {"name": "web", "namespace": "default"}}]}
    log = write_lines("a.log", START, collection(60, query="fieldSelector=x%3Dy", body=body))
    assert story(load(deployment(), deployment("api"), log)) == [(60, "Delete", "web")]


def test_a_selector_that_cannot_be_followed_makes_the_log_incomplete(deployment, write_lines):
    log = write_lines("a.log", scaling(0, 3, 4), collection(60, "pods", "fieldSelector=spec.nodeName%3Da"))
    assert "deletecollection" in load(deployment(), log).incomplete[0]


def test_a_deleted_namespace_takes_everything_in_it_even_after_import(deployment, write_lines, tmp_path):
    elsewhere, bare = deployment("api", replicas=1), pod("debug", -5) | {"metadata": {"name": "debug"}}
    elsewhere["metadata"]["namespace"] = "other"
    deletion = audit(60, "delete", {"kind": "Namespace"}, name="default")
    log = write_lines("a.log", audit(5, "create", pod("p", 5, ("Job", "sum"))), deletion)
    for history in (log, import_files([log], tmp_path / "out.yaml", {}).written[0]):
        job = deployment("long", kind="Job", annotations={"karpsim/run-time": "30d"})
        summary = sim.run(load(deployment(), job, bare, elsewhere, history), db=None).to_dict()
        assert summary["pods"]["running"] == 1 and summary["simulatedSeconds"] < 86400


def test_a_deletion_before_the_dump_spares_what_the_dump_has(deployment, write_lines, story):
    assert story(load(stored(deployment(), 9000), write_lines("a.log", START, collection(60)))) == []


def test_a_job_that_is_deleted_by_name_ends(deployment, write_lines, story):
    job = stored(deployment("sum", kind="Job"))
    log = write_lines("a.log", audit(0, "create", job), audit(90, "delete", {"kind": "Status"}, "sum", resource="jobs"))
    assert story(load(log)) == [(0, "Arrive", "sum-0"), (90, "Depart", "sum-0")]


def test_a_dry_run_may_be_marked_in_the_body_alone(deployment, write_lines, story):
    deletion = audit(60, "delete", {"kind": "Status"}, resource="deployments") | {"requestObject": {"dryRun": ["All"]}}
    eviction = audit(70, "create", {"kind": "Status"}, "p", 201, resource="pods", subresource="eviction")
    eviction["requestObject"] = {"kind": "Eviction", "deleteOptions": {"dryRun": ["All"]}}
    log = write_lines("a.log", audit(0, "create", pod("p", 0, ("Job", "sum"))), deletion, eviction)
    assert story(load(deployment(), log)) == [(0, "Arrive", "p")]


@pytest.mark.parametrize("prefix", ["", "2026-01-05T12:00:00.000Z "])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_line_that_was_cut_is_dropped_and_counted(prefix, position, deployment, write, story):
    lines = [json.dumps(scaling(0, 3, 3)), json.dumps(scaling(60, 3, 5))]
    lines.insert(position, json.dumps(scaling(30, 3, 9))[:-30])
    loaded = load(deployment(), write("a.log", "".join(f"{prefix}{line}\n" for line in lines)))
    assert story(loaded) == [(60, "Scale", "web", 5)] and any("cut short (1)" in line for line in loaded.assumptions)
