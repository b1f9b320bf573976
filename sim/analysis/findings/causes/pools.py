"""Why a NodePool launches nothing: its limits, its requirements, or a lack of capacity."""

import re
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView
from sim.analysis.constraints.reach import PoolReach
from sim.analysis.findings.causes.launches import launch_error_cause
from sim.analysis.findings.causes.static_pools import node_limit_cause
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, transient
from sim.analysis.findings.node_classes import failed_class_cause, image_family_cause, missing_class_cause
from sim.analysis.phrases import listed
from sim.karpenter import StaticPoolCount, static_claim
from sim.model.pools import NodePool
from sim.model.timeline import NO_CAPACITY
from sim.model.units import format_amount
from sim.state.events import ProvisioningFailed

_AT_ITS_LIMITS = re.compile(
    r"(?:exceed limits for nodepool \(|limits have been exhausted for nodepool \(|resource usage exceeds limit of )"
    r"NodePool ([^);]+)"
)


def pools_at_their_limits(event: ProvisioningFailed) -> list[str]:
    """The keys of the pools that refused the pod for their limits. The event has only the text of the refusals."""
    return [f"nodepool/{name}" for name in _AT_ITS_LIMITS.findall(event.reason)]


def limits_cause(reach: PoolReach, pool: NodePool) -> Cause:
    left = reach.remaining_resources(pool)
    resource = min(left, key=lambda name: left[name] / max(1, pool.limits[name]))
    limit, used = (format_amount(resource, n) for n in (pool.limits[resource], pool.limits[resource] - left[resource]))
    text = f"NodePool {pool.name} uses {used} of its {resource} limit of {limit}, which leaves no room for another node"
    if any(claim.pool.name == pool.name for claim in reach.view.provisioning.claims):
        text = (
            f"NodePool {pool.name} has no room under its {resource} limit of {limit} beyond the nodes that it planned"
        )
    advice = f"Raise spec.limits.{resource} of NodePool {pool.name}."
    return Cause("limits", pool.key, f"spec.limits.{resource}", text, advice, {"resource": resource, "limit": limit})


def no_capacity_cause(view: ClusterView, pool: NodePool, which: str) -> Cause:
    errors = [outage.error for outage in view.cluster.outages]
    if cause := launch_error_cause(pool, errors):
        return cause
    out = view.cluster.outages or view.cluster.unavailable
    state = "is out of capacity" if out else "is missing from the zones and capacity types that are allowed"
    if codes := sorted({*errors} - {NO_CAPACITY}):
        state = f"is refused by EC2 with {listed(codes)}"
    text = f"every offering of NodePool {pool.name} {which} {state}"
    advice = f"Allow NodePool {pool.name} more instance types, zones or capacity types."
    return Cause("no-capacity", pool.key, POOL_REQUIREMENTS, text, advice)


def launches_nothing(reach: PoolReach, pool: NodePool) -> Cause:
    table, own = reach.view.provider.instance_types(pool), pool.node_requirements
    types = table.intersecting(own)
    if types and table.groups_for(own) and not table.shortfalls(types, own):
        return no_capacity_cause(reach.view, pool, "that its requirements allow")
    return empty_pool(reach.view, pool)


def empty_pool(view: ClusterView, pool: NodePool) -> Cause:
    table, own = view.provider.instance_types(pool), pool.node_requirements
    freeing = [r for r in own if table.intersecting(own.without(r.key)) and table.groups_for(own.without(r.key))]
    for requirement in freeing:
        if family := image_family_cause(view.cluster, pool, requirement):
            return family.after(f"NodePool {pool.name} can launch nothing")
    types = table.intersecting(own)
    if types and (short := table.shortfalls(types, own)):
        keys = list(short)
        why = f"too few instance types meet minValues for {listed(short)}"
        advice = f"Lower minValues, which counts only what instance types have, or widen NodePool {pool.name}."
    else:
        keys = [requirement.key for requirement in freeing]
        why = f"no instance type on offer meets its requirements ({listed(map(str, freeing)) or 'several conflict'})"
        advice = f"Widen the requirements of NodePool {pool.name}; `karpsim catalog` lists what is on offer."
    text = f"NodePool {pool.name} can launch nothing: {why}"
    return Cause("empty-pool", pool.key, POOL_REQUIREMENTS, text, advice, {"keys": keys})


def why_short_of_replicas(reach: PoolReach, pool: NodePool) -> Cause:
    """Why a static pool has fewer launched nodes than its replicas."""
    view, count = reach.view, StaticPoolCount.of(reach.view.cluster, pool)
    if pool.class_missing:
        return missing_class_cause(view.cluster, pool)
    if not pool.ready:
        text = f"NodePool {pool.name} is not Ready"
        advice = "Check the pool's conditions and its node class."
        return failed_class_cause(view.cluster, pool) or Cause("pool-unusable", pool.key, "status", text, advice)
    if count.live < pool.replicas and not count.headroom:
        return replace(node_limit_cause(count, "another"), lasting=view.at_rest or not count.deleting)
    if not static_claim(view.karpenter, pool).types:
        return launches_nothing(reach, pool)
    return transient("launching", pool.key, f"NodePool {pool.name} is about to launch a node")
