"""What an in-flight NodeClaim takes, and how that narrows it."""

from tests.support.builders import ZONE, A, B, one_of, pool
from tests.support.decisions import Provisioned, pending
from tests.support.stories import SIZES, TYPE


def test_a_pods_selector_becomes_the_claims_requirement():
    pods = [pending("a", 3, nodeSelector={ZONE: A}), pending("b", 2, nodeSelector={ZONE: B})]
    assert Provisioned(pool(), pods).values_of(ZONE) == [[A], [B]]


def test_the_claim_with_the_fewest_pods_is_tried_first():
    pods = [pending("a", 6), pending("b", 5), pending("c", "900m"), pending("d", "800m")]
    assert [names for names, _ in Provisioned(pool(), pods).claims] == [["a", "c"], ["b", "d"]]


def test_min_values_stops_a_claim_from_growing():
    flexible = pool("general", one_of(TYPE, *SIZES, minValues=2))
    found = Provisioned(flexible, pending("a", 4), pending("b", 3))
    assert found.claims == [(["a"], ["medium", "large"]), (["b"], ["medium", "large"])]


def test_a_custom_label_must_be_defined_by_the_pool():
    found = Provisioned(pool(), pending("a", nodeSelector={"team": "x"}))
    assert found.failures == {
        "a": 'incompatible requirements, label "team" does not have known values (NodePool general)'
    }
