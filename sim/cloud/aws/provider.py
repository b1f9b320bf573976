"""Karpenter's AWS provider."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.aws.capacity import EFA, NO_MISTAKES, Mistakes
from sim.cloud.aws.catalog import build_catalog, size_of, under_class
from sim.cloud.aws.fleet import fleet_request, with_an_image
from sim.cloud.aws.instances import Ec2LikeCloud
from sim.cloud.aws.labels import provider_keys
from sim.cloud.interface import Instance
from sim.cloud.launch import TypesByGroup
from sim.cloud.learned_memory import with_learned_memory
from sim.cloud.simulated import catalog_for, pool_of
from sim.model.catalog import Catalog
from sim.model.labels import INSTANCE_TYPE, RESERVATION_INTERRUPTIBLE, ZONE
from sim.model.machines import MachineTable
from sim.model.nodes import NodeClaim
from sim.model.pools import NodeClass, NodePool
from sim.model.requirements import Requirements
from sim.model.scenario import Scenario
from sim.model.seeded_random import SeededRandom
from sim.model.values import Resources
from sim.state.cluster import Cluster

_DEFAULT_CLASS = NodeClass("default")


class AwsProvider(Ec2LikeCloud):
    """The CloudProvider for EC2. Each pool gets the instance types that its node class makes of EC2's machines.

    Those are the machines of the scenario's imported catalogs or, if it has none, of the table.
    """

    label_domains: tuple[str, ...] = ("karpenter.k8s.aws",)
    spot_price_band = 1.1
    """EC2 weighs price against spare capacity, which is not public, so any offering near the cheapest may win."""

    def __init__(self, cluster: Cluster, scenario: Scenario, machines: MachineTable) -> None:
        super().__init__(cluster, scenario)
        self.price_list = "" if scenario.catalogs else f"{machines.region} list prices of {machines.prices_date}"
        self._machines = machines
        self._size_of = functools.cache(size_of)
        self._with_learned_memory = functools.cache(with_learned_memory)
        self._catalogs: dict[tuple[str, NodeClass, Mistakes, bool], Catalog] = {}

    def catalog(self, pool: NodePool) -> Catalog:
        node_class = self._class_of(pool)
        imported = catalog_for(pool, self.scenario.catalogs) if self.scenario.catalogs else None
        mistakes = self._mistakes()
        key = (imported.name if imported else "", node_class, mistakes, self.settings.reserved_capacity)
        if key not in self._catalogs:
            shaping, cloud = self._shaping_part(node_class), self.scenario.cloud
            self._catalogs[key] = (
                under_class(imported, shaping, cloud, mistakes)
                if imported
                else build_catalog(self._machines, shaping, cloud, mistakes)
            )
        learned = self.cluster.nodes.learned_memory.get(node_class.name)
        return self._with_learned_memory(self._catalogs[key], learned) if learned else self._catalogs[key]

    def _mistakes(self) -> Mistakes:
        behavior = self.cluster.behavior
        interfaces = 0 if behavior.reserves_memory_for_all_enis else self.scenario.cloud.reserved_enis
        return Mistakes(not behavior.ignores_eviction_soft, interfaces)

    def as_it_boots(self, claim: NodeClaim) -> NodeClaim:
        """Before 1.1, Karpenter counted a Bottlerocket node's instance store under RAID0, and never mounted it."""
        pool = pool_of(self.cluster, claim)
        cloud = self.scenario.cloud
        mistakes = self._mistakes()
        real = node_class = self._class_of(pool)
        if node_class.ami_family == "Bottlerocket" and not self.cluster.behavior.bottlerocket_raid0:
            real = replace(node_class, raid0=False)
        if real == node_class and mistakes == NO_MISTAKES:
            return claim
        table = self.listed(pool)
        position = table.index.get(claim.labels.get(INSTANCE_TYPE, ""))
        if position is None or (machine := table.types[position].machine) is None:
            return claim
        believed = self._size_of(machine, node_class, cloud, mistakes)
        true = self._size_of(machine, real, cloud)
        capacity, allocatable = (
            Resources({name: amount + right.get(name, 0) - wrong.get(name, 0) for name, amount in given.items()})
            for given, wrong, right in zip((claim.capacity, claim.allocatable), believed, true, strict=True)
        )
        return replace(claim, capacity=capacity, allocatable=allocatable)

    def _class_of(self, pool: NodePool) -> NodeClass:
        return self.cluster.node_classes.get(pool.node_class) or _DEFAULT_CLASS

    def _shaping_part(self, node_class: NodeClass) -> NodeClass:
        """The class without what cannot affect instance types, so that classes that differ only there share them."""
        unaffecting = ("name", "spec_hash", "image_hash", "images", "subnet_selection", "security_groups")
        if not self.settings.reserved_capacity:
            node_class = replace(node_class, reservations=())
        return replace(node_class, **{name: getattr(_DEFAULT_CLASS, name) for name in unaffecting})

    def labelled_catalogs(self) -> Sequence[Catalog]:
        return [*self.scenario.catalogs, Catalog("ec2", (), well_known=provider_keys())]

    def requested(
        self, claim: NodeClaim, wanted: Requirements, offerings: AvailableOfferings, allowed: TypesByGroup
    ) -> TypesByGroup:
        fleet = fleet_request(offerings, wanted, allowed, self.settings)
        return with_an_image(offerings.instance_types, fleet, self._class_of(pool_of(self.cluster, claim)).images)

    def create(self, claim: NodeClaim, random: SeededRandom) -> Instance:
        """An instance gets EFA interfaces only if its pods or its node class ask for them."""
        instance = super().create(claim, random)
        if EFA not in instance.capacity or EFA in claim.requests:
            return instance
        if self._class_of(pool_of(self.cluster, claim)).efa_interfaces:
            return instance
        return instance._replace(
            capacity=_without_efa(instance.capacity), allocatable=_without_efa(instance.allocatable)
        )

    def still_sells(self, claim: NodeClaim, pool: NodePool) -> bool:
        """EC2 lists a type in every zone. A type that only the built-in table lacks is taken to be sold.

        Karpenter looks for an offering with the node's `interruptible` label, which only a reservation has.
        """
        table, labels = self.listed(pool), claim.labels
        if labels.get(INSTANCE_TYPE) not in table.index:
            return not self.scenario.catalogs or INSTANCE_TYPE not in labels
        if not claim.launched_with.reservation.ids or RESERVATION_INTERRUPTIBLE not in labels:
            return True
        wanted = (labels.get(ZONE), labels[RESERVATION_INTERRUPTIBLE])
        offerings = table.types[table.index[labels[INSTANCE_TYPE]]].offerings
        is_gated_off = not self.settings.reserved_capacity
        return is_gated_off or any((one.zone, one.labels.get(RESERVATION_INTERRUPTIBLE)) == wanted for one in offerings)


def _without_efa(amounts: Resources) -> Resources:
    return Resources({name: amount for name, amount in amounts.items() if name != EFA})
