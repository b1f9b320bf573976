"""Spreads, affinities and anti-affinities."""

from tests.support.builders import ZONE, A, B, C, affinity, apart, pool, spread
from tests.support.decisions import Provisioned, pending
from tests.support.stories import node, pod


def test_a_spread_pins_each_claim_to_the_emptiest_zone():
    pods = [pending(f"web-{number}", **spread()) for number in range(3)]
    assert sorted(Provisioned(pool(), pods).values_of(ZONE)) == [[A], [B], [C]]


def test_a_spread_counts_the_pods_that_are_already_bound():
    bound = [node("n1", 1, A), pod("web-1", "n1"), node("n2", 1, B), pod("web-2", "n2")]
    assert Provisioned(pool(), bound, pending("web-3", **spread())).values_of(ZONE) == [[C]]


def test_an_affinity_follows_a_bound_pod():
    follower = pending("cache", **affinity("podAffinity", "web", ZONE))
    assert Provisioned(pool(), node("n1", 1, B), pod("web-1", "n1"), follower).values_of(ZONE) == [[B]]


def test_a_bound_pods_anti_affinity_keeps_others_away():
    guard = pod("guard", "n1", **apart("web"))
    assert Provisioned(pool(), node("n1"), node("n2"), guard, pending("web")).existing == {"web": "n2"}


def test_a_zone_anti_affinity_places_one_pod_a_pass_because_its_claim_may_land_in_any_zone():
    found = Provisioned(pool(), [pending(f"web-{number}", **apart("web", ZONE)) for number in range(3)])
    assert (len(found.claims), len(found.failures)) == (1, 2)
