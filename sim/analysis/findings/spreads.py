"""Findings about topology spreads that block nothing yet: those that cannot grow, and those that are skewed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sim.analysis.constraints.counts import Constraint, constraints_of
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.constraints.status import ConstraintStatus
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains, unlaunchable_domains_of
from sim.analysis.findings.causes.domains import DOMAIN_CODES, unlaunchable_cause
from sim.analysis.findings.finding import Cause, Finding, Impact, field_of
from sim.analysis.phrases import called, counted, domain_word, listed, tallied
from sim.kube.filters import usable_nodes
from sim.model.labels import HOSTNAME
from sim.model.pods import TopologySpreadConstraint

_DOMAIN_FACTS = ("topologyKey", "domains", "launchable", "nodePools", "nodePool", "taints")
_MAX_SEPARATE = 3
"""When more workloads than this are limited by the same domains, their findings are merged."""


def capped_spreads(reach: PoolReach) -> dict[Constraint, UnlaunchableDomains]:
    """The spreads that have more pods than their unlaunchable domains let Karpenter plan for."""
    spreads = filter(
        None, (unlaunchable_domains_of(reach, constraint) for constraint in constraints_of(reach.view.cluster))
    )
    return {spread.constraint: spread for spread in spreads if spread.is_exceeded_by(_desired(reach, spread))}


def _desired(reach: PoolReach, spread: UnlaunchableDomains) -> int:
    workload = reach.view.cluster.workloads.get(spread.constraint.subject)
    return workload.desired if workload else 0


def latent_domain_finding(reach: PoolReach, spread: UnlaunchableDomains, *, ran: bool = True) -> Finding:
    """The finding for a capped spread that blocks nothing yet. `ran` is false if nothing was simulated."""
    cause = unlaunchable_cause(reach, spread)
    wanted = max(_desired(reach, spread), sum(spread.counts.values()))
    outlook = (
        "So far kube-scheduler has found spare capacity for the rest, but this will block"
        if ran
        else "The rest stay pending unless a node has spare capacity. Even then, this will block"
    )
    message = (
        f"{cause.text}. Karpenter will launch nodes for at most {spread.max_pods} of its "
        f"{counted(wanted, 'pod')}. {outlook} "
        f"a scale-up, a drift or a consolidation."
    )
    return Finding(cause.kind, spread.constraint.subject, Impact.LATENT, cause, message, size=0)


def merge_domain_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts findings by impact, and merges them where the same domains limit many workloads."""
    shown: list[Finding] = []
    by_domains: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: finding.order):
        if finding.code in DOMAIN_CODES and finding.cause.constraint:
            facts = [finding.cause.facts.get(name) for name in _DOMAIN_FACTS]
            by_domains[finding.code, repr(facts)].append(finding)
        else:
            shown.append(finding)
    for group in by_domains.values():
        shown += [_joined(group)] if len(group) > _MAX_SEPARATE else group
    return sorted(shown, key=lambda finding: finding.order)


def _joined(group: list[Finding]) -> Finding:
    worst, *others = group
    return replace(
        worst,
        message=f"{worst.message} The same problem affects {listed(called(other.subject) for other in others)}.",
        size=sum(finding.size for finding in group),
        price=sum(finding.price for finding in group),
        affected=tuple(dict.fromkeys(key for finding in group for key in (finding.subject, *finding.affected))),
    )


def skewed_spreads(reach: PoolReach, statuses: list[ConstraintStatus]) -> Iterator[Finding]:
    """A finding for each skewed spread. A ScheduleAnyway hostname spread counts only if all pods share one node."""
    for status in statuses:
        constraint, spread = status.constraint, status.constraint.source
        if status.status != "skewed" or not isinstance(spread, TopologySpreadConstraint):
            continue
        if spread.key == HOSTNAME and not spread.hard and len(status.counts) > 1:
            continue
        cause, name = _skew_cause(reach, status, spread), called(constraint.subject)
        message = (
            f"{name} runs with a skew of {status.skew} over {spread.key} ({tallied(status.counts)}), "
            f"although its maxSkew is {spread.max_skew}: {cause.text}."
        )
        impact = Impact.SKEW if spread.hard else Impact.SLIGHT
        yield Finding("skewed-spread", constraint.subject, impact, cause, message, status.skew or 0)


def _skew_cause(reach: PoolReach, status: ConstraintStatus, spread: TopologySpreadConstraint) -> Cause:
    constraint = status.constraint
    cluster = reach.view.cluster
    word = domain_word(spread.key)
    usable = usable_nodes(cluster, constraint.shape)
    domains = cluster.nodes.domains(spread.key)
    unseen = [domain for domain in status.counts if not usable & domains.get(domain, 0) and spread.key != HOSTNAME]
    wanted = max(2, len(status.counts))
    if not spread.hard:
        kind = "soft-spread"
        advice = f"Use whenUnsatisfiable: DoNotSchedule with minDomains: {wanted} to enforce the spread."
        text = "with ScheduleAnyway, kube-scheduler binds a pod wherever there is room, and Karpenter is never asked"
    elif (unseen or usable.bit_count() == 1) and (spread.min_domains or 0) < wanted:
        kind = "unseen-domains"
        advice = f"Set minDomains: {wanted} on the spread, and restart the workload."
        missing = f"node with {listed(unseen, joint='or')}" if unseen else "second node"
        text = (
            f"kube-scheduler counts only the domains that have a node, and there is no {missing}. "
            "So no pod is ever unschedulable, and Karpenter never launches one"
        )
    else:
        kind = "not-rebalanced"
        advice = (
            "Restart the workload or run a descheduler. If rollouts skew it, set matchLabelKeys: [pod-template-hash]."
        )
        text = (
            f"a spread is checked only when a pod is placed, so nothing evens it out after a scale-down, a rollout "
            f"or a new {word}"
        )
    facts = {"topologyKey": spread.key, "maxSkew": spread.max_skew, "counts": status.counts, "minDomains": wanted}
    return Cause(kind, constraint.subject, field_of(constraint), text, advice, facts, constraint)
