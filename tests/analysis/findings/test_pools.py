"""Which NodePools a failed provisioning blames on their limits."""

import pytest
from msgspec.structs import replace

from sim.analysis.findings.causes.pools import pools_at_their_limits
from sim.karpenter.scheduling.refusals import EXCEEDS_LIMITS, NO_TYPE_LEFT, NODE_LIMIT_REACHED, describe
from sim.state.events import ProvisioningFailed


@pytest.mark.parametrize(
    ("reason", "pools"),
    [
        (describe([replace(EXCEEDS_LIMITS, pool="a"), replace(NODE_LIMIT_REACHED, pool="b")]), ["a", "b"]),
        ("cpu resource usage exceeds limit of NodePool a", ["a"]),
        (describe([replace(NO_TYPE_LEFT, pool="unlimited")]), []),
    ],
)
def test_only_a_refusal_for_limits_names_a_pool(reason, pools):
    assert pools_at_their_limits(ProvisioningFailed("default/web", reason)) == [f"nodepool/{name}" for name in pools]
