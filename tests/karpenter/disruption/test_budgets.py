"""Disruption budgets."""

from tests.support.decisions import DRIFTED, Disrupted, running, unlimited_pool


def test_a_percentage_is_rounded_up():
    found = Disrupted(unlimited_pool(budgets=[{"nodes": "40%"}]), running("a"), running("b"), running("c"))
    assert len(found.command[1]) == 2


def test_a_budget_applies_only_to_its_reasons():
    closed = unlimited_pool(budgets=[{"nodes": "0", "reasons": ["Empty"]}])
    found = Disrupted(closed, running("a"), running("b", 1, conditions=DRIFTED))
    assert found.command[:2] == ("Drifted", ["b"])
    assert found.blocked == {"a": "the Empty budget of NodePool general allows no more disruption"}


def test_a_node_that_is_not_ready_uses_up_the_budget():
    ill = running("b", 1, conditions=("Initialized",), ready=False)
    assert Disrupted(unlimited_pool(budgets=[{"nodes": "1"}]), running("a"), ill).command is None
