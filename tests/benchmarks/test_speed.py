"""The figures of docs/performance.md. Each run is the real command, in a fresh process, storing every event."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sim
from tests.benchmarks import clusters
from tests.benchmarks.measure import python

pytestmark = pytest.mark.benchmark

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public traces and recordings are not at hand")


def karpsim(*arguments):
    return python("-m", "sim.cli", *arguments)


@pytest.fixture
def run(tmp_path):
    def measure(label, source):
        if isinstance(source, list):
            (tmp_path / "input.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": source}))
            source = tmp_path / "input.json"
        (tmp_path / "runs.db").unlink(missing_ok=True)
        measured = karpsim("run", str(source), "--json", "--db", str(tmp_path / "runs.db"))
        summary = json.loads(measured.output)
        print(f"\n{label}: {measured}; {summary['events']:,} events, {summary['nodes']['peak']:,} nodes at peak")
        return summary, measured

    return measure


def median_of(times, run, label, source):
    runs = [run(label, source) for _ in range(times)]
    print(f"{label}: a median of {statistics.median(measured.seconds for _, measured in runs):.2f} s")
    return runs[0][0]


def test_start_up(run):
    print(f"\n--help: {statistics.median(karpsim('--help').seconds for _ in range(5)):.2f} s")
    assert median_of(5, run, "pinned-spread", "pinned-spread")["verdict"] == "stuck"


def test_busy_day(run):
    summary = median_of(5, run, "a busy day", clusters.busy_day())
    assert summary["pods"]["peak"] > 4800
    assert summary["disruptions"]["drifted"] > 100


@pytest.mark.parametrize("cluster", [clusters.scale_up, clusters.stuck])
def test_a_month_of_nothing(run, cluster):
    short, _ = run(f"{cluster.__name__}, 20 minutes", cluster(1000, duration="20m"))
    month, _ = run(f"{cluster.__name__}, a month", cluster(1000, duration="30d"))
    assert month["digest"] == short["digest"]


def test_scale_up(run):
    (few, small), (many, large) = (run(f"up to {nodes} nodes", clusters.scale_up(nodes)) for nodes in (500, 5000))
    print(f"{large.seconds / small.seconds:.1f} times the time, {large.mebibytes / small.mebibytes:.1f} the memory")
    assert (few["nodes"]["running"], many["nodes"]["running"]) == (500, 5000)


def test_share_of_storing(tmp_path):
    """A scale-up makes events faster than anything else, so storing weighs most there."""
    scenario, seconds, digests = sim.load(*clusters.scale_up(2000)), {}, set()
    for db in [None, tmp_path / "runs.db"] * 3:
        began = time.process_time()
        digests.add(sim.run(scenario, db=db).to_dict()["digest"])
        seconds.setdefault(bool(db), []).append(time.process_time() - began)
    print(f"\nstoring: {1 - min(seconds[False]) / min(seconds[True]):.0%} of the CPU time of a scale-up")
    assert len(digests) == 1


@needs_shared
def test_one_pass_against_karpenter():
    subprocess.run([sys.executable, SHARED / "oracle" / "check", "speed"], check=True)


@needs_shared
@pytest.mark.parametrize("name", ["alibaba-month", "google-cell"])
def test_production_trace(run, name):
    summary, _ = run(name, SHARED / "scenarios" / f"{name}.yaml")
    assert summary["pods"]["peak"] > 8000
