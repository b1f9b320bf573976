"""What every simulated cloud does alike: it indexes its catalogs, and launches their cheapest offerings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.errors import CAPACITY_ERRORS, marks_for
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.interface import Instance, InsufficientCapacityError, LaunchError
from sim.cloud.launch import TypesByGroup, allowed_offerings, choose, labels_of, options_by_price
from sim.cloud.overlays import OverlayEvaluation, overlaid
from sim.model.catalog import Catalog
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, WELL_KNOWN, ZONE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.model.scenario import KarpenterSettings, Scenario
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster

_NO_TYPES = Catalog("none", ())


class SimulatedCloud(ABC):
    """The part of a CloudProvider that follows from its catalogs. A subclass says which catalog serves each pool."""

    label_domains: tuple[str, ...]
    spot_price_band: float = 1

    def __init__(self, cluster: Cluster, scenario: Scenario) -> None:
        self.cluster = cluster
        self.scenario = scenario
        self._indexes: dict[Catalog, InstanceTypeIndex] = {}
        self._indexed_prices, self._indexed_behavior = cluster.spot_prices, cluster.behavior
        self._offerings: dict[InstanceTypeIndex, AvailableOfferings] = {}
        self._offerings_for: tuple[object, ...] = ()
        self._evaluation = OverlayEvaluation((), {}, ())
        self._evaluated_for: tuple[object, ...] = ()
        self._overlaid = lru_cache(maxsize=32)(overlaid)

    @abstractmethod
    def catalog(self, pool: NodePool) -> Catalog:
        """The catalog that serves the pool. It is asked for often, so it should not be built anew each time."""

    @abstractmethod
    def labelled_catalogs(self) -> Sequence[Catalog]:
        """Catalogs that between them name all of this cloud's well-known labels."""

    @abstractmethod
    def provider_id(self, claim_name: str, zone: str, random: SeededRandom) -> str:
        """The ID of the instance that is launched for a NodeClaim."""

    def requested(
        self, claim: NodeClaim, wanted: Requirements, offerings: AvailableOfferings, allowed: TypesByGroup
    ) -> TypesByGroup:
        """Those of the allowed offerings that a launch asks the cloud for."""
        return allowed

    def as_it_boots(self, claim: NodeClaim) -> NodeClaim:
        return claim

    @property
    def settings(self) -> KarpenterSettings:
        return self.cluster.upgraded_to or self.scenario.karpenter

    @cached_property
    def well_known(self) -> frozenset[str]:
        return WELL_KNOWN.union(*(one.well_known | {one.reservation_label} for one in self.labelled_catalogs()))

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        matches = self.overlays().matches.get(pool.name) if self.cluster.overlays else None
        return self._overlaid(self.listed(pool), tuple(matches)) if matches else self.listed(pool)

    def overlays(self) -> OverlayEvaluation:
        cluster = self.cluster
        sources = (cluster.versions.pools, cluster.versions.prices)
        if self.settings.node_overlay and self._evaluated_for != sources:
            listed = {pool: self.listed(pool) for pool in cluster.pools.values() if not pool.class_missing}
            self._evaluation = OverlayEvaluation(cluster.overlays.values(), listed, self.label_domains)
            self._evaluated_for = sources
        return self._evaluation

    def listed(self, pool: NodePool) -> InstanceTypeIndex:
        catalog = self.catalog(pool)
        prices = self.cluster.spot_prices
        behavior = self.cluster.behavior
        if self._indexed_prices is not prices or self._indexed_behavior is not behavior:
            self._indexes = {}
            self._indexed_prices = prices
            self._indexed_behavior = behavior
        if catalog not in self._indexes:
            self._indexes[catalog] = _index_of(catalog.repriced(prices), self.well_known, behavior.unknown_labels)
        return self._indexes[catalog]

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
        pool = pool_of(self.cluster, claim)
        outages = self.cluster.outages
        band = self.spot_price_band
        offerings = self.offerings(pool)
        wanted = Requirements.parse(claim.requirements)
        requested = self.requested(claim, wanted, offerings, allowed_offerings(offerings, claim, wanted))
        options = options_by_price(offerings, requested, spot_band=None if outages else band)
        chosen, refusals = choose(options, outages, band, lambda key: random.draw("launch", (claim.name, key)))
        subnets = offerings.instance_types.catalog.subnets
        marks = marks_for(refusals, subnets, self.cluster.unavailable, self.cluster.behavior)
        if chosen is None:
            only_capacity = all(refusal.error in CAPACITY_ERRORS for refusal in refusals)
            tried = tuple(refusal.option.key for refusal in refusals)
            raise (InsufficientCapacityError if only_capacity else LaunchError)(tried, marks)
        is_overlaid = offerings.instance_types is not self.listed(pool)
        return Instance(
            provider_id=self.provider_id(claim.name, chosen.group.zone, random),
            labels=labels_of(chosen, claim, wanted),
            capacity=chosen.instance_type.capacity,
            allocatable=chosen.instance_type.allocatable,
            price=self.listed(pool).price_of(*chosen.key) or 0 if is_overlaid else chosen.price,
            reservation=chosen.group.reservation,
            marks=marks,
        )

    def price_of(self, claim: NodeClaim) -> int:
        offering = (claim.labels.get(key, "") for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE))
        return self.listed(pool_of(self.cluster, claim)).price_of(*offering) or 0


@lru_cache(maxsize=16)
def _index_of(catalog: Catalog, well_known: frozenset[str], unknown: frozenset[str]) -> InstanceTypeIndex:
    """Runs share it. Indexing takes longer than all the rest of a small run, and an experiment makes many of those."""
    return InstanceTypeIndex(catalog.without_labels(unknown), well_known - unknown)


def catalog_for(pool: NodePool, catalogs: Sequence[Catalog]) -> Catalog:
    """The catalog that names the pool, or else the one that names none."""
    own = (catalog for catalog in catalogs if pool.name in catalog.node_pools)
    shared = (catalog for catalog in catalogs if not catalog.node_pools)
    return next(own, None) or next(shared, _NO_TYPES)


def pool_of(cluster: Cluster, claim: NodeClaim) -> NodePool:
    """The NodeClaim's pool, or a default pool of that name if it has been deleted."""
    name = claim.labels.get(NODE_POOL, "")
    return cluster.pools.get(name) or NodePool(name)
