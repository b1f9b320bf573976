"""Preferences count as requirements until a pod fails."""

import pytest

from tests.support.builders import ZONE, A, B, one_of, pool
from tests.support.crowded_clusters import node_terms
from tests.support.decisions import Provisioned, pending
from tests.support.stories import node

PREFERS_B = node_terms("preferred", one_of(ZONE, B))


def test_a_preference_launches_a_node_although_an_existing_one_has_room():
    found = Provisioned(pool(), node("n1", zone=A), pending("a", **PREFERS_B))
    assert found.values_of(ZONE) == [[B]]


@pytest.mark.parametrize(("zones", "policy"), [([A], "Respect"), ([A, B], "Ignore")])
def test_a_preference_is_dropped_if_no_pool_meets_it_or_the_policy_ignores_it(zones, policy):
    inputs = [pool("general", one_of(ZONE, *zones)), node("n1", zone=A), pending("a", **PREFERS_B)]
    assert Provisioned(inputs, karpenter={"preferencePolicy": policy}).existing == {"a": "n1"}


def test_a_soft_taint_is_tolerated_last():
    soft = pool("soft", template={"taints": [{"key": "spare", "effect": "PreferNoSchedule"}]})
    assert Provisioned(soft, pool("plain"), pending("a")).pools == ["plain"]
    assert Provisioned(soft, pending("a")).pools == ["soft"]
