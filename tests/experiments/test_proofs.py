"""A run's findings are merged for the reader, and their advice is simulated before it is given."""

import pytest
import yaml

import sim
from sim import runner
from sim.analysis.finding_groups import condensed, every_finding
from sim.analysis.finding_text import minor_findings_line, proof_line
from sim.experiments.mend import cures, pools, proofs
from sim.inputs import parse_assignments
from tests.support.builders import apart, pool, scale, scenario, summary, workload

NODE_POOL = "karpenter.sh/nodepool"
AT_THE_LIMIT = [scenario(), pool(limits={"cpu": 4}), workload("web", 3, 1.5)]
SHRUNK = [scenario(scale("10m", "web", 1)), workload("web", 12)]
TWO_FULL_POOLS = [
    scenario(),
    *(pool(name, limits={"cpu": 0}) for name in "ab"),
    *(workload(f"app-{name}", nodeSelector={NODE_POOL: name}) for name in "ab"),
]


def proved(*inputs, **settings):
    prover = proofs.Prover(inputs, settings, {})
    return runner.run(prover.scenario, revise=prover.revised).summary


def test_proved_advice_has_the_stated_effect_when_given_back():
    before = proved(*AT_THE_LIMIT)
    (finding,) = before["findings"]
    proof = finding["proof"]
    after = summary(*AT_THE_LIMIT, *yaml.safe_load_all(proof["patch"]), **parse_assignments(proof["set"]))
    assert finding["proved"] and after["findings"] == []
    assert 0 < proof["extraHourly"] == pytest.approx(after["cost"]["hourly"] - before["cost"]["hourly"], abs=1e-4)
    assert "an hour" in proof_line(finding) and proof["tradeoff"]


def test_one_cause_in_two_pools_is_one_finding_with_one_proof():
    (finding,) = proved(*TWO_FULL_POOLS)["findings"]
    assert [one["object"] for one in finding["occurrences"]] == ["nodepool/a", "nodepool/b"]
    assert (finding["size"], len(finding["affected"])) == (2, 2)
    assert finding["proof"]["verdict"] == "converged"


def test_experiments_and_acceptances_see_each_finding_apart():
    loaded = sim.load(*TWO_FULL_POOLS)
    assert len(runner.summary_of(loaded)["findings"]) == len(runner.run(loaded).summary["findings"]) == 2
    found = proved(scenario(accept=[{"code": "unschedulable-pod", "subject": "app-b"}]), *TWO_FULL_POOLS[1:])
    assert [one["affected"] for one in found["findings"]] == [["deployment/default/app-a"]]


def test_advice_that_would_change_nothing_is_withheld(monkeypatch):
    monkeypatch.setitem(cures._CURES, "policy", (pools.pool_field("spec.weight", 1),))
    (finding,) = proved(*SHRUNK, pool(consolidationPolicy="WhenEmpty"))["findings"]
    assert (finding["cause"], finding["advice"], finding["proved"]) == ("policy", "", False)
    assert proof_line(finding).startswith("No advice")


def test_a_cause_that_hides_another_is_proved_with_both_cures():
    (finding,) = proved(*SHRUNK, pool(consolidationPolicy="WhenEmpty", budgets=[{"nodes": "0"}]))["findings"]
    assert (
        "WhenEmptyOrUnderutilized" in finding["proof"]["change"] and "one node at a time" in finding["proof"]["change"]
    )
    assert finding["proof"]["extraHourly"] < 0


def test_a_finding_that_goes_by_luck_is_not_proved():
    lost = {"at": "5m", "interrupt": {"kind": "terminated"}}
    cluster = [scenario(lost), pool(), workload("filler", 8, 1, **apart("filler")), workload("web", 1, "100m")]
    unlucky = next(seed for seed in range(50) if summary(*cluster, seed=seed)["findings"])
    assert [one["proved"] for one in proved(*cluster, seed=unlucky)["findings"]] == [False]


def test_the_effort_is_bounded(monkeypatch):
    monkeypatch.setattr(proofs, "_LEAST_ALLOWANCE", 1030)
    (finding,) = proved(*AT_THE_LIMIT)["findings"]
    assert finding["advice"] and not finding["proved"]
    assert proof_line(finding).startswith("Not proved")


def test_a_long_run_is_proved_over_its_opening(monkeypatch):
    monkeypatch.setattr(proofs, "_LEAST_ALLOWANCE", 3000)
    busy = [scale(f"{minute}m", "batch", 10 * (minute % 2)) for minute in range(31, 150)]
    inputs = [
        scenario(*busy),
        pool("full", limits={"cpu": 1}),
        pool("other", consolidateAfter="Never"),
        workload(nodeSelector={NODE_POOL: "full"}),
        workload("batch", 0, "10m"),
    ]
    proof = proved(*inputs)["findings"][0]["proof"]
    assert "duration=30m" in proof["set"] and proof["effect"].startswith("Over the first 30m")


def test_minor_findings_are_counted_and_not_lost():
    def finding(code, cause, severity, dollars=0):
        common = {"subject": cause, "object": cause, "affected": [cause], "message": "", "evidence": {}, "size": 1}
        return common | {"code": code, "cause": cause, "severity": severity, "dollarsPerHour": dollars}

    grave = [finding("unschedulable-pod", f"cause-{n}", "high") for n in range(16)]
    slight = [finding("missed-saving", "policy", "low", 0.002), *[finding("skewed-spread", "soft", "low")] * 2]
    found = condensed({"findings": [*grave, *slight]})
    assert (len(found["findings"]), len(every_finding(found))) == (16, 19)
    assert minor_findings_line(found) == "3 minor findings are left out: 2 skewed-spread and 1 missed-saving."
    assert condensed({"findings": slight})["minorFindings"] == []


def test_a_proof_names_an_outage_that_its_change_brings():
    blocked = pool(budgets=[{"nodes": "0"}])
    (finding,) = proved(scenario({"at": "10m", "drift": {}}), blocked, workload("web", 3))["findings"]
    assert finding["proved"] and "brings the finding workload-down" in proof_line(finding)
