"""Which NodePools a failed provisioning blames on their limits."""

import pytest

from sim.analysis.findings.causes.pools import pools_at_their_limits
from sim.karpenter.scheduling.refusals import EXCEEDS_LIMITS, NO_TYPE_LEFT, NODE_LIMIT_REACHED, describe
from sim.state.events import ProvisioningFailed


@pytest.mark.parametrize(
    ("reason", "pools"),
    [
        (describe([EXCEEDS_LIMITS._replace(pool="a"), NODE_LIMIT_REACHED._replace(pool="b")]), ["a", "b"]),
        ("cpu resource usage exceeds limit of NodePool a", ["a"]),
        (describe([NO_TYPE_LEFT._replace(pool="unlimited")]), []),
    ],
)
def test_only_a_refusal_for_limits_names_a_pool(reason, pools):
    assert pools_at_their_limits(ProvisioningFailed("default/web", reason)) == [f"nodepool/{name}" for name in pools]
