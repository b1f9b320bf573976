"""Replacing drifted nodes."""

from tests.support.builders import one_of
from tests.support.decisions import DRIFTED, Disrupted, running, unlimited_pool
from tests.support.stories import TYPE, claim, node


def test_a_drifted_node_is_replaced_at_any_price():
    found = Disrupted(unlimited_pool(one_of(TYPE, "large")), running("a", 1, conditions=DRIFTED))
    assert found.command == ("Drifted", ["a"], [["large"]])


def test_it_needs_no_replacement_if_its_pods_fit_elsewhere():
    assert Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED), node()).command == ("Drifted", ["a"], [])


def test_it_waits_while_its_pods_would_go_to_an_uninitialized_node():
    found = Disrupted(unlimited_pool(), running("a", 1, conditions=DRIFTED), claim("booting", conditions=()))
    assert found.command is None
    assert "still starting" in found.blocked["a"]
