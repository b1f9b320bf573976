"""Why a domain that holds a spread's minimum stays empty."""

from collections.abc import Iterable, Mapping

from sim.analysis.constraints.reach import Lack, PoolMismatch, PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, field_of
from sim.analysis.phrases import called, counted, domain_word, listed, pools_called
from sim.karpenter import could_host
from sim.kube.filters import blocking_taints
from sim.model.labels import NODE_POOL
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.resources import describe

_UNREACHABLE, _PHANTOM = "unreachable-domain", "phantom-domain"
TRAP_CODES = (_UNREACHABLE, _PHANTOM)
"""These causes are findings in their own right, whatever they hold back."""


def trap_cause(reach: PoolReach, trap: UnlaunchableDomains, counts: Mapping[str, int] | None = None) -> Cause:
    """`counts`: those under which a pod was refused, if one was."""
    counts = counts or trap.counts
    lowest = trap.lowest(counts) or trap.barren
    listers = reach.domains(PoolNeeds.of(trap.constraint.shape), trap.rule.key)
    unlisted = [domain for domain in lowest if domain not in listers]
    domains = unlisted or lowest
    opening = _opening(trap, domains, counts.get(domains[0], 0))
    facts = {
        "topologyKey": trap.rule.key,
        "maxSkew": trap.rule.max_skew,
        "counts": trap.counts,
        "domains": trap.barren,
        "launchable": trap.launchable,
    }
    if unlisted:
        return _unreachable(reach, trap, domains, opening, facts)
    pool, lack = next(iter(listers[domains[0]].items()))
    return _phantom(reach, trap, pool, lack, "it" if len(domains) == 1 else "them", opening, facts)


def _opening(trap: UnlaunchableDomains, domains: list[str], least: int) -> str:
    name, word = called(trap.constraint.subject), domain_word(trap.rule.key)
    if len(domains) == 1:
        holding = f"{word} {domains[0]} counts {least} and holds"
    else:
        holding = f"{word}s {listed(domains)} count {least} and hold"
    most = counted(least + trap.rule.max_skew, "pod")
    return f"{name} cannot spread past {most} in each {word}: {holding} the minimum, but"


def _unreachable(reach: PoolReach, trap: UnlaunchableDomains, domains: list[str], opening: str, facts: Json) -> Cause:
    constraint, rule, inquiry = trap.constraint, trap.rule, reach.inquiry
    name, needs, them = (
        called(constraint.subject),
        PoolNeeds.of(constraint.shape),
        "it" if len(domains) == 1 else "them",
    )
    suppliers = inquiry.karpenter.domains.suppliers(rule.key)
    pools = list(dict.fromkeys(pool for domain in domains for pool in suppliers.get(domain, ())))
    barriers = [(pool, barrier) for pool in pools if (barrier := reach.barrier(needs, pool))]
    if barriers:
        verb = "supply" if len(pools) > 1 else "supplies"
        supply = f"only {pools_called(pool.name for pool in pools)} {verb} {them}"
        why = f"{supply}, and {listed((kept_out(name, *pair) for pair in barriers), most=2)}"
    else:
        why = f"no NodePool that {name} can use launches in {them}"
    is_karpenter_bug = bool(pools) and not any(
        could_host(pool, rule.tolerated, rule.node_filter.any_of) for pool in pools
    )
    own = pools_called(pool.name for pool in reach.open_pools(needs))
    advice = f"Give {name} a required node affinity for {rule.key} In [{', '.join(trap.launchable)}]"
    advice += f", or let {own} launch in {listed(domains)}."
    if rule.tolerated is None and any(barrier.kind == "taint" for _, barrier in barriers):
        advice += " Setting nodeTaintsPolicy: Honor on the spread also leaves tainted pools out."
    if is_karpenter_bug:
        advice += " This is a bug in Karpenter, whose fix `--set karpenter.topologyDomains=reachable` simulates."
    facts |= {
        "suppliers": [pool.name for pool in pools],
        "nodePools": [pool.name for pool in reach.open_pools(needs)],
        "taints": taints_of(pool for pool, barrier in barriers if barrier.kind == "taint"),
        "curedByReachable": is_karpenter_bug,
    }
    return Cause(_UNREACHABLE, constraint.subject, field_of(constraint), f"{opening} {why}", advice, facts, constraint)


def taints_of(pools: Iterable[NodePool]) -> list[Json]:
    taints = dict.fromkeys(taint for pool in pools for taint in blocking_taints(pool.taints, ()))
    return [{"key": taint.key, "value": taint.value, "effect": taint.effect} for taint in taints]


def kept_out(name: str, pool: NodePool, barrier: PoolMismatch) -> str:
    wanted = barrier.wanted
    if barrier.kind == "conflict" and wanted and wanted.key == NODE_POOL and wanted.is_list:
        return f"{name} is pinned to {pools_called(wanted.values)}"
    if barrier.kind == "conflict" and wanted:
        return f"{name} needs {wanted} where {pool.name} has {pool.node_requirements[wanted.key]}"
    return {
        "undefined": f"{name} needs {wanted}, a label that {pool.name} lacks",
        "types": f"no instance type of {pool.name} has {wanted or 'all of the labels'}, which {name} needs",
        "taint": f"{name} does not tolerate the taint {barrier.taint} of {pool.name}",
        "size": f"no instance type of {pool.name} is large enough for {name}",
    }[barrier.kind]


def _phantom(
    reach: PoolReach, trap: UnlaunchableDomains, pool: NodePool, lack: Lack | None, them: str, opening: str, facts: Json
) -> Cause:
    constraint, name = trap.constraint, called(trap.constraint.subject)
    barren, allowed = listed(trap.barren), f"{trap.rule.key} In [{', '.join(trap.launchable)}]"
    why, advice = {
        "not-offered": (
            "no instance type is offered there, so it does not exist for the pool's node class",
            f"Take {barren} out of the requirements of NodePool {pool.name}, or give its node class a subnet there.",
        ),
        "no-type": (
            f"none of the instance types that suit {name} is offered there",
            f"Allow NodePool {pool.name} more instance types, or give {name} a required node affinity for {allowed}.",
        ),
        "outage": (
            "launches fail there for lack of capacity (an outage)",
            f"Use whenUnsatisfiable: ScheduleAnyway if {name} must grow through an outage, or allow more instance "
            f"types. While it lasts, a required node affinity for {allowed} frees the pods.",
        ),
        "limits": (
            f"it has reached its limits ({describe(pool.limits)})",
            f"Raise the limits of NodePool {pool.name}.",
        ),
    }[lack or "no-type"]
    text = f"{opening} NodePool {pool.name} lists {them} and cannot launch there: {why}"
    facts |= {"nodePool": pool.name, "lack": lack}
    if lack in ("not-offered", "limits"):
        field = "spec.limits" if lack == "limits" else POOL_REQUIREMENTS
        return Cause(_PHANTOM, pool.key, field, text, advice, facts, constraint)
    return Cause(_PHANTOM, constraint.subject, field_of(constraint), text, advice, facts, constraint)
