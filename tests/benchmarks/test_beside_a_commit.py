"""CPU time beside that of another checkout, which KARPSIM_BASELINE names.

The two run at once, so that a change in the machine's speed affects both alike. A run is slower beside another than
alone, so whichever ends first is repeated, uncounted, until the other has ended too.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.benchmarks.measure import python
from tests.benchmarks.test_realistic import write_cluster
from tests.benchmarks.test_search import INPUTS
from tests.benchmarks.test_speed import SHARED, needs_shared

BASELINE = os.environ.get("KARPSIM_BASELINE")
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not BASELINE, reason="KARPSIM_BASELINE is not set")]


def compare(label, folder, *arguments):
    def measure(checkout):
        database = Path(mkdtemp(dir=folder), "runs.db")
        return python("-m", "sim.cli", *arguments, "--json", "--db", database, checkout=checkout)

    with ThreadPoolExecutor() as threads:
        runs = {threads.submit(measure, checkout): checkout for checkout in (BASELINE, Path(__file__).parents[2])}
        first = next(as_completed(runs))
        while not all(run.done() for run in runs):
            measure(runs[first])
    before, now = (run.result() for run in runs)
    print(f"\n{label}: {now}; the baseline: {before}; {before.cpu_seconds / now.cpu_seconds:.2f} times as fast")
    return json.loads(before.output), json.loads(now.output)


def test_a_realistic_day(tmp_path):
    before, now = compare("a realistic day", tmp_path, "run", write_cluster(tmp_path, 5000, 24))
    assert now["events"] == pytest.approx(before["events"], rel=0.2)


@needs_shared
def test_the_alibaba_month(tmp_path):
    before, now = compare("the Alibaba month", tmp_path, "run", (SHARED / "scenarios/alibaba-month.yaml").resolve())
    assert now["events"] == pytest.approx(before["events"], rel=0.2)


@needs_shared
def test_four_runs_of_a_sweep(tmp_path):
    inputs = [path.resolve() for path in INPUTS]
    assert all(compare("four runs of a sweep", tmp_path, "sweep", *inputs, "--seeds=4", "--jobs=1"))
