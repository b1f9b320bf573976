"""karpsim sweep"""

from contextlib import nullcontext
from pathlib import Path

import pytest

from sim.experiments.sweep import workers

SWEEP = ("sweep", "pinned-spread", "--vary", "karpenter.topologyDomains=all-pools,reachable", "--seeds=6", "--jobs=1")


def test_a_sweep_prints_writes_and_is_not_run_twice(karpsim):
    done = karpsim(*SWEEP, "--csv", "runs.csv", "--report", "page.html")
    assert (done.status, "6 stuck" in done.out, "6 converged (61% to 100%)" in done.out) == (0, True, True)
    assert "runs converged up 100% ±0%: a real difference (p = 0.031)" in done.out
    assert "Use #2 topologyDomains=reachable." in done.out
    assert done.out.endswith("--set karpenter.topologyDomains=reachable\n")
    assert "12 of 12 runs done" in done.err
    assert len(Path("runs.csv").read_text(encoding="utf-8").splitlines()) == 13
    assert Path("page.html").read_text(encoding="utf-8").count("<img") == 2

    again = karpsim(*SWEEP, "--json", "--measure", "nodes.peak")
    assert again.err == "12 of 12 runs found in the database\n"
    assert again.json["recommendation"]["measures"]["nodes.peak"]["mean"] > 0
    first, second = again.json["variants"]
    assert (first["set"], second["verdicts"]) == ({"karpenter.topologyDomains": "all-pools"}, {"converged": 6})
    assert [run["seed"] for run in first["runs"]] == [run["seed"] for run in second["runs"]] == [1, 2, 3, 4, 5, 6]


def test_a_search_writes_a_patch_and_shows_no_secret(karpsim):
    daily = Path(__file__).parents[1] / "experiments" / "sweep" / "daily.yaml"
    text = daily.read_text(encoding="utf-8").replace("{name: general}", "{name: general, annotations: {token: S3cret}}")
    Path("daily.yaml").write_text(text, encoding="utf-8")
    done = karpsim("sweep", "daily.yaml", "--search=20", "--jobs=2", "--json", "--patch=patch.yaml")
    recommendation = done.json["recommendation"]
    assert (done.status, recommendation["confirmed"], recommendation["patch"]) == (0, True, None)
    assert "S3cret" in Path("patch.yaml").read_text(encoding="utf-8")
    assert "S3cret" not in done.out + done.err and b"S3cret" not in Path("karpsim.db").read_bytes()


def test_a_failed_run_is_named_after_the_results_of_the_rest(karpsim, monkeypatch):
    def fail_on_seed_2(scenario, simulate=workers.summary_of):
        assert scenario.seed != 2
        return simulate(scenario)

    monkeypatch.setattr(workers, "summary_of", fail_on_seed_2)
    monkeypatch.setattr(workers, "Processes", lambda _: nullcontext(workers.in_this_process))
    done = karpsim("sweep", "pinned-spread", "--seeds=3")
    assert (done.status, "2 stuck, 1 failed" in done.out) == (3, True)
    assert "failed: #1, seed 2: a bug in karpsim" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary karpenter.topologyDomains=all-pools,reachble", "reachable"),
        ("--vary settle", "PATH=A,B"),
        ("--measure pods.evictd", "evicted"),
        ("--minimize verdict", "not a number"),
        ("--require pods.evicted<=many", "--require"),
        ("--search 5", "at least 20 runs"),
        ("--search 30 --vary settle=1m,soon", "settle"),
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
