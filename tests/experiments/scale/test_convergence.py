"""The three values of `topologyDomains` on random clusters. A benchmark does the same on 1,000 of them."""

from sim.experiments.scale import EXPERIMENTS, convergence
from sim.report.page import Picture
from sim.report.scale import page_of
from tests.support.domain_rules import compare_rules

RETIRING_A_ZONE_UNDER_A_PDB = (499, 530, 730)


def test_launchable_is_never_stuck_where_another_rule_converges_and_plans_nothing_in_vain():
    found = compare_rules([*range(15), *RETIRING_A_ZONE_UNDER_A_PDB])
    assert (found.stuck_only_under_launchable, found.planned_in_vain) == ([], [])
    assert found.stuck["all-pools"] > found.stuck["reachable"] > found.stuck["launchable"]


def test_the_experiment_draws_each_kind_of_pinning(monkeypatch):
    monkeypatch.setattr(convergence, "_CLUSTERS", 2)
    document = EXPERIMENTS["convergence"].run([4])
    by_label = [series for series in document["series"] if "label" in series["rule"]]
    assert [series["variant"] for series in by_label] == ["all-pools", "reachable", "launchable"]
    assert by_label[0]["points"][0]["stuck"] > by_label[2]["points"][0]["stuck"] == 0
    drawn = page_of(document | {"command": "karpsim scale convergence"}).sections[0].blocks
    assert [type(block) for block in drawn] == [Picture] * 5
