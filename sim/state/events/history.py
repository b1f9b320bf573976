"""What a replayed history brings: spot prices, and the instants at which its figures are taken."""

from sim.model.labels import SPOT
from sim.model.timeline import Mark, SpotPrice
from sim.state.cluster import Cluster
from sim.state.events.cloud import CloudEvent
from sim.state.ledger import CostReading


class SpotPricesChanged(CloudEvent, frozen=True):
    """Spot prices have changed, both for Karpenter's choices and for the instances that are running."""

    prices: tuple[SpotPrice, ...]

    def fold(self, cluster: Cluster) -> None:
        cluster.spot_prices = cluster.spot_prices | {(p.instance_type, p.zone, SPOT): p.price for p in self.prices}
        for node in list(cluster.nodes):
            price = cluster.spot_prices.get(node.offering, node.price)
            if price != node.price and (since_ms := node.billed_since_ms) is not None:
                cluster.ledger.spent[node.pool] += (node.price - price) * (cluster.now_ms - since_ms)
                cluster.changed_node(node.id).price = price
        cluster.versions.prices += 1
        cluster.mark_unconsolidated()


class MetersRead(CloudEvent, frozen=True):
    """The cost so far is recorded under a name, so that a part of the run can be priced."""

    mark: Mark

    def fold(self, cluster: Cluster) -> None:
        ages_ms = [cluster.now_ms - since for node in cluster.nodes if (since := node.billed_since_ms) is not None]
        instance_ms = cluster.ledger.instance_ms + sum(ages_ms)
        cluster.ledger.readings[self.mark] = CostReading(cluster.spent(), instance_ms)
