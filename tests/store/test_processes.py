"""Nothing is lost, whatever happens to a real process."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import sim
from sim.analysis.audit.verify import verify

KARPSIM = [sys.executable, "-m", "sim.cli"]

BUSY = """
apiVersion: karpsim/v1
kind: Scenario
metadata: {name: busy}
spec:
  timeline: [{at: 5m, every: 5m, until: 20d, restart: {target: deployment/web}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 200
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 100m}}}]}
"""

READ_AS_ANYONE = """
import os, sys, sim
from sim.analysis.audit.verify import verify
verify(sim.open(sys.argv[1]).run())  # imports all that is needed, from wherever Python is installed
if os.getuid() == 0:
    os.setuid(65534)
assert all(verify(sim.open(path).run()).ok for path in sys.argv[2:])
"""


@pytest.fixture
def start(db):
    """Starts `karpsim run`, and makes sure that it ends."""
    started = []

    def start_run(*arguments, **options):
        command = [*KARPSIM, "run", "--db", db, *arguments]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start_run
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def busy(tmp_path, db, scenario):
    """A scenario that takes minutes, for a database that has one run already."""
    sim.run(scenario, db)
    (tmp_path / "busy.yaml").write_text(BUSY)
    return tmp_path / "busy.yaml"


def wait_for_events(process, db):
    while not ((run := sim.open(db).run()).id == 2 and run.summary["events"]):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    return run


def assert_nothing_lost(db, sql):
    assert sql("PRAGMA integrity_check") == [("ok",)]
    earlier, broken = sim.open(db)
    assert (earlier.verdict, verify(earlier).problems) == ("stuck", [])
    assert (broken.status, broken.verdict, broken.ok) == ("unfinished", None, False)
    assert verify(broken, rerun=True).problems == []  # a prefix of the full run
    assert list(db.parent.glob("runs.db*")) == [db]


def test_a_killed_run_keeps_a_prefix(db, sql, start, busy, scenario):
    process = start(busy)
    in_progress = wait_for_events(process, db)
    assert (in_progress.status, in_progress.record(1).seq) == ("unfinished", 1)
    process.kill()
    process.wait()
    assert_nothing_lost(db, sql)
    assert sim.run(scenario, db).id == 3


def test_ctrl_c_keeps_what_was_simulated(db, sql, start, busy):
    process = start(busy, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    seen = wait_for_events(process, db).summary["events"]
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, f"interrupted; what was simulated is kept as run 2 of {db}\n")
    assert list(db.parent.glob("runs.db*")) == [db]
    assert sim.open(db).run().summary["events"] >= seen
    assert_nothing_lost(db, sql)


def test_a_full_disk_stops_the_run(db, sql, start, busy):
    process = start(busy, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)))
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output, "Traceback" in errors) == (2, "", False)
    assert "run 2 is kept, unfinished" in errors
    assert_nothing_lost(db, sql)


def test_several_processes_write_a_new_file_at_once(db, sql, start):
    processes = [start("spot-storm", "--json", "--seed", str(seed)) for seed in range(4)]
    summaries = [json.loads(process.communicate(timeout=60)[0]) for process in processes]
    assert list(db.parent.iterdir()) == [db]
    assert sorted(summaries, key=lambda summary: summary["run"]) == [run.summary for run in sim.open(db)]
    assert all(verify(run).ok for run in sim.open(db))


def test_a_copy_can_be_read_from_a_read_only_folder(db, sql, scenario):
    sim.run(scenario, db)
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        copies = [shutil.copy(db, Path(name, "plain.db"))]
        sql("PRAGMA journal_mode = WAL")  # as it stays if a reader outlives the last writer
        copies.append(shutil.copy(db, Path(name, "wal.db")))
        for path in copies:
            path.chmod(0o444)
        Path(name).chmod(0o555)
        subprocess.run([sys.executable, "-c", READ_AS_ANYONE, db, *copies], check=True)
        assert sorted(Path(name).iterdir()) == copies
