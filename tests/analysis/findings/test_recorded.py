"""On runs recorded from the real Karpenter, the top finding gives the cause that each file's comment gives."""

import pytest

from tests.support.builders import RUNS, summary

PINNED = ["us-west-2a", "Only NodePool accelerators offers", "pinned to NodePool monitoring"]
TOP = {
    "pinned-provision-all-pools": ("unreachable-domain", [*PINNED, "2 pods of metrics stay pending"]),
    "pinned-drift-all-pools": ("unreachable-domain", [*PINNED, "2 drifted nodes"]),
    "pinned-consolidate-all-pools": ("unreachable-domain", [*PINNED, "75% of the cost"]),
    "pinned-small-pods-all-pools": ("unreachable-domain", [*PINNED, "has found spare capacity"]),
    "spread-phantom-zone": ("phantom-domain", ["us-east-1x", "NodePool general lists it"]),
    "spread-zone-outage": ("phantom-domain", ["us-east-1a", "outage"]),
    "spread-unseen-domains": ("skewed-spread", ["steady-1", "counts only the domains that have a node"]),
    "drift-two-pdbs": ("blocked-drift", ["default/shop-wide and default/web", "more than one PDB"]),
    "drift-affinity-to-daemonset": ("blocked-drift", ["collector", "DaemonSet agent", "pod affinity"]),
    "consolidation-prefix-blocker": ("missed-saving", ["c6a.12xlarge", "sorts ahead", "NodePool warehouse"]),
    "consolidation-soft-anti-affinity": ("missed-saving", ["1 c6a.4xlarge", "preferred pod anti-affinity"]),
    "daemonset-late-label-loop": ("launch-loop", ["DaemonSet agent", "kubernetes.io/hostname"]),
    "budget-window-open": ("budget-gap", ["Drifted", "0 2 9 7 *"]),
    "spot-storm-pdb": ("below-pdb", ["4 of 8 ready", "lost with their instances"]),
}


@pytest.mark.parametrize("settings", [{}, {"seed": 2, "duration": "47m"}], ids=["as recorded", "longer"])
@pytest.mark.parametrize("name", TOP)
def test_one_finding_names_the_cause(name, settings):
    (finding,) = summary(RUNS / f"{name}.yaml", **settings)["findings"]
    code, words = TOP[name]
    assert finding["code"] == code
    assert [word for word in words if word not in finding["message"]] == []
    assert finding["object"] and finding["advice"]


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    "name",
    [
        "plain-drift",
        "pinned-provision-reachable",
        "pinned-drift-reachable",
        "pinned-consolidate-reachable",
        "spread-zone-outage-ends",
        "spread-volume-min-domains",
    ],
)
def test_a_healthy_run_has_none(name, seed):
    assert summary(RUNS / f"{name}.yaml", seed=seed)["findings"] == []


@pytest.mark.parametrize("duration", ["0s", "3s", "25s", "100s", "125s", "150s", "200s"])
def test_work_under_way_is_no_finding(duration):
    assert summary(RUNS / "plain-drift.yaml", duration=duration)["findings"] == []


@pytest.mark.parametrize("seconds", range(270, 295, 2))
def test_an_outage_is_blamed_in_every_phase_of_the_retry(seconds):
    findings = summary(RUNS / "spread-zone-outage.yaml", duration=f"{seconds}s")["findings"]
    assert [finding["code"] for finding in findings] == ["phantom-domain"]
