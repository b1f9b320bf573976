"""Every shipped scenario does what it says, and between them they show every finding."""

import pytest

import sim
from sim.inputs import shipped_scenarios
from sim.model.scenario import FINDING_CODES

NAMES = sorted(shipped_scenarios())
TO_BE_VARIED = {"pinned-spread": "unreachable-domain", "stuck-drift": "unreachable-domain", "spot-storm": "below-pdb"}
"""The manual runs these under other settings, so their files expect no finding."""


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_scenario_meets_its_expectations(name):
    scenario = sim.load(name)
    summary = sim.run(scenario).summary
    assert scenario.description
    assert summary["findings"][0]["code"] == TO_BE_VARIED[name] if name in TO_BE_VARIED else scenario.expect
    assert [check["message"] for check in summary["expectations"] if not check["held"]] == []
    assert (summary["warnings"], summary["unmodelled"]) == ([], [])


def test_the_gallery_shows_every_finding_that_a_small_cluster_can_have():
    expected = (one.wanted for name in NAMES for one in sim.load(name).expect if one.path == "findings")
    assert {code for codes in (*expected, TO_BE_VARIED.values()) for code in codes} == set(FINDING_CODES) - {
        "controller-timeout"
    }
