"""The cloud provider for a scenario that brings its own InstanceCatalogs."""

from collections.abc import Sequence

from sim.cloud.aws.instances import Ec2LikeCloud
from sim.cloud.simulated import catalog_for
from sim.model.catalog import Catalog
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, RESERVED, ZONE
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool


class GenericProvider(Ec2LikeCloud):
    """The CloudProvider for InstanceCatalogs. It launches the cheapest offering that a NodeClaim allows.

    A catalog says nothing of node names, drift or notice periods, so those are EC2's.
    """

    label_domains: tuple[str, ...] = ()
    price_list = ""

    def catalog(self, pool: NodePool) -> Catalog:
        return catalog_for(pool, self.scenario.catalogs)

    def still_sells(self, claim: NodeClaim, pool: NodePool) -> bool:
        """A reserved instance may have become an on-demand one. A label that the claim lacks matches any offering."""
        table, name = self.listed(pool), claim.labels.get(INSTANCE_TYPE)
        if name is None or name not in table.index:
            return name is None
        zone, sold_as = claim.labels.get(ZONE), claim.labels.get(CAPACITY_TYPE)
        return any(
            zone in (None, one.zone)
            and (sold_as in (None, one.capacity_type) or (sold_as, one.capacity_type) == (RESERVED, ON_DEMAND))
            for one in table.types[table.index[name]].offerings
        )

    def labelled_catalogs(self) -> Sequence[Catalog]:
        return self.scenario.catalogs
