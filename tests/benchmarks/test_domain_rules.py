"""Whether `topologyDomains: launchable` is ever stuck where another rule converges."""

import pytest

from tests.support.domain_rules import compare_rules

pytestmark = pytest.mark.benchmark


def test_a_thousand_random_clusters():
    found = compare_rules(range(1000))
    print(f"\nStuck, of 1,000 clusters: {dict(found.stuck)}")
    assert (found.stuck_only_under_launchable, found.planned_in_vain) == ([], [])
