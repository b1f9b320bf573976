import pytest

import sim
from sim.analysis.lint import lint
from tests.support.builders import FAMILY, RUNS, SHARED_DATA, ZONE, A, B, C, causes, one_of, pool, scenario
from tests.support.faults import FAULTS

SPACK = SHARED_DATA / "manifests" / "spack" / "v1"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pinned-provision-all-pools", [("unreachable-domain", "unreachable-domain")]),
        ("spread-phantom-zone", [("phantom-domain", "phantom-domain")]),
        ("drift-two-pdbs", [("blocked-drift", "overlapping-pdbs")]),
        ("daemonset-late-label-loop", [("daemonset-no-room", "uncounted-daemonset")]),
        ("budget-window-open", [("budget-gap", "budget-gap")]),
        ("pinned-provision-reachable", []),
        ("busy-day", []),
    ],
)
def test_what_shows_from_the_manifests(name, expected):
    assert causes(lint(sim.load(RUNS / f"{name}.yaml"))) == expected


@pytest.mark.parametrize(
    "name",
    [
        "a taint",
        "a pod larger than any node",
        "a pool that can launch nothing",
        "a drift behind a zero budget",
        "a drift behind do-not-disrupt",
        "a drift behind minAvailable at the replica count",
    ],
)
def test_it_foresees_what_a_run_finds(name):
    fault = FAULTS[name]
    assert causes(lint(sim.load(*fault.inputs))) == [(fault.code, fault.cause)]


def test_a_pool_in_figures():
    budgets = [
        {"nodes": "20%"},
        {"nodes": "0", "reasons": ["Drifted"], "schedule": "0 9 * * mon-fri", "duration": "8h"},
    ]
    found = lint(sim.load(scenario(), pool("general", one_of(ZONE, A, B), one_of(FAMILY, "c6i"), budgets=budgets)))
    (general,) = found["nodePools"]
    assert (general["families"], general["zones"], general["cheapest"]["name"]) == (["c6i"], [A, B], "c6i.large")
    assert general["budgets"]["Empty"] == [{"nodes": "20%", "hours": 168, "when": "all week"}]
    assert general["budgets"]["Drifted"][0] == {"nodes": "0", "hours": 40, "when": "Mon/Tue/Wed/Thu/Fri 09:00 to 17:00"}
    assert found["findings"] == []


def test_pools_with_different_zones_get_a_note():
    (note,) = lint(sim.load(scenario(), pool("narrow", one_of(ZONE, A, B)), pool("wide")))["notes"]
    assert f"NodePool narrow cannot launch in {C}" in note


@pytest.mark.skipif(not SPACK.exists(), reason="the public manifests are not beside this checkout")
def test_a_real_pool_whose_budgets_leave_hours_with_no_limit():
    (finding,) = lint(sim.load(SPACK))["findings"]
    assert (finding["code"], finding["subject"]) == ("budget-gap", "nodepool/gitlab")
    assert "28 hours a week (daily 04:00 to 08:00" in finding["message"]
