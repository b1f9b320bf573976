"""Karpenter's AWS provider."""

from collections.abc import Sequence

from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.aws.catalog import build_catalog
from sim.cloud.aws.fleet import fleet_request
from sim.cloud.aws.instances import Ec2LikeCloud
from sim.cloud.launch import SPOT_PRICE_BAND, TypesByGroup
from sim.cloud.learned_memory import LearnedCatalogs
from sim.model.catalog import Catalog
from sim.model.machines import MachineTable
from sim.model.pools import NodeClass, NodePool
from sim.model.requirements import Requirements
from sim.model.scenario import CloudSettings
from sim.state.cluster import Cluster


class AwsProvider(Ec2LikeCloud):
    """The CloudProvider for EC2. Each pool gets the instance types that its node class makes of the machine table."""

    label_domains: tuple[str, ...] = ("karpenter.k8s.aws",)
    spot_price_band = SPOT_PRICE_BAND
    """EC2 weighs price against spare capacity, which is not public, so any offering near the cheapest may win."""

    def __init__(self, cluster: Cluster, settings: CloudSettings, machines: MachineTable) -> None:
        super().__init__(cluster)
        self.price_list = f"{machines.region} list prices of {machines.prices_date}"
        self._settings = settings
        self._machines = machines
        self._learned = LearnedCatalogs()
        self._catalogs: dict[NodeClass, Catalog] = {}

    def catalog(self, pool: NodePool) -> Catalog:
        node_class = self.cluster.node_classes.get(pool.node_class) or NodeClass("default")
        if node_class not in self._catalogs:
            self._catalogs[node_class] = build_catalog(self._machines, node_class, self._settings)
        return self._learned.applied(self._catalogs[node_class], self.cluster.nodes.learned_memory.get(node_class.name))

    def labelled_catalogs(self) -> Sequence[Catalog]:
        return [self.catalog(NodePool(""))]

    def requested(self, offerings: AvailableOfferings, wanted: Requirements, allowed: TypesByGroup) -> TypesByGroup:
        return fleet_request(offerings, wanted, allowed)
