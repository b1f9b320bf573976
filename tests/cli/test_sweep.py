"""karpsim sweep"""

from pathlib import Path

import pytest

from sim.experiments.sweep import workers

SWEEP = ("sweep", "pinned-spread", "--vary", "karpenter.topologyDomains=all-pools,reachable", "--seeds=6", "--jobs=1")


def test_a_sweep_prints_writes_and_is_not_run_twice(karpsim):
    done = karpsim(*SWEEP, "--csv", "runs.csv", "--report", "page.html")
    assert (done.status, "6 stuck" in done.out, "6 converged (61% to 100%)" in done.out) == (0, True, True)
    assert "runs converged up 100% ±0%: a real difference (p = 0.031)" in done.out
    assert len(Path("runs.csv").read_text(encoding="utf-8").splitlines()) == 13
    assert Path("page.html").read_text(encoding="utf-8").count("<img") == 2

    again = karpsim(*SWEEP, "--json")
    assert again.err == "12 of 12 runs found in the database\n"
    first, second = again.json["variants"]
    assert (first["set"], second["verdicts"]) == ({"karpenter.topologyDomains": "all-pools"}, {"converged": 6})
    assert [run["seed"] for run in first["runs"]] == [run["seed"] for run in second["runs"]] == [1, 2, 3, 4, 5, 6]


def test_a_failed_run_is_named_after_the_results_of_the_rest(karpsim, monkeypatch):
    def fail_on_seed_2(scenario, simulate=workers.summary_of):
        assert scenario.seed != 2
        return simulate(scenario)

    monkeypatch.setattr(workers, "summary_of", fail_on_seed_2)
    monkeypatch.setattr(workers, "in_processes", lambda _, scenarios: workers.in_this_process(scenarios))
    done = karpsim("sweep", "pinned-spread", "--seeds=3")
    assert (done.status, "2 stuck, 1 failed" in done.out) == (3, True)
    assert "failed: #1, seed 2: a fault in karpsim" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary karpenter.topologyDomains=all-pools,reachble", "reachable"),
        ("--vary settle", "PATH=A,B"),
        ("--seeds 0", "--seeds"),
        ("--csv missing/runs.csv", "does not exist"),
        ("--csv karpsim.db", "will not be overwritten"),
        ("--csv out.md --report out.md", "the same file"),
        ("--dask unused --jobs 2", "no --jobs"),
    ],
)
def test_bad_input_makes_no_database(karpsim, arguments, cause):
    done = karpsim("sweep", "pinned-spread", *arguments.split())
    assert (done.status, cause in done.err, list(Path().iterdir())) == (2, True, [])
