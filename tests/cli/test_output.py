"""What may and may not reach a terminal, a pipe or a database."""

import contextlib
import io
import json
import os
import sqlite3
import subprocess
import sys
import zlib

import pytest

from sim.cli import progress
from sim.cli.command_line import shareable

KARPSIM = [sys.executable, "-m", "sim.cli"]
SECRET = "hunter2-s3cr3t"


def deployment(cpu="1"):
    container = {"name": "main", "image": "web", "resources": {"requests": {"cpu": cpu}}, "args": [SECRET]}
    container["env"] = [{"name": "TOKEN", "value": SECRET}, {"name": "KEY", "value": "${KEY}"}]
    metadata = {"name": "web", "labels": {"app": "web"}, "annotations": {"example.com/token": SECRET}}
    template = {"metadata": metadata, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    return json.dumps({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})


def test_a_secret_reaches_no_database_output_or_error(karpsim, tmp_path):
    (tmp_path / "web.json").write_text(deployment())
    (tmp_path / "bad.json").write_text(deployment(cpu="lots"))
    (tmp_path / "cut.json").write_text(deployment().replace(f'{SECRET}"', SECRET))
    given = [f"--var=KEY={SECRET}", "--set", f"deployment/web:spec.template.spec.containers[0].env[0].value={SECRET}"]
    calls = [["run", "web.json", *given], ["plan", "web.json", *given], ["runs"], ["show"], ["events"], ["verify"]]
    good = [karpsim(*call, *form) for call in calls for form in ([], ["--json"])]
    bad = [karpsim("run", name, *given) for name in ("bad.json", "cut.json")]
    assert ({done.status for done in good}, {done.status for done in bad}) == ({0}, {2})
    assert SECRET not in "".join(done.out + done.err for done in (*good, *bad))
    with contextlib.closing(sqlite3.connect("karpsim.db")) as connection:
        blobs = [zlib.decompress(data) for (data,) in connection.execute("SELECT data FROM inputs")]
    assert SECRET.encode() not in b"".join([*blobs, (tmp_path / "karpsim.db").read_bytes()])


@pytest.mark.parametrize(
    ("assignment", "is_kept"),
    [
        ("karpenter.topologyDomains=reachable", True),
        ("nodepool/*:spec.disruption.consolidateAfter=5m", True),
        ("deployment/web:spec.replicas=40", True),
        ("ec2nodeclass/default:spec.userData=token", False),
        ("nodepool/general:metadata.annotations.token=token", False),
        ("nodepool/general:metadata={annotations: {a: token}}", False),
        ("timeline[0].patch.merge.spec.userData=token", False),
    ],
)
def test_the_stored_command_keeps_only_harmless_values(assignment, is_kept):
    assert (assignment in shareable(["run", "--set", assignment])) == is_kept


def test_a_name_is_printed_as_text(karpsim, tmp_path):
    scenario = {"apiVersion": "karpsim/v1", "kind": "Scenario"}
    (tmp_path / "[bold]\x1b[2J.json").write_text(json.dumps(scenario))
    for done in (karpsim("run", "[bold]\x1b[2J.json"), karpsim("runs"), karpsim("run", "[bold]\x1b[2J")):
        assert r"[bold]\x1b[2J" in done.out + done.err
        assert "\x1b" not in done.out + done.err


def test_a_terminal_gets_colour_unless_no_color_is_set(karpsim, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert karpsim("run", "pinned-spread").out.startswith("\x1b[31m")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in karpsim("show").out


def test_only_a_terminal_gets_a_progress_bar(karpsim, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    assert karpsim("run", "spot-storm").err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    with contextlib.redirect_stderr(terminal):
        assert karpsim("run", "spot-storm", "--json").json["run"] == 2
    assert "simulating" in terminal.getvalue()


def test_a_closed_pipe_and_an_ascii_locale_are_no_trouble(karpsim):
    karpsim("run", "pinned-spread", "--name", "été")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*KARPSIM, "events"], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert rb"\xe9t\xe9" in subprocess.run([*KARPSIM, "runs"], env=ascii_only, capture_output=True, check=True).stdout
