"""The cloud provider: which catalog serves each pool."""

from functools import cached_property

from sim.cloud import aws
from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.model.catalog import Catalog
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, WELL_KNOWN, ZONE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import Scenario
from sim.state.cluster import Cluster

_NO_TYPES = Catalog("none", ())


class Provider:
    """Serves the scenario's own catalogs if it has any, and EC2 otherwise."""

    def __init__(self, cluster: Cluster, scenario: Scenario, machines: aws.MachineTable | None = None) -> None:
        """`machines` stands in for the built-in table, so that a stored run keeps the prices that it was made with."""
        self.cluster = cluster
        self.scenario = scenario
        self.machines = None if scenario.catalogs else machines or aws.built_in()
        self._tables: dict[int, InstanceTypeIndex] = {}
        self._tables_for = cluster.spot_prices
        self._ec2_catalogs: dict[NodeClass, Catalog] = {}
        self._offerings: dict[InstanceTypeIndex, AvailableOfferings] = {}
        self._offerings_for: tuple[object, ...] = ()

    @cached_property
    def well_known(self) -> frozenset[str]:
        catalogs = self.scenario.catalogs or [self._catalog(NodePool(""))]
        return WELL_KNOWN.union(*(catalog.well_known | {catalog.reservation_label} for catalog in catalogs))

    def _catalog(self, pool: NodePool) -> Catalog:
        if self.machines is None:
            own = (catalog for catalog in self.scenario.catalogs if pool.name in catalog.node_pools)
            shared = (catalog for catalog in self.scenario.catalogs if not catalog.node_pools)
            return next(own, None) or next(shared, _NO_TYPES)
        node_class = self.cluster.node_classes.get(pool.node_class) or NodeClass("default")
        if node_class not in self._ec2_catalogs:
            self._ec2_catalogs[node_class] = aws.build_catalog(self.machines, node_class, self.scenario.cloud)
        return self._ec2_catalogs[node_class]

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        catalog = self._catalog(pool)
        if self._tables_for is not self.cluster.spot_prices:
            self._tables, self._tables_for = {}, self.cluster.spot_prices
        if id(catalog) not in self._tables:  # hashing a catalog would cost more than indexing it
            self._tables[id(catalog)] = InstanceTypeIndex(catalog.repriced(self._tables_for), self.well_known)
        return self._tables[id(catalog)]

    def availability(self) -> tuple[object, ...]:
        """Compares equal for as long as every market stays the same."""
        return self.cluster.unavailable, *self.cluster.reservations_used.items()

    def offerings(self, pool: NodePool) -> AvailableOfferings:
        if self._offerings_for != self.availability():
            self._offerings, self._offerings_for = {}, self.availability()
        table = self.instance_types(pool)
        if table not in self._offerings:
            self._offerings[table] = AvailableOfferings(table, self.cluster.unavailable, self.cluster.reservations_used)
        return self._offerings[table]

    def pool_of(self, claim: NodeClaim) -> NodePool:
        """Its pool, or a plain one of that name if that has gone."""
        name = claim.labels.get(NODE_POOL, "")
        return self.cluster.pools.get(name) or NodePool(name)

    def price_of(self, claim: NodeClaim) -> int:
        """0 if the catalog has no such offering."""
        offering = (claim.labels.get(key, "") for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE))
        return self.instance_types(self.pool_of(claim)).price_of(*offering) or 0
