"""How long a search of a mid-sized cluster takes, and whether its patch does what it claims under other seeds."""

import json
from statistics import fmean

import pytest
import yaml

import sim
from sim.runner import summary_of
from tests.benchmarks.measure import python
from tests.benchmarks.test_gate import CHECK, MIDSIZE

pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not MIDSIZE.exists(), reason="needs the mid-sized cluster")]

INPUTS = [MIDSIZE / "dump.json.gz", MIDSIZE / "values.yaml", MIDSIZE / "history"]
OTHER_SEEDS = (101, 102, 103)


def mean_cost(*patch):
    runs = (summary_of(sim.load(*INPUTS, *patch, set={"seed": seed})) for seed in OTHER_SEEDS)
    return fmean(run["cost"]["overHistory"] for run in runs)


def test_a_search_of_60_runs_on_two_cores(tmp_path):
    measured = python("-c", CHECK, "sweep", *INPUTS, "--search=60", "--jobs=2", "--db", tmp_path / "runs.db", "--json")
    document = json.loads(measured.output)
    recommendation = document["recommendation"]
    print(f"\n{document['search']['runs']} runs: {measured}\n{recommendation['text']}")
    assert recommendation["confirmed"] == bool(recommendation["patch"])
    if recommendation["patch"]:
        claimed = recommendation["baseline"]["cost"]["mean"] - recommendation["measures"]["cost"]["mean"]
        saved = mean_cost() - mean_cost(*yaml.safe_load_all(recommendation["patch"]))
        print(f"it claimed ${claimed:.2f} over the history, and saves ${saved:.2f} under other seeds")
        assert saved == pytest.approx(claimed, rel=0.5)
