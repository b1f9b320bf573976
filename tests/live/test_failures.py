"""`karpsim record` against a loopback server that fails in the ways that a real one cannot be made to."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

import sim

pytest.importorskip("lightkube")

from sim.live import api
from sim.live.recorder import ClusterRecorder


def web(replicas, version="1"):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}}
    metadata = {"name": "web", "namespace": "default", "uid": "1", "resourceVersion": version}
    return {"metadata": metadata, "spec": {"replicas": replicas, "template": template}}


class Handler(BaseHTTPRequestHandler):
    """Serves lists and quiet watches, after any scripted responses for the verb and resource."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        resource, query = path.rpartition("/")[2], parse_qs(query)
        request = "watch" if "watch" in query else "list", resource
        self.server.requests.append((request, time.monotonic(), self.headers["Authorization"]))
        if script := self.server.scripts.get(request):
            script.pop(0)(self)
        elif "watch" in query:
            self.respond(200)
        else:
            self.respond(200, {"metadata": {"resourceVersion": "1"}, "items": self.server.objects.get(resource, [])})

    def respond(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if body:
            self.wfile.write(json.dumps(body).encode() + b"\n")

    def stay_silent(self):
        self.respond(200)
        self.server.closing.wait()

    def log_message(self, *_):
        pass


def status(code, **headers):
    return lambda handler: handler.respond(code, **headers)


def event(change, found):
    return lambda handler: handler.respond(200, {"type": change, "object": found})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        started.requests, started.scripts, started.objects = [], {}, {"deployments": [web(2)]}
        started.closing = threading.Event()
        threading.Thread(target=started.serve_forever, args=(0.01,)).start()
        yield started
        started.closing.set()
        started.shutdown()


@pytest.fixture
def record(server, tmp_path, wait_for):
    """Records for some seconds, or until the history holds some text. Returns the folder."""

    def run(seconds=None, until=None, user=None):
        config = {
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "test", "user": user or {"token": "token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        out = tmp_path / "out"
        recorder = ClusterRecorder(api.Api(tmp_path / "config", "test"), out, lambda _: None)

        def stop_when_done():
            try:
                wait_for(lambda: until in (out / "history.jsonl").read_text())
            finally:
                recorder.stop.set()

        recorder.run(seconds, threading.Thread(target=stop_when_done).start if until else lambda: None)
        return out

    return run


def gaps(out):
    records = map(json.loads, (out / "history.jsonl").read_text().splitlines())
    return [(record["resource"], bool(record["until"])) for record in records if record["type"] == "GAP"]


def test_a_watch_that_ends_normally_leaves_no_gap(server, record):
    server.scripts["watch", "deployments"] = [status(200), event("MODIFIED", web(5, "2"))]
    out = record(until='"replicas":5')
    assert not gaps(out) and not sim.load(out).incomplete


@pytest.mark.parametrize("failure", [status(500), Handler.stay_silent, event("ERROR", {"code": 410})])
def test_a_watch_that_was_down_leaves_a_gap_and_resumes(failure, server, record, monkeypatch):
    monkeypatch.setattr(api, "SILENCE_SECONDS", 1)
    server.scripts["watch", "deployments"] = [failure, event("MODIFIED", web(5, "2"))]
    out = record(until='"replicas":5')
    assert gaps(out) == [("deployments", False), ("deployments", True)]
    assert "the watch of deployments was down" in sim.load(out).incomplete[0]


def test_a_watch_that_never_comes_back_leaves_an_open_gap(server, record):
    server.scripts["watch", "pods"] = [status(200), *[status(503)] * 20]
    out = record(until="GAP")
    assert gaps(out) == [("pods", False)] and "pods was down" in sim.load(out).incomplete[0]


@pytest.mark.parametrize(
    ("failure", "code", "until"),
    [(status(403), 403, None), (status(500), 500, "GAP"), (event("ERROR", {"code": 500}), 500, "GAP")],
)
def test_a_watch_that_never_works_is_a_failure(failure, code, until, server, record):
    server.scripts["watch", "pods"] = [failure] * 20
    with pytest.raises(sim.InputError, match=f"pods never worked: the API server answered {code}"):
        record(until=until)


def test_a_restarting_server_may_forbid_a_watch_for_a_while(server, record):
    server.scripts["watch", "deployments"] = [status(503), status(403), event("MODIFIED", web(5, "2"))]
    assert gaps(record(until='"replicas":5'))[-1] == ("deployments", True)


@pytest.mark.parametrize("verb", ["list", "watch"])
def test_retry_after_is_obeyed(verb, server, record):
    server.scripts["watch", "deployments"] = [event("MODIFIED", web(5, "2"))]
    server.scripts.setdefault((verb, "deployments"), []).insert(0, status(429, Retry_After="1"))
    record(until='"replicas":5')
    refused, repeated = [at for request, at, _ in server.requests if request == (verb, "deployments")][:2]
    assert repeated - refused >= 1


def plugin(code):
    spec = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    return {"exec": spec | {"command": sys.executable, "args": ["-c", code]}}


def test_exec_credentials_of_version_1(server, record):
    code = """import json, os
print(json.dumps({"status": {"token": json.loads(os.environ["KUBERNETES_EXEC_INFO"])["apiVersion"]}}))"""
    record(0, user=plugin(code))
    assert {token for _, _, token in server.requests} == {"Bearer client.authentication.k8s.io/v1"}


def test_a_failing_credential_plugin_is_named_and_not_quoted(record):
    with pytest.raises(sim.InputError, match="credential plugin") as caught:
        record(0, user=plugin("exit('hunter2')"))
    assert "hunter2" not in str(caught.value)


def test_only_public_fields_are_kept_and_the_original_still_drifts_nothing(server, record):
    def node_class(key):
        spec = {
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "subnetSelectorTerms": [{"tags": {"karpenter.sh/discovery": "hunter2"}}],
            "blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "50Gi", "kmsKeyID": key}}],
            "instanceProfile": "hunter2",
        }
        return {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "a"}, "spec": spec}

    subnets = {"status": {"subnets": [{"id": "subnet-1", "zone": "us-east-1a", "arn": "hunter2"}]}}
    server.objects |= {
        "ec2nodeclasses": [node_class("hunter2") | subnets],
        "nodeclasses": [{"metadata": {"name": "b"}, "spec": {"ephemeralStorage": {"kmsKeyID": "hunter2"}}}],
        "persistentvolumes": [{"metadata": {"name": "v"}, "spec": {"awsElasticBlockStore": {"volumeID": "hunter2"}}}],
    }
    out = record(0)
    assert "hunter2" not in (out / "dump.json").read_text()

    def spec_hash(*changes):
        loaded = sim.load(out, *changes)
        assert not any("has changed" in line for line in loaded.warnings)
        return next(o.spec_hash for o in loaded.initial.objects if o.name == "a")

    assert spec_hash() == spec_hash(node_class("hunter2")) != spec_hash(node_class("other"))


def test_a_replay_names_the_kinds_that_the_recording_could_not_list(server, record):
    server.scripts["list", "poddisruptionbudgets"] = [status(403)]
    server.scripts["list", "runtimeclasses"] = [status(404)]
    [sentence] = sim.load(record(seconds=0)).incomplete
    assert "forbidden to list poddisruptionbudgets;" in sentence
