"""Which offering of the built-in EC2 catalog a launch yields."""

import sim
from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.aws.fleet import fleet_request
from sim.cloud.instance_types import InstanceTypeIndex
from sim.model.catalog import Catalog, InstanceType, Offering
from sim.model.requirements import NO_REQUIREMENTS
from sim.model.scenario import KarpenterSettings
from sim.model.values import NO_RESOURCES
from sim.state.masks import slots_of
from tests.support.builders import CAPACITY, FAMILY, A, one_of, pool, scenario, workload
from tests.support.stories import TYPE, Story, manifest

EITHER = one_of(CAPACITY, "spot", "on-demand")


def launches(*requirements, inputs=(), replicas=1):
    chosen = pool("general", *requirements, consolidateAfter="Never")
    return Story(sim.load(chosen, workload(replicas=replicas, cpu="1500m"), *inputs))


def test_on_demand_takes_the_cheapest_type_that_fits():
    assert launches().launched() == ["c6i.large"]


def test_a_fleet_gets_the_sixty_types_with_the_cheapest_offerings_and_ties_keep_their_order():
    prices = [(1 + index % 7, 2 + index % 5) for index in range(100)]
    offered = [tuple(Offering(zone, "spot", price) for zone, price in zip("ab", two, strict=True)) for two in prices]
    types = tuple(InstanceType(f"t{n}", (), NO_RESOURCES, NO_RESOURCES, own) for n, own in enumerate(offered))
    offerings = AvailableOfferings(InstanceTypeIndex(Catalog("many", types), frozenset()), (), {})
    fleet = fleet_request(offerings, NO_REQUIREMENTS, offerings.available, KarpenterSettings())
    cheapest = sorted(sorted(range(100), key=lambda index: min(prices[index]))[:60])
    assert list(map(slots_of, fleet.values())) == [cheapest, cheapest]


def test_spot_comes_before_on_demand():
    assert launches(EITHER).launched(CAPACITY) == ["spot"]


def test_falling_back_to_on_demand_takes_a_new_claim():
    story = launches(EITHER, one_of(TYPE, "c6i.large"), inputs=[scenario({"outage": {"capacityType": "spot"}})])
    assert story.order("LaunchFailed", "InstanceLaunched") == ["LaunchFailed node#1", "InstanceLaunched node#2"]
    assert story.launched(CAPACITY) == ["on-demand"]


def test_cheaper_offerings_that_failed_are_marked_although_the_launch_succeeded():
    story = launches(inputs=[scenario({"outage": {"instanceType": "c6i.large"}})])
    assert story.launched() == ["m6i.large"]
    assert [{name for name, _, _ in marked} for marked in story.values("OfferingsMarked", "offerings")] == [
        {"c6i.large"}
    ]


def test_a_type_with_a_gpu_is_launched_only_if_there_is_no_other_or_min_values_is_set():
    families, both = one_of(FAMILY, "g4dn", "m6i"), ("g4dn.xlarge", "m6i.8xlarge")
    assert launches(families, one_of(TYPE, *both)).launched() == ["m6i.8xlarge"]
    assert launches(families, one_of(TYPE, "g4dn.xlarge")).launched() == ["g4dn.xlarge"]
    assert launches(families, one_of(TYPE, *both, minValues=2)).launched() == ["g4dn.xlarge"]


def test_a_reservation_is_used_until_it_is_full():
    reservation = {"id": "cr-1", "instanceType": "m6i.large", "availabilityZone": A, "availableInstanceCount": 1}
    node_class = manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec={"amiFamily": "AL2023"})
    node_class["status"] = {"capacityReservations": [reservation]}
    requirements = one_of(CAPACITY, "reserved", "on-demand"), one_of(TYPE, "m6i.large")
    assert launches(*requirements, inputs=[node_class], replicas=2).launched(CAPACITY) == ["reserved", "on-demand"]
