"""`expect` and `--expect`."""

import pytest

import sim
from sim.analysis.expectations import evaluate, parse_expectation

SUMMARY = {
    "verdict": "stuck",
    "convergedAtSeconds": None,
    "nodes": {"running": 5},
    "cost": {"hourly": 12.5, "byNodePool": {"a": 1, "a.b": 2}},
    "constraints": [{"status": "skewed", "counts": {"ip-1.ec2.internal": 3}}],
    "findings": [{"code": "skewed-spread"}, {"code": "churn"}],
    "unmodelled": [],
}


def check(text):
    return evaluate([parse_expectation(text)], SUMMARY)[0]


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("stuck", "converged"),
        ("verdict!=converged", "verdict != stuck"),
        ("cost.hourly<=12.5", "cost.hourly<12.5"),
        ("nodes.running >= 5", "nodes.running>5"),
        ("nodes.running==5.0", "nodes.running!=5"),
        ("nodes.running=4..5", "nodes.running=6..9"),
        ("convergedAtSeconds=null", "convergedAtSeconds<=60"),
        ("cost.byNodePool.a.b=2", "cost.byNodePool.a=2"),
        ("constraints[0].counts.ip-1.ec2.internal=3", "constraints.1.status=skewed"),
        ("findings=skewed-spread", "findings=churn"),
        ("findings=[skewed-spread, churn]", "findings=skewed-spread,work-lost"),
        ("unmodelled=[]", "findings=[]"),
    ],
)
def test_what_holds(holds, fails):
    assert (check(holds)["held"], check(fails)["held"]) == (True, False)


def test_a_failure_says_what_was_found():
    assert check("cost.hourly<10")["message"] == "expected cost.hourly < 10, but it is 12.5"
    assert check("cost.byNodePool.a-b=2")["message"].endswith("did you mean a.b?")


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ({"pods.pendng": 0}, "pods has no pendng; did you mean pending?"),
        ({"pod.pending": 0}, "the summary has no pod.pending; did you mean pods?"),
        ({"pods.pending.count": 0}, "pods.pending has no count"),
        ({"pods": 0}, "a group of figures"),
        ({"cost.hourly": "<= cheap"}, "cheap is not a number"),
        ({"nodes.running": "6..4"}, "lower end first"),
        ({"nodes.running": ["a"]}, "not a list"),
    ],
)
def test_what_no_run_could_meet_is_refused_before_the_run(tmp_path, expect, cause):
    with pytest.raises(sim.InputError) as caught:
        sim.run(sim.load("pinned-spread", set={"expect": expect}), tmp_path / "runs.db")
    assert cause in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_a_path_that_depends_on_the_run_is_judged_after_it():
    expect = {"workloads.deployment/default/metrics.ready": 2, "workloads.deployment/default/metric.ready": 2}
    result = sim.run(sim.load("pinned-spread", set={"expect": expect}))
    assert ([one["held"] for one in result.summary["expectations"]], result.ok) == ([True, False], False)


def test_a_misspelt_verdict_gets_a_suggestion():
    with pytest.raises(sim.InputError, match="did you mean converged"):
        parse_expectation("converge")
