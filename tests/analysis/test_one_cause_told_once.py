"""A run names each cause once, in plain words, and puts the worst first."""

import pytest

from sim.analysis.finding_text import proof_line
from sim.analysis.incident_text import account
from tests.support.builders import ZONE, A, one_of, pdb, pool, scenario, spread, summary, workload


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("stuck-drift", "Recovery is held up: metrics cannot spread any further"),
        ("overlapping-pdbs", "Recovery is held up: 2 PodDisruptionBudgets"),
        ("full-quota", "Recovery has been waiting for 5m39s: ResourceQuota team refuses new pods of shop"),
        ("pool-limit", "has no room under its cpu limit of 32 beyond the nodes that it planned"),
    ],
)
def test_an_incident_that_never_recovers_names_its_root_cause(name, told):
    assert told in account(summary(name)["incidents"][0])


def test_a_pdb_that_blocks_a_drain_and_a_drift_is_one_delay():
    [delay] = summary("endless-drain")["incidents"][0]["heldBy"]
    assert delay["object"] == "pdb/default/db"


@pytest.mark.parametrize(
    ("advice", "line"),
    [
        ("Add a PDB.", "Proved: That ends the finding."),
        ("Add a PDB, or wait.", "Proved: The first of these ends the finding."),
        ("Add a PDB, with more replicas.", "Proved: Add a PDB. That ends the finding."),
    ],
)
def test_a_proof_does_not_repeat_its_advice(advice, line):
    proof = {"change": "Add a PDB", "effect": "That ends the finding.", "tradeoff": ""}
    assert proof_line({"advice": advice, "proved": True, "proof": proof}) == line


def test_a_node_that_is_kept_for_a_pending_pod_is_no_missed_saving():
    assert [one["code"] for one in summary("old-release")["findings"]] == ["unschedulable-pod", "not-in-release"]


def test_a_refused_pool_ranks_above_the_pods_that_it_leaves_pending():
    large = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "Gte", "values": ["4"]}
    found = summary(scenario(karpenter={"version": "1.6"}), pool("edge", large), workload())
    refused, pending = found["findings"]
    assert (refused["code"], refused["severity"]) == ("not-in-release", "high")
    assert "because the API server refuses NodePool edge" in pending["message"]


def test_one_long_outage_ranks_above_many_short_ones():
    lost = scenario({"at": "20m", "outage": {"zone": A, "for": "20m", "kill": True}}, duration="1h")
    in_a = {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 1, "preference": {"matchExpressions": [one_of(ZONE, A)]}}
        ]
    }
    short = [workload(f"w{n}", affinity={"nodeAffinity": in_a}, cpu="100m") for n in range(30)]
    long = workload(replicas=3, **spread(minDomains=3))
    budgets = [pdb(f"w{n}", minAvailable=1) for n in range(30)]
    found = summary(lost, pool(), long, pdb(minAvailable=3), *short, *budgets)
    first, second = (one for one in found["findings"] if one["code"] == "below-pdb")
    assert first["subject"] == "deployment/default/web"
    assert first["size"] < second["size"]
