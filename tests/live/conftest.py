"""A real kube-apiserver and etcd on loopback. Put them on PATH: conda-forge has kubernetes-server and etcd."""

import contextlib
import json
import shutil
import socket
import ssl
import subprocess
import time
import urllib.request

import pytest

TOKENS = {"admin": "admin-token-0123456789", "recorder": "recorder-token-0123456789"}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ControlPlane:
    def __init__(self, folder):
        self.folder, self.port = folder, _free_port()
        self._etcd_url = f"http://127.0.0.1:{_free_port()}"
        self._processes = {}
        unverified = ssl.create_default_context()
        unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=unverified)
        self._opener = urllib.request.build_opener(*handlers)
        users = f"{TOKENS['admin']},admin,1,system:masters\n{TOKENS['recorder']},recorder,2\n"
        (folder / "tokens.csv").write_text(users)
        subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True, capture_output=True)

    def start_etcd(self):
        peers = f"--listen-peer-urls=http://127.0.0.1:{_free_port()}"
        urls = (f"--{name}-client-urls={self._etcd_url}" for name in ("listen", "advertise"))
        self._start("etcd", f"--data-dir={self.folder / 'etcd'}", "--unsafe-no-fsync", peers, *urls)

    def start_api_server(self):
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder / 'certs'}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=karpsim",
            *(f"--service-account-{name}-file={self.folder / 'key.pem'}" for name in ("key", "signing-key")),
        )
        wait_for(lambda: self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default"))

    def _start(self, program, *arguments):
        with (self.folder / f"{program}.log").open("ab") as log:
            self._processes[program] = subprocess.Popen([program, *arguments], stdout=log, stderr=log)

    def stop(self, *programs):
        for program in programs or list(self._processes):
            process = self._processes.pop(program)
            process.kill()
            process.wait()

    def call(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {TOKENS['admin']}", "Content-Type": kind}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"https://127.0.0.1:{self.port}{path}", data, headers, method=method)
        with self._opener.open(request, timeout=30) as answer:
            return answer.read()

    def kubeconfig(self, token=TOKENS["recorder"]):
        cluster = {"server": f"https://127.0.0.1:{self.port}", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.folder / f"kubeconfig-{len(token)}"
        path.write_text(json.dumps(config))
        return path


def wait_for(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail("gave up waiting")


@pytest.fixture(name="wait_for")
def wait_for_fixture():
    return wait_for


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    pytest.importorskip("lightkube")
    if not all(map(shutil.which, ("kube-apiserver", "etcd", "openssl"))):
        pytest.skip("kube-apiserver, etcd and openssl are not all on PATH")
    plane = ControlPlane(tmp_path_factory.mktemp("control-plane"))
    try:
        plane.start_etcd()
        plane.start_api_server()
        yield plane
    finally:
        plane.stop()
