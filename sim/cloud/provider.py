"""A cluster's cloud provider, as Karpenter sees it."""

import copy
from functools import cached_property

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.aws import MachineTable, built_in
from sim.cloud.aws.provider import AwsProvider
from sim.cloud.generic import GenericProvider
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.interface import CloudProvider, InstanceTypeSource, LaunchError
from sim.cloud.simulated import pool_of
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.scenario import Scenario
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster


class Provider:
    """A cloud, and what Karpenter believes about its instance types.

    Karpenter decides by `believed`, while launches and the bill come from `cloud`. The two agree until `wrapped`
    replaces the first. The cloud is AWS, unless the scenario has catalogs and none was imported from EC2.
    """

    def __init__(self, cluster: Cluster, scenario: Scenario, machines: MachineTable | None = None) -> None:
        """`machines` stands in for the built-in table, so that a stored run keeps the prices that it was made with."""
        self.cluster = cluster
        self.scenario = scenario
        is_aws = not scenario.catalogs or any(catalog.is_ec2 for catalog in scenario.catalogs)
        self.cloud: CloudProvider = (
            AwsProvider(cluster, scenario, machines or built_in()) if is_aws else GenericProvider(cluster, scenario)
        )
        self.believed: InstanceTypeSource = self.cloud

    def wrapped(self, believed: InstanceTypeSource) -> "Provider":
        """The same cloud, with other beliefs about its instance types."""
        other = copy.copy(self)
        other.believed = believed
        return other

    @cached_property
    def well_known(self) -> frozenset[str]:
        return self.cloud.well_known

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        return self.believed.instance_types(pool)

    def offerings(self, pool: NodePool) -> AvailableOfferings:
        return self.believed.offerings(pool)

    def availability(self) -> tuple[object, ...]:
        return self.believed.availability()

    def pool_of(self, claim: NodeClaim) -> NodePool:
        return pool_of(self.cluster, claim)

    def price_of(self, claim: NodeClaim) -> int:
        """What the cloud bills for the NodeClaim an hour, whatever Karpenter believes."""
        return self.cloud.price_of(claim)

    def can_create(self, claim: NodeClaim, random: SeededRandom) -> bool:
        """Whether a launch of the NodeClaim would succeed now."""
        try:
            self.cloud.create(claim, random)
        except LaunchError:
            return False
        return True
