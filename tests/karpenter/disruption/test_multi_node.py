"""Consolidating several nodes."""

from tests.support.decisions import Disrupted, running, unlimited_pool


def test_two_full_nodes_become_one_that_costs_less_than_both():
    found = Disrupted(unlimited_pool(), running("a", 2), running("b", 2))
    assert found.command == ("Underutilized", ["a", "b"], [["medium"]])


def test_a_budget_of_one_leaves_only_single_node_consolidation():
    assert Disrupted(unlimited_pool(budgets=[{"nodes": "1"}]), running("a", 2), running("b", 2)).command is None


def test_a_node_at_the_front_that_cannot_go_hides_the_merge_behind_it():
    front = running("front", 8, size="large")
    assert Disrupted(unlimited_pool(), front, running("a", 2), running("b", 2)).command is None
