"""`karpsim record`, against a real API server."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import sim
from sim.model.timeline import Delete, Restart, Scale

SECRET = "hunter2"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def deployment(name, password=SECRET):
    container = {"name": "main", "image": "app:1", "args": [password], "env": [{"name": "KEY", "value": password}]}
    metadata = {"labels": {"app": name}, "annotations": {"note": password}}
    template = {"metadata": metadata, "spec": {"containers": [container | {"resources": {"requests": {"cpu": "1"}}}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def record(kubeconfig, out, *more):
    command = [sys.executable, "-m", "sim.cli", "record", "--kubeconfig", kubeconfig, "-o", out, *more]
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def grant_documented_role(control_plane):
    role = yaml.safe_load((Path(__file__).parents[2] / "docs" / "record-role.yaml").read_bytes())
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"list", "watch"}
    control_plane.call("POST", f"{RBAC}/clusterroles", role)
    binding = {
        "metadata": {"name": "recorder"},
        "roleRef": {"kind": "ClusterRole", "name": role["metadata"]["name"]},
        "subjects": [{"kind": "User", "name": "recorder"}],
    }
    control_plane.call("POST", f"{RBAC}/clusterrolebindings", binding)


def test_a_recording_survives_a_restart_of_the_api_server_and_replays(control_plane, wait_for, tmp_path):
    grant_documented_role(control_plane)
    for name in ("web", "old"):
        control_plane.call("POST", DEPLOYMENTS, deployment(name))
    out, history = tmp_path / "recording", tmp_path / "recording" / "history.jsonl"
    with record(control_plane.kubeconfig(), out, "--json") as recorder:
        try:
            wait_for(lambda: "ADDED" in history.read_text())
            control_plane.call("PATCH", f"{DEPLOYMENTS}/web/scale", {"spec": {"replicas": 5}})
            wait_for(lambda: '"replicas":5' in history.read_text())
            control_plane.stop("kube-apiserver")
            control_plane.start_api_server()
            control_plane.call("DELETE", f"{DEPLOYMENTS}/old")
            control_plane.call("PATCH", f"{DEPLOYMENTS}/web", {"spec": deployment("web", "hunter3")["spec"]})
            wait_for(lambda: "DELETED" in history.read_text() and history.read_text().count("MODIFIED") == 2)
        finally:
            recorder.send_signal(signal.SIGINT)
        printed, warned = recorder.communicate()
    assert recorder.returncode == 0 and json.loads(printed)["resumes"] and "will resume" in warned
    assert "may not list" not in warned
    assert all("hunter" not in text for text in (printed, warned, *(file.read_text() for file in out.iterdir())))

    scenario = sim.load(out)
    actions = [action for action in scenario.traces[0].actions() if isinstance(action, Scale | Restart | Delete)]
    assert sorted((type(a).__name__, a.target, getattr(a, "replicas", 0)) for a in actions) == [
        ("Delete", "deployment/default/old", 0),
        ("Restart", "deployment/default/web", 0),
        ("Scale", "deployment/default/web", 2),
        ("Scale", "deployment/default/web", 5),
    ]
    assert sim.run(scenario, db=None).to_dict()["workloads"]["deployment/default/web"]["ready"] == 2

    def revision(*changes):
        return next(o.revision for o in sim.load(out, *changes).initial.objects if o.key == "deployment/default/web")

    assert revision() == revision(deployment("web")) != revision(deployment("web", "other"))


def test_wrong_credentials_are_refused_without_being_quoted(control_plane, tmp_path):
    recorder = record(control_plane.kubeconfig(SECRET), tmp_path / "out")
    _, complaint = recorder.communicate()
    assert recorder.returncode == 2 and "401" in complaint and SECRET not in complaint
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", [None, f"users: [{SECRET}", "{}"])
def test_an_unusable_kubeconfig(text, tmp_path):
    pytest.importorskip("lightkube")
    from sim.live.api import Api

    if text:
        (tmp_path / "config").write_text(text)
    with pytest.raises(sim.InputError) as caught:
        Api(tmp_path / "config", None)
    assert SECRET not in str(caught.value)
