"""Realistic clusters: how long a day takes, and how that grows with pods and with days."""

import json
from argparse import Namespace

import pytest

from tests.benchmarks.measure import python
from tests.support import realistic

pytestmark = pytest.mark.benchmark


def write_cluster(folder, pods, hours):
    options = Namespace(pods=pods, workloads=pods // 10, hours=hours, seed=1, pools=5, pdbs=None, without=())
    path = folder / f"{pods}-pods-{hours}h.yaml"
    path.write_text("\n---\n".join(map(json.dumps, realistic.documents(options))))
    return path


def run(folder, pods, hours):
    source = write_cluster(folder, pods, hours)
    measured = python("-m", "sim.cli", "run", source, "--json", "--db", source.with_suffix(".db"))
    summary = json.loads(measured.output)
    print(f"\n{source.stem}: {measured}; {summary['events']:,} events, {len(summary['findings'])} findings")
    assert summary["pods"]["peak"] >= pods
    return measured.cpu_seconds


def test_growth_with_pods(tmp_path):
    few, many = (run(tmp_path, pods, 24) for pods in (500, 5000))
    print(f"ten times the pods take {many / few:.1f} times as long")


def test_growth_with_days(tmp_path):
    day, week = (run(tmp_path, 1000, hours) for hours in (24, 168))
    print(f"seven days take {week / day:.1f} times as long as one")
