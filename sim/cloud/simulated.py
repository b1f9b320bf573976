"""What every simulated cloud does alike: it indexes its catalogs, and launches their cheapest offerings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.interface import Instance
from sim.cloud.launch import TypesByGroup, allowed_offerings, choose, labels_of, options_by_price
from sim.model.catalog import Catalog
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, WELL_KNOWN, ZONE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster


class SimulatedCloud(ABC):
    """The part of a CloudProvider that follows from its catalogs. A subclass says which catalog serves each pool."""

    spot_price_band: float = 1
    """A spot launch may take any offering that costs up to this many times the cheapest."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._indexes: dict[int, InstanceTypeIndex] = {}
        self._indexed_prices = cluster.spot_prices
        self._offerings: dict[InstanceTypeIndex, AvailableOfferings] = {}
        self._offerings_for: tuple[object, ...] = ()

    @abstractmethod
    def catalog(self, pool: NodePool) -> Catalog:
        """The catalog that serves the pool. Each catalog must be the same object on every call."""

    @abstractmethod
    def labelled_catalogs(self) -> Sequence[Catalog]:
        """Catalogs that between them name all of this cloud's well-known labels."""

    @abstractmethod
    def provider_id(self, claim_name: str, zone: str, random: SeededRandom) -> str:
        """The ID of the instance that is launched for a NodeClaim."""

    def requested(self, offerings: AvailableOfferings, wanted: Requirements, allowed: TypesByGroup) -> TypesByGroup:
        """Those of the allowed offerings that a launch asks the cloud for."""
        return allowed

    @cached_property
    def well_known(self) -> frozenset[str]:
        return WELL_KNOWN.union(*(one.well_known | {one.reservation_label} for one in self.labelled_catalogs()))

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        catalog = self.catalog(pool)
        if self._indexed_prices is not self.cluster.spot_prices:
            self._indexes, self._indexed_prices = {}, self.cluster.spot_prices
        if id(catalog) not in self._indexes:  # hashing a catalog would cost more than indexing it
            self._indexes[id(catalog)] = InstanceTypeIndex(catalog.repriced(self._indexed_prices), self.well_known)
        return self._indexes[id(catalog)]

    def availability(self) -> tuple[object, ...]:
        return self.cluster.unavailable, *self.cluster.reservations_used.items()

    def offerings(self, pool: NodePool) -> AvailableOfferings:
        if self._offerings_for != self.availability():
            self._offerings, self._offerings_for = {}, self.availability()
        index = self.instance_types(pool)
        if index not in self._offerings:
            self._offerings[index] = AvailableOfferings(index, self.cluster.unavailable, self.cluster.reservations_used)
        return self._offerings[index]

    def create(self, claim: NodeClaim, random: SeededRandom) -> Instance:
        offerings, outages = self.offerings(pool_of(self.cluster, claim)), self.cluster.outages
        wanted = Requirements.parse(claim.requirements)
        requested = self.requested(offerings, wanted, allowed_offerings(offerings, claim, wanted))
        options = options_by_price(offerings, requested, cheapest_only=not outages)
        chosen, out_of_capacity = choose(
            options, outages, self.spot_price_band, lambda key: random.draw("launch", (claim.name, key))
        )
        return Instance(
            provider_id=self.provider_id(claim.name, chosen.group.zone, random),
            labels=labels_of(chosen, claim),
            capacity=chosen.instance_type.capacity,
            allocatable=chosen.instance_type.allocatable,
            price=chosen.price,
            reservation=chosen.group.reservation,
            out_of_capacity=out_of_capacity,
        )

    def price_of(self, claim: NodeClaim) -> int:
        offering = (claim.labels.get(key, "") for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE))
        return self.instance_types(pool_of(self.cluster, claim)).price_of(*offering) or 0


def pool_of(cluster: Cluster, claim: NodeClaim) -> NodePool:
    """The NodeClaim's pool, or a default pool of that name if it has been deleted."""
    name = claim.labels.get(NODE_POOL, "")
    return cluster.pools.get(name) or NodePool(name)
