"""Findings: what hurts a cluster's owner, by root cause, whatever the verdict."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.constraints.status import standings
from sim.analysis.findings.blockers import Blocker, Blockers
from sim.analysis.findings.budgets import budget_gaps
from sim.analysis.findings.finding import CODES, Finding
from sim.analysis.findings.owed import findings_of
from sim.analysis.findings.past import HistoryObservers
from sim.analysis.findings.savings import missed_savings
from sim.analysis.findings.spreads import biting_traps, hidden_trap, skewed_spreads, with_traps_joined
from sim.cloud.provider import Provider
from sim.engine.verdict import RunEnd
from sim.model.plain import Json

__all__ = ["CODES", "HistoryObservers", "review"]


def review(provider: Provider, ending: RunEnd, past: HistoryObservers) -> Json:
    """The `constraints` and `findings` of a summary. `past` must have observed the run."""
    inquiry = ClusterView(provider, at_rest=not ending.work and not ending.loop)
    obstacles, loops = Blockers(inquiry), list(past.launches.findings(inquiry, ending))
    reach, traps = obstacles.reach, biting_traps(obstacles.reach)
    held = [one for one in (*obstacles, *missed_savings(obstacles, traps)) if not _follows_from(loops, one)]
    present = list(findings_of(held, inquiry.hourly_price))
    blamed = {one.cause.constraint for one in held if one.cause.constraint and one.cause.lasting}
    statuses = standings(reach, blamed)
    findings = [
        *loops,
        *present,
        *(hidden_trap(reach, trap) for constraint, trap in traps.items() if constraint not in blamed),
        *skewed_spreads(reach, statuses),
        *_of_the_past(inquiry, past),
        *(one for one in past.churn.findings() if not any(one.subject in loop.affected for loop in loops)),
    ]
    return {
        "constraints": [standing.to_dict() for standing in statuses],
        "findings": [finding.to_dict() for finding in with_traps_joined(findings)],
    }


def _follows_from(loops: list[Finding], obstacle: Blocker) -> bool:
    """A loop leaves pods pending and nodes idle in ways that depend on where in its turn the run stopped."""
    return any(
        obstacle.effect == "saving" or obstacle.cause == loop.cause or obstacle.victim in loop.affected
        for loop in loops
    )


def _of_the_past(inquiry: ClusterView, past: HistoryObservers) -> Iterator[Finding]:
    yield from past.availability.findings(inquiry.cluster)
    yield from past.work.findings(inquiry.cluster)
    yield from past.timeouts.findings()
    yield from budget_gaps(inquiry, past.churn.unbounded)
