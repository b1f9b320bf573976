"""Describes what one NodePool can launch, and when its nodes can be disrupted."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.budgets import REASONS, BudgetWindow, describe_windows, hours_of, week_of
from sim.analysis.phrases import listed, pools_called
from sim.cloud.instance_types import OfferingGroup
from sim.karpenter import NodeClaimTemplate
from sim.model.labels import ZONE
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.resources import CPU, MEMORY
from sim.model.units import DOLLAR, MIB, format_amount, format_duration


def describe_pool(view: ClusterView, pool: NodePool) -> Json:
    template = NodeClaimTemplate(pool, view.provider.offerings(pool), [], view.scenario.karpenter)
    types = template.instance_types.of(template.types)
    groups = available_offering_groups(template)
    return {
        "name": pool.name,
        "instanceTypes": len(types),
        "families": sorted({found.name.partition(".")[0] for found in types}),
        "cpu": _span([found.capacity.get(CPU, 0) // 1000 for found in types]),
        "memoryMiB": _span([found.capacity.get(MEMORY, 0) // MIB for found in types]),
        "zones": sorted({group.zone for group in groups}),
        "capacityTypes": sorted({group.capacity_type for group in groups}),
        "cheapest": _cheapest(template),
        "taints": list(map(str, pool.taints)),
        "limits": {resource: format_amount(resource, limit) for resource, limit in pool.limits.items()},
        "weight": pool.weight,
        "replicas": pool.replicas if pool.static else None,
        "consolidationPolicy": pool.policy,
        "consolidateAfter": _duration(pool.consolidate_after_ms),
        "expireAfter": _duration(pool.expire_after_ms),
        "budgets": {reason: _week(view, pool, reason) for reason in REASONS},
    }


def _cheapest(template: NodeClaimTemplate) -> Json | None:
    order = template.offerings.by_price(template.requirements)
    index = next(iter(order.ranked(template.types)), None)
    if index is None:
        return None
    return {"name": template.instance_types.types[index].name, "price": order.prices[index] / DOLLAR}


def available_offering_groups(template: NodeClaimTemplate) -> list[OfferingGroup]:
    groups = template.instance_types.groups_for(template.requirements)
    return [group for group in groups if template.offerings.available[group] & template.types]


def _span(numbers: list[int]) -> list[int] | None:
    return [min(numbers), max(numbers)] if numbers else None


def _duration(length_ms: int | None) -> str:
    return "Never" if length_ms is None else format_duration(length_ms)


def _week(view: ClusterView, pool: NodePool, reason: str) -> list[Json]:
    """Each limit with its hours, in UTC. `nodes` is None where there is no limit."""
    by_limit: defaultdict[tuple[str, ...], list[BudgetWindow]] = defaultdict(list)
    for period in week_of(pool, reason, view.epoch_ms):
        by_limit[period.limits].append(period)
    return [
        {"nodes": " and ".join(limits) or None, "hours": hours_of(some), "when": describe_windows(some)}
        for limits, some in by_limit.items()
    ]


def zone_notes(view: ClusterView) -> Iterator[str]:
    """Notes on pools that lack a zone which others offer. That matters once a spread workload is pinned to one."""
    every = set(view.karpenter.domains.suppliers(ZONE))
    lacking: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, template in view.templates.items():
        if missing := every - {group.zone for group in available_offering_groups(template)}:
            lacking[tuple(sorted(missing))].append(name)
    for zones, names in lacking.items():
        yield (
            f"{pools_called(names)} cannot launch in {listed(zones)}, which Karpenter counts for every zone spread. "
            "A workload with a DoNotSchedule spread that is pinned to such a pool also needs a node affinity for "
            "its zones."
        )
