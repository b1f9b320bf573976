"""All that Karpenter's deciders read: the cluster, the provider, the settings, and views derived from them."""

from sim.cloud.provider import Provider
from sim.karpenter.counters import Counters
from sim.karpenter.scheduling.daemons import daemons_of
from sim.karpenter.scheduling.node_claim_template import Templates
from sim.karpenter.scheduling.pod_data import PodDataCache, TopologyConstraint
from sim.karpenter.scheduling.schedulable_nodes import SchedulableNodes
from sim.karpenter.scheduling.topology_domains import TopologyDomains
from sim.model.scenario import Scenario
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster


class KarpenterContext:
    """The views are caches of the cluster. They hold nothing that the events do not."""

    def __init__(self, cluster: Cluster, scenario: Scenario, provider: Provider | None = None) -> None:
        self.cluster = cluster
        self.provider = provider or Provider(cluster, scenario)
        self.settings = scenario.karpenter
        self.shortcuts = scenario.shortcuts
        self.luck = SeededRandom(scenario.seed)
        self.counters = Counters()
        self.fleet = SchedulableNodes(cluster)
        self.tallied: dict[TopologyConstraint, tuple[dict[str, int], dict[str, int]]] = {}
        """Until the next event: each rule's count by domain, and the nodes of domains that no pool supplies."""
        self._seen = -1
        self._configuration = -1
        self._availability: object = None

    def catch_up(self) -> None:
        """Call before reading `fleet`, `supply`, `domains` or `wishes`."""
        cluster = self.cluster
        if self._seen == cluster.seq:
            return
        self._seen = cluster.seq
        self.tallied = {}
        if self._configuration != cluster.configuration:
            self._configuration, self._availability = cluster.configuration, None
            self._pools = sorted(
                (pool for pool in cluster.pools.values() if pool.usable), key=lambda p: (p.weight, p.name), reverse=True
            )
            tables = [(pool, self.provider.table(pool)) for pool in self._pools]
            self.domains = TopologyDomains(tables, self.settings)
            self.pool_types = sum(len(table.types) for _, table in tables)
            self.wishes = PodDataCache(cluster, self._pools, self.settings)
        if self._availability != self.provider.availability():
            self._availability = self.provider.availability()
            markets = [(pool, self.provider.market(pool)) for pool in self._pools]
            self.supply = Templates(markets, daemons_of(cluster), self.settings)
        self.fleet.catch_up(self.supply.daemons)
