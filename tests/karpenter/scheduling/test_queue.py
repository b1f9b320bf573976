"""The order in which pods are taken."""

from tests.support.builders import affinity, pool
from tests.support.decisions import Provisioned, pending
from tests.support.stories import node


def test_the_largest_pod_goes_first():
    found = Provisioned(node("n1", cpu=3), pool(), pending("a", 1), pending("b", 3))
    assert found.existing == {"b": "n1"}


def test_a_pod_that_fails_is_tried_again_after_the_others():
    follower = pending("cache", 2, **affinity("podAffinity", "web"))
    assert Provisioned(pool(), follower, pending("web", 1)).claims == [(["web", "cache"], ["medium", "large"])]
