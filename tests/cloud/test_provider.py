"""What Karpenter believes about instance types is apart from what the cloud launches and bills."""

import pytest

import sim
from sim.analysis.plan import cluster_as_given
from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.interface import InsufficientCapacityError
from sim.model.labels import INSTANCE_TYPE, NODE_POOL
from sim.model.nodes import NodeClaim
from sim.model.requirements import Requirements
from sim.model.seeded_random import SeededRandom
from sim.model.timeline import Outage
from sim.model.units import DOLLAR
from sim.model.values import Labels
from sim.state.events import OutageStarted
from tests.support.builders import A, pool
from tests.support.stories import catalog, instance_type, load

CLAIM = NodeClaim("new", Labels({NODE_POOL: "default"}))
RANDOM = SeededRandom(0)


@pytest.fixture
def provider():
    return cluster_as_given(load([pool()]))


class NothingAvailable:
    def __init__(self, source):
        self.instance_types, self.availability = source.instance_types, source.availability

    def offerings(self, pool):
        index = self.instance_types(pool)
        everything = [(kind.name, one.zone, one.capacity_type) for kind in index.types for one in kind.offerings]
        return AvailableOfferings(index, everything, {})


def test_a_wrapper_changes_what_karpenter_believes_and_not_what_is_launched(provider):
    wrapped, anything = provider.wrapped(NothingAvailable(provider.believed)), Requirements.parse()
    node_pool = provider.pool_of(CLAIM)
    assert provider.offerings(node_pool).launchable(anything)
    assert not wrapped.offerings(node_pool).launchable(anything)
    assert wrapped.cloud.create(CLAIM, RANDOM).labels[INSTANCE_TYPE] == "small"


def test_a_launch_without_capacity_names_the_offerings_that_it_tried(provider):
    provider.cluster.apply(OutageStarted(Outage(0)), 0)
    with pytest.raises(InsufficientCapacityError) as failure:
        provider.cloud.create(CLAIM, RANDOM)
    assert {"small", "medium"} <= {instance_type for instance_type, _, _ in failure.value.tried}
    assert not provider.can_create(CLAIM, RANDOM)


def test_runs_share_the_index_of_a_catalog_only_if_it_is_equal():
    def index_at(price):
        provider = cluster_as_given(sim.load(pool(), catalog(instance_type("small", 2, price))))
        return provider.instance_types(provider.pool_of(CLAIM))

    assert index_at(0.1) is index_at(0.1)
    assert [index_at(price).price_of("small", A, "on-demand") for price in (0.1, 0.2)] == [DOLLAR // 10, DOLLAR // 5]
