"""What a run cost, and how a replay compares with the history that it replays."""

from sim.analysis.figures import CostFigures
from sim.model.scenario import Scenario
from sim.model.units import DOLLAR, HOUR
from sim.state.cluster import Cluster


def hourly_price(cluster: Cluster) -> int:
    return sum(node.price for node in cluster.nodes if node.is_billed)


def cost_of(cluster: Cluster, discount: float) -> CostFigures:
    spent, share = cluster.spent(), 1 - discount
    if warm_up := cluster.ledger.readings.get("warm-up-end"):
        spent.subtract(warm_up.spent)
    by_pool = {pool: round(amount * share / HOUR / DOLLAR, 6) for pool, amount in sorted(spent.items())}
    cost = CostFigures(
        total=round(sum(by_pool.values()), 6),
        hourly=round(hourly_price(cluster) * share / DOLLAR, 6),
        by_node_pool=by_pool,
    )
    first, last = map(cluster.ledger.readings.get, ("history-start", "history-end"))
    if first and last:  # the run goes on after the history, until it has a verdict
        cost.over_history = round((last.spent.total() - first.spent.total()) * share / HOUR / DOLLAR, 6)
    return cost


def node_hours(scenario: Scenario, cluster: Cluster) -> dict[str, float] | None:
    """None unless the history shows the real nodes."""
    first, last = map(cluster.ledger.readings.get, ("history-start", "history-end"))
    if not (scenario.real_node_ms and first and last):
        return None
    simulated_ms = last.instance_ms - first.instance_ms
    return {
        "real": round(scenario.real_node_ms / HOUR, 3),
        "simulated": round(simulated_ms / HOUR, 3),
        "error": round(simulated_ms / scenario.real_node_ms - 1, 4),
    }
