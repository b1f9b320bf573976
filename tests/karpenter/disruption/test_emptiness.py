"""Removing empty nodes."""

from tests.support.decisions import DRIFTED, Disrupted, running, unlimited_pool


def test_all_empty_nodes_go_in_one_command():
    assert Disrupted(unlimited_pool(), running("a"), running("b")).command == ("Empty", ["a", "b"], [])


def test_a_budget_lets_the_dearest_go_first():
    found = Disrupted(unlimited_pool(budgets=[{"nodes": "1"}]), running("a"), running("b", size="large"))
    assert found.command == ("Empty", ["b"], [])


def test_emptiness_comes_before_drift():
    assert Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED), running("b")).command[0] == "Empty"
