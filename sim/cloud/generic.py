"""The cloud provider for a scenario that brings its own InstanceCatalogs."""

from collections.abc import Sequence

from sim.cloud.aws.instances import Ec2LikeCloud
from sim.model.catalog import Catalog
from sim.model.pools import NodePool
from sim.state.cluster import Cluster

_NO_TYPES = Catalog("none", ())


class GenericProvider(Ec2LikeCloud):
    """The CloudProvider for InstanceCatalogs. It launches the cheapest offering that a NodeClaim allows.

    A catalog says nothing of node names, drift or notice periods, so those are EC2's.
    """

    label_domains: tuple[str, ...] = ()
    price_list = ""

    def __init__(self, cluster: Cluster, catalogs: Sequence[Catalog]) -> None:
        super().__init__(cluster)
        self._catalogs = catalogs

    def catalog(self, pool: NodePool) -> Catalog:
        own = (catalog for catalog in self._catalogs if pool.name in catalog.node_pools)
        shared = (catalog for catalog in self._catalogs if not catalog.node_pools)
        return next(own, None) or next(shared, _NO_TYPES)

    def labelled_catalogs(self) -> Sequence[Catalog]:
        return self._catalogs
