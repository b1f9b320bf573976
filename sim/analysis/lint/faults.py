"""The findings that need no simulation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.counts import templates_of
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.budgets import budget_gaps
from sim.analysis.findings.by_cause import findings_of
from sim.analysis.findings.causes import controls
from sim.analysis.findings.causes.daemons import uncounted_daemon
from sim.analysis.findings.causes.domains import DOMAIN_CODES
from sim.analysis.findings.causes.pools import empty_pool
from sim.analysis.findings.feature_gates import gates_off
from sim.analysis.findings.finding import EXPIRE_AFTER, POOL_REQUIREMENTS, Cause, Finding, Impact
from sim.analysis.findings.fixed_in import with_fixes
from sim.analysis.findings.missing_capacity import missing_capacity, static_pools_at_their_limit
from sim.analysis.findings.missing_requests import missing_requests
from sim.analysis.findings.node_classes import missing_classes
from sim.analysis.findings.node_faults import node_faults
from sim.analysis.findings.observers.interruptions import no_interruption_queue
from sim.analysis.findings.overlays import ignored_overlays
from sim.analysis.findings.releases import not_in_release
from sim.analysis.findings.spreads import capped_spreads, latent_domain_finding
from sim.analysis.lint.pools import available_offering_groups
from sim.analysis.phrases import called, listed, pools_called
from sim.kube.filters import blocking_taints
from sim.model.labels import HOSTNAME, SPOT, ZONE
from sim.model.pools import NodePool
from sim.model.units import DAY, FOREVER, MINUTE, format_duration
from sim.state.records import LivePod

_DEPENDS_ON_THE_RUN = (*DOMAIN_CODES, "affinity-to-daemonset")
"""A pod that Karpenter refuses for one of these may still find room on a node launched for others."""
_SHORTEST_LIFE_MS = 30 * MINUTE
"""A node that expires sooner spends much of its life starting and draining."""


def faults_of(view: ClusterView) -> list[Finding]:
    """The problems that show without simulating, with one finding for each cause."""
    blockers = Blockers(view)
    pending = [one for one in blockers.pending.blockers() if one.cause.kind not in _DEPENDS_ON_THE_RUN]
    found = [
        *(
            latent_domain_finding(blockers.reach, spread, ran=False)
            for spread in capped_spreads(blockers.reach).values()
        ),
        *with_fixes(view, findings_of(pending, view.hourly_price), pending),
        *_unmovable(blockers),
        *(fault for pool in view.cluster.pools.values() if pool.usable for fault in _of_pool(view, pool)),
        *missing_capacity(blockers),
        *static_pools_at_their_limit(view.cluster),
        *missing_requests(view.cluster),
        *node_faults(view),
        *missing_classes(view.cluster),
        *ignored_overlays(view.provider),
        *gates_off(view.cluster, view.scenario.karpenter),
        *not_in_release(view),
        *_spot_without_queue(view),
        *budget_gaps(view, {}),
    ]
    return list({finding.cause: finding for finding in reversed(found)}.values())


def _spot_without_queue(view: ClusterView) -> Iterator[Finding]:
    templates = view.templates.items()
    pools = [
        name
        for name, template in templates
        if any(o.capacity_type == SPOT for o in available_offering_groups(template))
    ]
    if pools and not view.scenario.karpenter.interruption_queue:
        yield no_interruption_queue(pools, f"{pools_called(pools)} can launch spot nodes")


def _unmovable(blockers: Blockers) -> Iterator[Finding]:
    """Findings for workloads that would block the replacement of any node that they run on."""
    pods = blockers.cluster.pods.values()
    examples = {(owner_of(pod), pod.shape): pod for pod in pods if not pod.node or pod.node.claim}
    owners_by_cause: defaultdict[Cause, list[str]] = defaultdict(list)
    for (owner, _), pod in examples.items():
        if (cause := _why_unmovable(blockers, pod)) and owner not in owners_by_cause[cause]:
            owners_by_cause[cause].append(owner)
    for cause, owners in owners_by_cause.items():
        message = f"A node that runs {listed(map(called, owners), joint='or')} would never be replaced: {cause.text}."
        yield Finding("blocked-drift", owners[0], Impact.RISK, cause, message, len(owners), affected=tuple(owners))


def _why_unmovable(blockers: Blockers, pod: LivePod) -> Cause | None:
    if pod.shape.run_ms is not None or pod.shape.ignores_drain:
        return None
    if pod.shape.protected_ms >= FOREVER:
        return controls.protected_pod(blockers.view, pod)
    pdbs = blockers.cluster.pdb_index.selecting(pod.shape)
    if len(pdbs) > 1:
        return controls.overlapping_pdbs(owner_of(pod), pdbs)
    if pdbs and (strict := controls.strict_pdb(pdbs[0])):
        return strict
    refused = blockers.pending.of_pod(pod) if pod.key in blockers.cluster.unbound else None
    return refused if refused and refused.kind == "affinity-to-daemonset" else None


def _of_pool(view: ClusterView, pool: NodePool) -> Iterator[Finding]:
    template = view.templates.get(pool.name)
    if template is None:
        cause = empty_pool(view, pool)
        yield Finding("unschedulable-pod", pool.key, Impact.PENDING, cause, f"{cause.text}.", size=1)
        return
    zones = pool.node_requirements[ZONE]
    if zones.is_list and (
        missing := sorted(zones.values - {group.zone for group in available_offering_groups(template)})
    ):
        yield _phantom(pool, missing)
    if (closed := controls.closed_budget(view, pool, "Drifted")) and closed.lasting:
        message = f"No drifted node would be replaced: {closed.text}."
        yield Finding("blocked-drift", pool.key, Impact.RISK, closed, message, size=1)
    if pool.expire_after_ms is not None and pool.expire_after_ms < _SHORTEST_LIFE_MS:
        yield _short_expiry(pool, pool.expire_after_ms)
    if daemon := uncounted_daemon(view, pool.name, _hostname_daemons(view, pool)):
        cause = replace(daemon, text=f"{daemon.text}, and it or a workload's pod may not fit")
        yield Finding("daemonset-no-room", daemon.object, Impact.RISK, cause, f"{cause.text}.", size=1)


def _hostname_daemons(view: ClusterView, pool: NodePool) -> list[str]:
    """The DaemonSets that would match a pool's nodes once those have a hostname, which every node gets late."""
    return [
        key
        for key, shape in templates_of(view.cluster).items()
        if shape.is_daemon
        and not blocking_taints(pool.taints, shape.tolerations)
        and shape.node_rule.matches(pool.node_labels | {HOSTNAME: "any"}, "any")
    ]


def _short_expiry(pool: NodePool, life_ms: int) -> Finding:
    text = f"NodePool {pool.name} drains each node {format_duration(life_ms)} after its launch, whatever its budgets"
    cause = Cause("short-expiry", pool.key, EXPIRE_AFTER, text, f"Lengthen the expireAfter of NodePool {pool.name}.")
    return Finding("churn", pool.key, Impact.CHURN, cause, f"{text}.", DAY / max(1, life_ms))


def _phantom(pool: NodePool, zones: list[str]) -> Finding:
    text = (
        f"NodePool {pool.name} lists {listed(zones)} but cannot launch there. A DoNotSchedule zone spread would "
        f"always count 0 pods there, and stop at maxSkew pods in each other zone"
    )
    advice = f"Take {listed(zones)} out of its requirements, or give its node class a subnet there."
    cause = Cause("phantom-domain", pool.key, POOL_REQUIREMENTS, text, advice, {"domains": zones})
    return Finding("phantom-domain", pool.key, Impact.LATENT, cause, f"{text}.", len(zones))
