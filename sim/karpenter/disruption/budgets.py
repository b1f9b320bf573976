"""How many nodes a pool's disruption budgets allow to go at once."""

import functools

from sim.model.cron import parse_cron
from sim.model.pools import Budget, NodePool
from sim.model.units import FOREVER, MINUTE, share_of

UNLIMITED = 2**31 - 1


class ActiveBudgets:
    """What a NodePool's budgets allow from some time until the next of their windows opens or closes."""

    def __init__(self, pool: NodePool, epoch_ms: int) -> None:
        self.pool = pool
        self.until_ms = next_budget_change(pool, epoch_ms)
        self.allowed = functools.cache(lambda reason, nodes: allowed_disruptions(pool, reason, nodes, epoch_ms))


def allowed_disruptions(pool: NodePool, reason: str, nodes: int, epoch_ms: int) -> int:
    """With no active budget for the reason, there is no limit. A budget that cannot be parsed allows nothing."""
    try:
        active = [budget for budget in pool.budgets if window(budget, epoch_ms)[0]]
        limits = [(budget, share_of(budget.nodes, nodes, round_up=True)) for budget in active]
    except ValueError:
        return 0
    return min((limit for budget, limit in limits if not budget.reasons or reason in budget.reasons), default=UNLIMITED)


def next_budget_change(pool: NodePool, epoch_ms: int) -> int:
    try:
        return min((window(budget, epoch_ms)[1] for budget in pool.budgets), default=FOREVER)
    except ValueError:
        return FOREVER


def window(budget: Budget, epoch_ms: int) -> tuple[bool, int]:
    """Whether the budget is active, and the earliest calendar time at which that may change."""
    if not budget.schedule:
        return True, FOREVER
    firing = _next_firing(budget.schedule, (epoch_ms - budget.duration_ms) // MINUTE)
    if firing is None:
        return True, FOREVER  # Karpenter takes a schedule that never fires for one that fired long ago
    return (True, firing + budget.duration_ms) if firing <= epoch_ms else (False, firing)


@functools.lru_cache(maxsize=1024)
def _next_firing(schedule: str, after_minute: int) -> int | None:
    return parse_cron(schedule).next_after(after_minute * MINUTE)
