"""The room that is kept for DaemonSets."""

from tests.support.builders import pool, workload
from tests.support.decisions import Provisioned, pending
from tests.support.stories import TYPE, node


def test_a_daemon_set_takes_room_on_a_new_node():
    found = Provisioned(pool(), workload("agent", cpu="500m", kind="DaemonSet"), pending("a", 2))
    assert found.claims == [(["a"], ["medium", "large"])]


def test_only_on_the_types_that_it_selects():
    agent = workload("agent", cpu=3, kind="DaemonSet", nodeSelector={TYPE: "medium"})
    assert Provisioned(pool(), agent, pending("a", 2)).claims == [(["a"], ["small", "large"])]


def test_an_existing_node_keeps_room_for_a_daemon_that_has_not_arrived():
    found = Provisioned(pool(), node("n1", cpu=2), workload("agent", cpu="500m", kind="DaemonSet"), pending("a", 2))
    assert found.existing == {}
