"""Findings: the problems of a cluster, grouped by root cause. A converged cluster can have them too."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.cluster_view import ClusterView
from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.constraints.status import constraint_statuses
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.accepted import ending_without, grouped_by_acceptance, is_accepted, unmatched, with_reason
from sim.analysis.findings.blocker import Blocker
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.budgets import budget_gaps
from sim.analysis.findings.by_cause import findings_of
from sim.analysis.findings.causes.launches import failing_launches
from sim.analysis.findings.feature_gates import gates_off
from sim.analysis.findings.finding import Finding
from sim.analysis.findings.fixed_in import with_fixes
from sim.analysis.findings.missing_capacity import missing_capacity
from sim.analysis.findings.missing_requests import missing_requests
from sim.analysis.findings.node_classes import missing_classes
from sim.analysis.findings.node_faults import node_faults
from sim.analysis.findings.observers import HistoryObservers
from sim.analysis.findings.overlays import ignored_overlays
from sim.analysis.findings.releases import not_in_release
from sim.analysis.findings.savings import Savings
from sim.analysis.findings.spreads import capped_spreads, latent_domain_finding, merge_domain_findings, skewed_spreads
from sim.analysis.shortfall import Shortfall
from sim.cloud.provider import Provider
from sim.engine.verdict import RunEnd
from sim.model.plain import Json

__all__ = ["HistoryObservers", "Review", "review"]


class Review(NamedTuple):
    """What the end of a run shows: how it ended, what is blocked, and the findings."""

    ending: RunEnd
    """How the run ended, leaving out what accepted findings block."""
    blockers: list[Blocker]
    summary: Json
    """The part of a summary that holds the constraints and the findings."""
    shortfalls: dict[str, Shortfall]
    """Of each workload that has a load."""


def review(provider: Provider, ending: RunEnd, history: HistoryObservers) -> Review:
    """Finds the problems of a finished run. `history` must have observed the run."""
    view = ClusterView(provider, at_rest=not ending.work and not ending.loop)
    accept = provider.scenario.accept
    blockers = Blockers(view)
    loops = list(history.launches.findings(view, ending, history.sizes))
    spreads = capped_spreads(blockers.reach)
    blocked = [one for one in (*blockers, *Savings(blockers, spreads).missed()) if not _follows_from(loops, one)]
    groups = grouped_by_acceptance(blocked, accept)
    current = [finding for group in groups for finding in findings_of(group, view.hourly_price)]
    statuses = constraint_statuses(blockers.reach, _unsatisfiable(blocked))
    misconfigured = _misconfigured(view, history)
    current += missing_capacity(blockers)
    shortfalls = history.shortfalls.at(ending.end_ms)
    findings = [
        *loops,
        *history.flapping.findings(view.cluster, ending),
        *history.scaling_limits.findings(view.cluster, shortfalls),
        *current,
        *_latent_domains(blockers.reach, spreads, blocked),
        *(one for one in misconfigured if all(one.cause != other.cause for other in (*loops, *current))),
        *skewed_spreads(blockers.reach, statuses),
        *_from_history(view, history),
        *(one for one in history.churn.findings() if not any(one.subject in loop.affected for loop in loops)),
    ]
    findings = with_fixes(view, findings, blocked)
    accepted = merge_domain_findings(one for one in findings if is_accepted(one, accept))
    others = merge_domain_findings(one for one in findings if not is_accepted(one, accept))
    summary = {
        "constraints": [status.to_dict() for status in statuses],
        "findings": [finding.to_dict() for finding in others],
        "accepted": [with_reason(finding, accept) for finding in accepted],
        "unmatchedAccept": unmatched(accept, findings),
    }
    return Review(ending_without(accepted, ending, blocked), blocked, summary, shortfalls)


def _unsatisfiable(blocked: list[Blocker]) -> set[Constraint]:
    return {one.cause.constraint for one in blocked if one.cause.constraint and one.cause.lasting}


def _latent_domains(
    reach: PoolReach, spreads: dict[Constraint, UnlaunchableDomains], blocked: list[Blocker]
) -> Iterator[Finding]:
    """A finding for each capped spread that blocks nothing yet, unless its workload's volume is in an outage."""
    unsatisfiable = _unsatisfiable(blocked)
    stranded = {one.subject for one in blocked if one.cause.kind == "volume-in-outage"}
    for constraint, spread in spreads.items():
        if constraint not in unsatisfiable and constraint.subject not in stranded:
            yield latent_domain_finding(reach, spread)


def _follows_from(loops: list[Finding], blocker: Blocker) -> bool:
    """Whether a blocker is only a symptom of a loop, which depends on where in its cycle the run stopped."""
    return any(
        blocker.effect == "saving" or blocker.cause == loop.cause or blocker.subject in loop.affected for loop in loops
    )


def _misconfigured(view: ClusterView, history: HistoryObservers) -> list[Finding]:
    return [
        *missing_classes(view.cluster),
        *failing_launches(view),
        *ignored_overlays(view.provider),
        *gates_off(view.cluster, view.karpenter.settings),
        *not_in_release(view),
        *missing_requests(view.cluster),
        *node_faults(view),
        *history.sizes.findings(),
    ]


def _from_history(view: ClusterView, history: HistoryObservers) -> Iterator[Finding]:
    yield from history.availability.findings(view.cluster)
    yield from history.work.findings(view.cluster)
    yield from history.timeouts.findings()
    yield from history.replacements.findings(view.cluster)
    yield from history.missing_labels.findings(view)
    yield from history.spot_nodes.findings(view.scenario.karpenter)
    yield from budget_gaps(view, history.churn.unbounded)
