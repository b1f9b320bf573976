"""What an existing node takes."""

from tests.support.builders import pool
from tests.support.decisions import Provisioned, pending
from tests.support.stories import claim, node


def test_nodes_are_tried_by_name_and_not_by_how_well_they_fit():
    assert Provisioned(pool(), node("n1", cpu=64), node("n2", cpu=1), pending("a")).existing == {"a": "n1"}


def test_a_launched_node_takes_pods_before_it_is_initialized_but_comes_last():
    found = Provisioned(pool(), claim("booting", conditions=()), node("n1", cpu=2), pending("a", 2), pending("b", 1))
    assert found.existing == {"a": "n1", "b": "booting"}


def test_a_taint_or_a_missing_label_refuses_a_pod():
    tainted = node("n1", labels={"disk": "ssd"}, taints=[{"key": "team", "effect": "NoSchedule"}])
    inputs = [pool(), tainted, node("n2"), node("n3", labels={"disk": "ssd"})]
    assert Provisioned(inputs, pending("a", nodeSelector={"disk": "ssd"})).existing == {"a": "n3"}
