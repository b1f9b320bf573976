"""Consolidating one node."""

from tests.support.builders import CAPACITY, one_of
from tests.support.decisions import Disrupted, running, unlimited_pool
from tests.support.stories import node


def test_a_node_is_deleted_if_its_pods_fit_elsewhere():
    assert Disrupted(unlimited_pool(), running("a", 1), node()).command == ("Underutilized", ["a"], [])


def test_a_replacement_keeps_only_the_cheaper_types():
    found = Disrupted(unlimited_pool(), running("a", 1, size="large"))
    assert found.command == ("Underutilized", ["a"], [["small", "medium"]])


def test_the_cheapest_type_is_not_replaced():
    assert Disrupted(unlimited_pool(), running("a", 1)).blocked == {"a": "can't replace with a cheaper node"}


def test_spot_is_not_replaced_with_spot_unless_the_gate_is_on():
    found = Disrupted(unlimited_pool(one_of(CAPACITY, "spot")), running("a", 1, size="large", capacity="spot"))
    assert "SpotToSpotConsolidation is disabled" in found.blocked["a"]
