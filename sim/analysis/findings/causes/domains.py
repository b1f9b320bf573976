"""Why no node can be launched in the domain where a topology spread has the fewest pods."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sim.analysis.constraints.reach import LaunchProblem, PoolMismatch, PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, field_of
from sim.analysis.phrases import called, counted, domain_word, listed, pools_called
from sim.karpenter import could_host
from sim.kube.filters import blocking_taints
from sim.kube.interpod import counted_nodes
from sim.model.labels import NODE_POOL
from sim.model.plain import Json
from sim.model.pods import TopologySpreadConstraint
from sim.model.pools import NodePool
from sim.model.resources import describe

_UNREACHABLE, _PHANTOM = "unreachable-domain", "phantom-domain"
DOMAIN_CODES = (_UNREACHABLE, _PHANTOM)
"""These causes are reported under their own code, whatever they block."""
_TRY_LAUNCHABLE = (
    "kube-scheduler would accept the pods. To simulate a Karpenter that does too, add "
    "`--set karpenter.topologyDomains=launchable`."
)


def unlaunchable_cause(reach: PoolReach, spread: UnlaunchableDomains, counts: Mapping[str, int] | None = None) -> Cause:
    """The cause of a capped spread. `counts` are the pod counts at which a pod was refused, if one was."""
    counts = counts or spread.counts
    lowest = spread.lowest(counts) or spread.unlaunchable
    pools_by_domain = reach.domains(PoolNeeds.of(spread.constraint.shape), spread.rule.key)
    unlisted = [domain for domain in lowest if domain not in pools_by_domain]
    domains = unlisted or lowest
    opening = _opening(spread, domains, counts.get(domains[0], 0))
    facts: Json = {
        "topologyKey": spread.rule.key,
        "maxSkew": spread.rule.max_skew,
        "counts": spread.counts,
        "domains": spread.unlaunchable,
        "launchable": spread.launchable,
    }
    is_cured = facts["curedByLaunchable"] = _is_cured_by_launchable(reach, spread)
    if unlisted:
        cause = _unreachable(reach, spread, domains, opening, facts)
    else:
        pool, problem = next(iter(pools_by_domain[domains[0]].items()))
        cause = _phantom(spread, pool, problem, "it" if len(domains) == 1 else "them", opening, facts)
    if is_cured and not facts.get("curedByReachable"):
        return replace(cause, advice=f"{cause.advice} {_TRY_LAUNCHABLE}")
    return cause


def _is_cured_by_launchable(reach: PoolReach, spread: UnlaunchableDomains) -> bool:
    """That rule still counts a domain whose nodes kube-scheduler counts, or whose shortage may pass."""
    view, shape, rule = reach.view, spread.constraint.shape, spread.rule
    assert isinstance(rule.source, TopologySpreadConstraint)
    counted = counted_nodes(view.cluster.nodes, shape, rule.source)
    nodes_in = view.cluster.nodes.domains(rule.key)
    problems = reach.domains(PoolNeeds.of(shape), rule.key)
    still_counts = any(
        nodes_in.get(domain, 0) & counted or {"outage", "limits"} & set(problems.get(domain, {}).values())
        for domain in spread.unlaunchable
    )
    return not _uses_launchable(reach) and not still_counts and len(spread.launchable) >= rule.min_domains


def _uses_launchable(reach: PoolReach) -> bool:
    return reach.view.karpenter.settings.topology_domains == "launchable"


def _opening(spread: UnlaunchableDomains, domains: list[str], least: int) -> str:
    name, word = called(spread.constraint.subject), domain_word(spread.rule.key)
    where = f"{word} {domains[0]} has" if len(domains) == 1 else f"{word}s {listed(domains)} have"
    pods = f"only {counted(least, f'{name} pod')}" if least else f"no {name} pods"
    most = least + spread.rule.max_skew
    how_far = "any further" if max(spread.counts.values()) > most else f"past {counted(most, 'pod')} in each {word}"
    return f"{name} cannot spread {how_far}: {where} {pods}, so maxSkew blocks more in the other {word}s."


def _unreachable(reach: PoolReach, spread: UnlaunchableDomains, domains: list[str], opening: str, facts: Json) -> Cause:
    constraint, rule, view = spread.constraint, spread.rule, reach.view
    name = called(constraint.subject)
    needs = PoolNeeds.of(constraint.shape)
    them = "it" if len(domains) == 1 else "them"
    suppliers = view.karpenter.domains.suppliers(rule.key)
    pools = list(dict.fromkeys(pool for domain in domains for pool in suppliers.get(domain, ())))
    mismatches = [(pool, mismatch) for pool in pools if (mismatch := reach.mismatch(needs, pool))]
    if mismatches:
        verb = "offer" if len(pools) > 1 else "offers"
        supply = f"Only {pools_called(pool.name for pool in pools)} {verb} {them}"
        why = f"{supply}, and {listed((describe_mismatch(name, *pair) for pair in mismatches), most=2)}"
    else:
        why = f"No NodePool that {name} can use launches in {them}"
    is_karpenter_bug = (
        bool(pools)
        and not _uses_launchable(reach)
        and not any(could_host(pool, rule.tolerated, rule.node_filter.any_of) for pool in pools)
    )
    own = pools_called(pool.name for pool in reach.open_pools(needs))
    advice = f"Give {name} a required node affinity for {rule.key} In [{', '.join(spread.launchable)}]"
    advice += f", or let {own} launch in {listed(domains)}."
    if rule.tolerated is None and any(mismatch.kind == "taint" for _, mismatch in mismatches):
        advice += " Setting nodeTaintsPolicy: Honor on the spread also leaves tainted pools out."
    if is_karpenter_bug:
        advice += " This is a bug in Karpenter. To simulate its fix, add `--set karpenter.topologyDomains=reachable`."
    facts |= {
        "suppliers": [pool.name for pool in pools],
        "nodePools": [pool.name for pool in reach.open_pools(needs)],
        "taints": taints_of(pool for pool, mismatch in mismatches if mismatch.kind == "taint"),
        "curedByReachable": is_karpenter_bug,
    }
    return Cause(_UNREACHABLE, constraint.subject, field_of(constraint), f"{opening} {why}", advice, facts, constraint)


def taints_of(pools: Iterable[NodePool]) -> list[Json]:
    taints = dict.fromkeys(taint for pool in pools for taint in blocking_taints(pool.taints, ()))
    return [{"key": taint.key, "value": taint.value, "effect": taint.effect} for taint in taints]


def describe_mismatch(name: str, pool: NodePool, mismatch: PoolMismatch) -> str:
    wanted = mismatch.wanted
    if mismatch.kind == "conflict" and wanted and wanted.key == NODE_POOL and wanted.is_list:
        return f"{name} is pinned to {pools_called(wanted.values)}"
    if mismatch.kind == "conflict" and wanted:
        return f"{name} needs {wanted} but NodePool {pool.name} has {pool.node_requirements[wanted.key]}"
    return {
        "undefined": f"{name} needs {wanted}, a label that NodePool {pool.name} lacks",
        "types": f"no instance type of NodePool {pool.name} has {wanted or 'all of the labels'}, which {name} needs",
        "taint": f"{name} does not tolerate the taint {mismatch.taint} of NodePool {pool.name}",
        "size": f"no instance type of NodePool {pool.name} is large enough for {name}",
    }[mismatch.kind]


def _phantom(
    spread: UnlaunchableDomains,
    pool: NodePool,
    problem: LaunchProblem | None,
    them: str,
    opening: str,
    facts: Json,
) -> Cause:
    constraint, name = spread.constraint, called(spread.constraint.subject)
    unlaunchable = listed(spread.unlaunchable)
    allowed = f"{spread.rule.key} In [{', '.join(spread.launchable)}]"
    why, advice = {
        "not-offered": (
            "the pool's node class has no offering there",
            f"Take {unlaunchable} out of the requirements of NodePool {pool.name}, or give its node class a "
            "subnet there.",
        ),
        "no-type": (
            f"none of the instance types that suit {name} is offered there",
            f"Allow NodePool {pool.name} more instance types, or give {name} a required node affinity for {allowed}.",
        ),
        "outage": (
            "an outage has left no capacity",
            f"Use whenUnsatisfiable: ScheduleAnyway if {name} must grow through an outage. "
            f"While one lasts, a required node affinity for {allowed} lets the pods schedule.",
        ),
        "limits": (
            f"it has reached its limits ({describe(pool.limits)})",
            f"Raise the limits of NodePool {pool.name}.",
        ),
    }[problem or "no-type"]
    text = f"{opening} NodePool {pool.name} lists {them} but cannot launch there: {why}"
    facts |= {"nodePool": pool.name, "lack": problem}
    if problem in ("not-offered", "limits"):
        field = "spec.limits" if problem == "limits" else POOL_REQUIREMENTS
        return Cause(_PHANTOM, pool.key, field, text, advice, facts, constraint)
    return Cause(_PHANTOM, constraint.subject, field_of(constraint), text, advice, facts, constraint)
