"""First fit: an existing node, then an in-flight NodeClaim, then a new one."""

from tests.support.builders import apart, one_of, pool
from tests.support.decisions import Provisioned, pending
from tests.support.stories import TYPE, node, with_spec


def test_an_existing_node_comes_before_a_new_one():
    found = Provisioned(pool(), node("n1", cpu=2), pending("a", 2), pending("b", 1))
    assert found.existing == {"a": "n1"}
    assert found.claims == [(["b"], ["small", "medium", "large"])]


def test_a_claim_grows_to_the_largest_type_before_another_is_opened():
    found = Provisioned(pool(), pending("a", 5), pending("b", 4), pending("c", 3))
    assert found.claims == [(["a", "c"], ["large"]), (["b"], ["medium", "large"])]


def test_the_heaviest_pool_wins_whatever_it_costs():
    dear = with_spec(pool("dear", one_of(TYPE, "large")), weight=10)
    assert Provisioned(pool("cheap"), dear, pending("a")).pools == ["dear"]


def test_among_pools_of_one_weight_the_last_name_wins():
    assert Provisioned(pool("alpha"), pool("omega"), pending("a")).pools == ["omega"]


def test_a_claim_uses_up_as_much_of_a_limit_as_its_largest_type():
    found = Provisioned(pool(limits={"cpu": 9}), pending("web-1", **apart()), pending("web-2", **apart()))
    assert len(found.claims) == 1
    assert list(found.failures.values()) == [
        "all available instance types exceed limits for nodepool (NodePool general)"
    ]
