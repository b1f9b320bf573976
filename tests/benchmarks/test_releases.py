"""How long a mid-sized cluster takes under each release, and how long the rehearsal of an upgrade takes."""

import json
import time

import pytest

import sim
from sim.model.releases import MINOR_RELEASES, NEWEST
from sim.runner import summary_of
from tests.benchmarks.measure import python
from tests.benchmarks.test_gate import CHECK, MIDSIZE

pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not MIDSIZE.exists(), reason="needs the mid-sized cluster")]

INPUTS = (MIDSIZE / "dump.json.gz", MIDSIZE / "values.yaml")


def test_each_release_beside_the_newest():
    seconds = {}
    for version in (NEWEST, *MINOR_RELEASES):  # the first run also builds the catalog, so it is made again
        loaded, began = sim.load(*INPUTS, set={"karpenter.version": version}), time.process_time()
        assert summary_of(loaded)["nodes"]["running"] > 100
        seconds[version] = time.process_time() - began
    for version in MINOR_RELEASES:
        print(f"\n{version}: {seconds[version]:.1f} s of CPU, {seconds[version] / seconds[NEWEST]:.2f} times", end="")


def test_the_rehearsal_of_an_upgrade(tmp_path):
    arguments = ("--change-set", f"karpenter.version={NEWEST}", "--db", tmp_path / "runs.db", "--json")
    measured = python("-c", CHECK, "check", *INPUTS, *arguments)
    causes = [cause["setting"] for cause in json.loads(measured.output)["upgrade"]["causes"]]
    print(f"\n1.8 to {NEWEST}: {measured}, {causes}")
    assert "karpenter.behavior.destinationsMustSettle" in causes
