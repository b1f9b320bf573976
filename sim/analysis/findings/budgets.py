"""A NodePool's disruption budgets over a week, and the hours in which none applies."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, get_args

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.causes.controls import covers, has_valid_schedule
from sim.analysis.findings.finding import BUDGETS, Cause, Finding, Impact
from sim.analysis.phrases import counted, listed
from sim.karpenter import next_budget_change, window
from sim.model.pools import Budget, NodePool, Reason
from sim.model.units import DAY, HOUR, SECOND, format_duration

REASONS: tuple[str, ...] = get_args(Reason)
_WEEK = 7 * DAY
_FIRST_MONDAY_MS = 4 * DAY
_WEEKS_SEARCHED = 5
"""Enough to meet the gap of a schedule that goes by the day of the month."""


class BudgetWindow(NamedTuple):
    """A period in which the same disruption budgets apply."""

    from_ms: int
    to_ms: int
    limits: tuple[str, ...]
    """The `nodes` of the budgets that apply, of which the smallest wins. Empty for no limit."""

    def __str__(self) -> str:
        if self.to_ms - self.from_ms == _WEEK:
            return "all week"
        start, end = (datetime.fromtimestamp(ms // SECOND, UTC) for ms in (self.from_ms, self.to_ms))
        until = f"{end:%H:%M}" if self.to_ms - self.from_ms < DAY else f"{end:%a %H:%M}"
        return f"{start:%a %H:%M} to {until}"


def hours_of(periods: list[BudgetWindow]) -> float:
    return sum(period.to_ms - period.from_ms for period in periods) / HOUR


def describe_windows(periods: list[BudgetWindow]) -> str:
    """The windows in words. Those with the same hours on several days are listed once."""
    days: defaultdict[str, list[str]] = defaultdict(list)
    for period in periods:
        day, _, hours = str(period).partition(" ")
        days[hours].append(day)
    return listed((f"{'daily' if len(on) == 7 else '/'.join(on)} {hours}" for hours, on in days.items()), most=4)


def week_of(pool: NodePool, reason: str, epoch_ms: int) -> list[BudgetWindow]:
    """A pool's budget windows for the week that contains `epoch_ms`, from Monday 00:00 UTC."""
    budgets = tuple(budget for budget in pool.budgets if covers(budget, reason))
    return list(_week_from(pool, budgets, epoch_ms - (epoch_ms - _FIRST_MONDAY_MS) % _WEEK))


@functools.lru_cache(maxsize=64)  # A schedule may fire each minute, and every run of a check or a sweep asks again.
def _week_from(pool: NodePool, budgets: tuple[Budget, ...], at_ms: int) -> list[BudgetWindow]:
    end_ms, week = at_ms + _WEEK, list[BudgetWindow]()
    if not all(map(has_valid_schedule, pool.budgets)):
        return [BudgetWindow(at_ms, end_ms, ("0",))]
    while at_ms < end_ms:
        limits = _tightest([str(b.nodes) for b in budgets if window(b, at_ms)[0]])
        from_ms = week.pop().from_ms if week and week[-1].limits == limits else at_ms
        at_ms = min(end_ms, next_budget_change(pool, at_ms))
        week.append(BudgetWindow(from_ms, at_ms, limits))
    if len(week) > 2 and week[0].limits == week[-1].limits:  # one window that runs through Sunday night
        return [*week[1:-1], week[-1]._replace(to_ms=week[0].to_ms + _WEEK)]
    return week


def _tightest(limits: list[str]) -> tuple[str, ...]:
    """The smallest count and the smallest percentage. Which is tighter depends on the size of the pool."""
    if {"0", "0%"} & {*limits}:
        return ("0",)
    counts = [limit for limit in limits if not limit.endswith("%")]
    shares = [limit for limit in limits if limit.endswith("%")]
    return tuple(min(kind, key=lambda limit: int(limit.removesuffix("%"))) for kind in (counts, shares) if kind)


def budget_gaps(view: ClusterView, unbounded: Mapping[str, int]) -> Iterator[Finding]:
    """A finding for each pool whose scheduled budgets leave hours with no limit.

    `unbounded` has the most nodes of each pool that were disrupted at once in such hours.
    """
    for pool in view.cluster.pools.values():
        scheduled = [reason for reason in REASONS if any(b.schedule and covers(b, reason) for b in pool.budgets)]
        if gaps := {reason: found for reason in scheduled if (found := _gaps(pool, reason, view.epoch_ms))}:
            yield _gap_finding(pool, gaps, unbounded.get(pool.name, 0))


def _gaps(pool: NodePool, reason: str, epoch_ms: int) -> list[BudgetWindow]:
    if any(not budget.schedule and covers(budget, reason) for budget in pool.budgets):
        return []
    for week in range(_WEEKS_SEARCHED):
        if gaps := [period for period in week_of(pool, reason, epoch_ms + week * _WEEK) if not period.limits]:
            return gaps
    return []


def _gap_finding(pool: NodePool, gaps: dict[str, list[BudgetWindow]], at_once: int) -> Finding:
    hours = {reason: hours_of(some) for reason, some in gaps.items()}
    worst = max(hours, key=hours.__getitem__)
    windows = (f'"{b.schedule}" for {format_duration(b.duration_ms)}' for b in pool.budgets if covers(b, worst))
    text = (
        f"a budget with a schedule applies only inside its window ({listed(windows)}). Outside it no budget "
        f"is active, not even the default of 10%"
    )
    advice = (
        'Add a budget with no schedule, such as {nodes: "10%"}. To disrupt only inside a window, '
        'schedule {nodes: "0"} for all the other hours.'
    )
    message = (
        f"NodePool {pool.name} has no limit on {listed(gaps)} disruptions for {hours[worst]:.4g} hours a week "
        f"({describe_windows(gaps[worst])}, UTC), so all of its nodes can be disrupted at once. That is because {text}."
    )
    if at_once > 1:
        message += f" In this run, {counted(at_once, 'node')} were disrupted at once."
    cause = Cause("budget-gap", pool.key, BUDGETS, text, advice, {"hoursWithNoLimit": hours})
    return Finding(
        "budget-gap", pool.key, Impact.UNBOUNDED if at_once > 1 else Impact.RISK, cause, message, hours[worst]
    )
