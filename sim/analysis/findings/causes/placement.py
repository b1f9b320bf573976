"""Why a pod cannot be scheduled."""

from collections.abc import Sequence
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.counts import Constraint, sources_of
from sim.analysis.constraints.reach import PoolMismatch, PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import unlaunchable_domains_of
from sim.analysis.findings.causes.daemons import daemons_on, port_conflict, requested, uncounted_daemon
from sim.analysis.findings.causes.domains import describe_mismatch, taints_of, unlaunchable_cause
from sim.analysis.findings.causes.launches import launch_error_cause
from sim.analysis.findings.causes.node_sizes import hidden_room_cause, largest_requests
from sim.analysis.findings.causes.static_pools import no_room_cause, node_limit_cause
from sim.analysis.findings.causes.taints import misplaced_startup_taints, misplaced_taint_cause
from sim.analysis.findings.causes.topology import topology_cause
from sim.analysis.findings.causes.volumes import is_tied_by_volumes, stranded_volume_cause, volume_cause
from sim.analysis.findings.feature_gates import STATIC_POOLS, gate_off_cause
from sim.analysis.findings.finding import PLATFORM_LABELS, POOL_REQUIREMENTS, Cause, pod_field, pod_spec, transient
from sim.analysis.findings.node_classes import failed_class_cause, image_family_cause, missing_class_cause
from sim.analysis.phrases import called, counted, listed
from sim.karpenter import Refusal, StaticPoolCount, missing_static_nodes, static_claim
from sim.kube.filters import blocking_taints
from sim.model.plain import Json
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.timeline import NO_CAPACITY
from sim.model.units import format_amount
from sim.state.records import LivePod, StateNode

_NEAREST_FIRST = ("size", "taint", "types", "undefined", "conflict")
_MOST_RELEVANT_FIRST = ("limits", "volume", "topology", "offering")
_FOR_LACK_OF_ROOM = ("anti-affinity", "limits", "min-domains")


def why_unschedulable(reach: PoolReach, pod: LivePod, refusals: Sequence[Refusal]) -> Cause:
    """The root cause among Karpenter's refusals of a pod. Refusals by pools that it could never use are ignored."""
    owner, first, needs = owner_of(pod), refusals[0], PoolNeeds.of(pod.shape)
    if first.kind in ("ignored", "devices"):
        text = f"Karpenter will not launch a node for {called(owner)}: {first.detail}"
        return Cause("ignored", owner, pod_spec(owner), text, f"Correct {called(owner)}.")
    if first.kind == "uninitialized":
        return transient("starting", f"node/{first.key}", f"its pods would go to node {first.key}, which is starting")
    pools = {pool.name: pool for pool in reach.open_pools(needs)}
    relevant = [refusal for refusal in refusals if refusal.pool in pools]
    if not relevant:
        return launches_nothing(reach, next(iter(pools.values()))) if pools else _no_pool(reach, pod, needs)
    if stranded := stranded_volume_cause(reach.view, pod, pools.values()):
        return stranded
    for refusal in relevant:
        if cause := _unlaunchable_domain_cause(reach, pod, refusal):
            return cause
    ranked = (refusal for kind in _MOST_RELEVANT_FIRST for refusal in relevant if refusal.kind == kind)
    refusal = next(ranked, relevant[0])
    hidden = (hidden_room_cause(reach.view, pod, pools[one.pool]) for one in relevant if refusal.kind == "resources")
    return next(filter(None, hidden), None) or _refused(reach, pod, refusal, pools[refusal.pool])


def _constraint_behind(pod: LivePod, refusal: Refusal) -> Constraint | None:
    """The pod's own constraint that caused a refusal. The refusal may carry another workload's identical one."""
    rule, sources = refusal.constraint, sources_of(pod.shape)
    if rule is None or rule.inverse:
        return None
    alike = [i for i, own in enumerate(sources) if type(own) is type(rule.source) and own.key == rule.key]
    index = sources.index(rule.source) if rule.source in sources else next(iter(alike), None)
    return None if index is None else Constraint(owner_of(pod), index, pod.shape)


def _unlaunchable_domain_cause(reach: PoolReach, pod: LivePod, refusal: Refusal) -> Cause | None:
    constraint = _constraint_behind(pod, refusal)
    spread = unlaunchable_domains_of(reach, constraint) if constraint else None
    if spread and refusal.counts and spread.lowest(refusal.counts):
        return unlaunchable_cause(reach, spread, refusal.counts)
    return None


def _refused(reach: PoolReach, pod: LivePod, refusal: Refusal, pool: NodePool) -> Cause:
    owner, template = owner_of(pod), reach.view.templates[pool.name]
    wanted = template.requirements & reach.view.karpenter.pod_data[pod.shape].relaxations[-1].strict_requirements
    has_a_type = bool(template.fitting({}, pod.shape.requests) & template.offerings.launchable(wanted))
    if refusal.kind == "limits" or (pool.limits and has_a_type and refusal.kind in ("resources", "types", "offering")):
        return _daemon_in_the_way(reach.view, pod, pool) or limits_cause(reach, pool)
    is_tied = is_tied_by_volumes(reach.view, pod)
    if refusal.kind == "topology" or (refusal.constraint and has_a_type and not is_tied):
        return topology_cause(reach, pod, refusal, _constraint_behind(pod, refusal))
    if refusal.kind == "volume" or (refusal.kind == "offering" and has_a_type and is_tied):
        return volume_cause(reach.view, pod, pool)
    if refusal.kind == "offering" or (not has_a_type and reach.view.cluster.outages):
        return _no_capacity(reach.view, pool, f"that suits {called(owner)}")
    if refusal.kind == "reservation":
        return transient(
            "reservation", pool.key, f"the reservations of NodePool {pool.name} are already assigned to other pods"
        )
    daemons = daemons_on(reach.view, pool.name)
    if refusal.kind == "ports" and (conflict := port_conflict(owner, pod.shape, daemons)):
        return conflict
    why, advice = _unsuited(pod, refusal, pool, daemons)
    facts = {"largestRequests": largest_requests(reach.view, pod, pool)} if refusal.kind == "resources" else {}
    text = f"NodePool {pool.name} cannot launch a node: {why}"
    return Cause(refusal.kind, pool.key, POOL_REQUIREMENTS, text, advice, facts)


def _unsuited(pod: LivePod, refusal: Refusal, pool: NodePool, daemons: dict[str, PodShape]) -> tuple[str, str]:
    """Why no new node of the pool suits the pod, and the advice."""
    name = called(owner_of(pod))
    if refusal.kind == "min-values":
        why = f"too few of its instance types suit {name} to meet minValues for {refusal.key}"
        return why, "Lower minValues, allow more instance types, or set minValuesPolicy to BestEffort."
    if refusal.kind == "ports":
        return f"a DaemonSet uses a host port that {name} needs on every node", "Give one of the two another hostPort."
    if refusal.kind == "resources":
        why = f"none of its instance types has room for {name} ({requested(pod.shape)}) beside the DaemonSets"
        if largest := next(iter(daemons), None):
            why += f", of which the largest is {called(largest)} ({requested(daemons[largest])})"
        return why, f"Allow NodePool {pool.name} larger instance types, or lower the requests."
    return str(refusal), f"Widen the requirements of NodePool {pool.name}."


def in_a_surge(pod: LivePod, cause: Cause) -> Cause:
    """Adds to a cause that the pod is a rollout's surge pod, if that is why there is no room for it."""
    workload = pod.workload
    if workload is None or workload.kind != "Deployment" or cause.kind not in _FOR_LACK_OF_ROOM:
        return cause
    if workload.active <= workload.desired or workload.ready < workload.desired:
        return cause
    name = called(workload.key)
    lead = (
        f"the rollout of {name} cannot remove an old pod until a new one is ready, and the new one cannot be scheduled"
    )
    advice = f"Give the rollout of {name} maxSurge: 0 and maxUnavailable: 1. {cause.advice}"
    return replace(cause.after(lead), advice=advice, facts=cause.facts | {"surge": workload.key})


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


def _daemon_in_the_way(view: ClusterView, pod: LivePod, pool: NodePool) -> Cause | None:
    """The cause if the pool is full of nodes that were launched for this pod, where a DaemonSet took its room."""
    for node in view.cluster.nodes.of(view.scheduler.eligible(pod)):
        if node.pool == pool.name and node.pods and all(other.shape.is_daemon for other in node.pods.values()):
            return uncounted_daemon(view, pool.name, map(owner_of, node.pods.values()))
    return None


def _no_capacity(view: ClusterView, pool: NodePool, which: str) -> Cause:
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
        return _no_capacity(reach.view, pool, "that its requirements allow")
    return empty_pool(reach.view, pool)


def empty_pool(view: ClusterView, pool: NodePool) -> Cause:
    table, own = view.provider.instance_types(pool), pool.node_requirements
    freeing = [r for r in own if table.intersecting(own.without(r.key)) and table.groups_for(own.without(r.key))]
    for requirement in freeing:
        if family := image_family_cause(view.cluster, pool, requirement):
            return family.after(f"NodePool {pool.name} can launch nothing")
    types = table.intersecting(own)
    if types and (short := table.shortfalls(types, own)):
        keys, why = list(short), f"too few instance types meet minValues for {listed(short)}"
        advice = f"Lower minValues, which counts only what instance types have, or widen NodePool {pool.name}."
    else:
        keys = [requirement.key for requirement in freeing]
        why = f"no instance type on offer meets its requirements ({listed(map(str, freeing)) or 'several conflict'})"
        advice = f"Widen the requirements of NodePool {pool.name}; `karpsim catalog` lists what is on offer."
    text = f"NodePool {pool.name} can launch nothing: {why}"
    return Cause("empty-pool", pool.key, POOL_REQUIREMENTS, text, advice, {"keys": keys})


def _no_pool(reach: PoolReach, pod: LivePod, needs: PoolNeeds) -> Cause:
    """The cause if no pool can take a pod. It names the mismatch with the pool that comes closest."""
    owner = owner_of(pod)
    name, pools = called(owner), reach.view.cluster.pools.values()
    mismatches = [(pool, mismatch) for pool in pools if (mismatch := reach.mismatch(needs, pool))]
    if idle := next((pool for pool in pools if not reach.mismatch(needs, pool)), None):
        return _why_idle(reach, pod, idle)
    if not mismatches:
        return _without_pools(reach.view, owner)
    mismatches.sort(key=lambda pair: _NEAREST_FIRST.index(pair[1].kind))
    if cause := _setting_behind(reach.view, pod, mismatches):
        return cause
    pool, mismatch = mismatches[0]
    nearest = (describe_mismatch(name, *pair) for pair in mismatches if pair[1].kind == mismatch.kind)
    text = f"no NodePool can take {name}: {listed(nearest, most=2)}"
    if taint := mismatch.taint:
        advice = f"Give {name} a toleration for {taint}, or add a NodePool without that taint."
        facts: Json = {"nodePool": pool.name, "taints": taints_of([pool])}
        return Cause("taint", owner, pod_field(owner, "tolerations"), text, advice, facts)
    if mismatch.kind == "size":
        size = ", ".join(f"{r}={format_amount(r, n)}" for r, n in sorted(needs.requests.items()) if r != "pods")
        advice = f"Allow NodePool {pool.name} instance types with room for {size}, or lower the requests of {name}."
        facts = {"nodePool": pool.name, "largestRequests": largest_requests(reach.view, pod, pool)}
        return Cause("too-large", owner, pod_field(owner, "containers"), f"{text} ({size})", advice, facts)
    key = mismatch.wanted.key if mismatch.wanted else ""
    field = pod_field(owner, "nodeSelector" if key in needs.rule.labels else "affinity.nodeAffinity")
    advice = f"Correct what {name} requires of {key or 'its nodes'}, or add a NodePool that provides it."
    if key in PLATFORM_LABELS:
        advice = f"Add a NodePool that provides {mismatch.wanted}, which the images of {name} may need."
    values = sorted(mismatch.wanted.values) if mismatch.wanted and mismatch.wanted.is_list else []
    return Cause("selector", owner, field, text, advice, {"nodePool": pool.name, "label": key, "values": values})


def _without_pools(view: ClusterView, owner: str) -> Cause:
    for one in view.scenario.unsupported:
        if one.rejected and one.object.startswith("nodepool/"):
            text = f"there is no NodePool, because the API server refuses {called(one.object)}"
            advice = f"Upgrade Karpenter to {one.since} or later, or do without {one.what} in {called(one.object)}."
            return Cause("no-pool", owner, "", text, advice)
    return Cause("no-pool", owner, "", "there is no NodePool", "Add a NodePool.")


def _setting_behind(view: ClusterView, pod: LivePod, mismatches: list[tuple[NodePool, PoolMismatch]]) -> Cause | None:
    """The cause if a pool would suit the pod but for a likely mistake in its taints or its node class.

    The mismatches are in order, the nearest first. A pool with other taints too is meant for other pods.
    """
    tolerations, nearest = pod.shape.tolerations, mismatches[0][1].kind
    for pool, mismatch in mismatches:
        cause = None
        if mismatch.kind == "size":
            cause = hidden_room_cause(view, pod, pool)
        elif mismatch.kind == "taint" and (taints := misplaced_startup_taints(view, pool, tolerations)):
            is_all = len(taints) == len(blocking_taints(pool.taints, tolerations))
            cause = misplaced_taint_cause(pool, taints) if is_all or len(mismatches) == 1 else None
        elif mismatch.kind == nearest == "types" and mismatch.wanted:
            family = image_family_cause(view.cluster, pool, mismatch.wanted)
            cause = family and family.after(f"{called(owner_of(pod))} cannot use NodePool {pool.name}")
        if cause:
            return cause
    return None


def _why_idle(reach: PoolReach, pod: LivePod, pool: NodePool) -> Cause:
    """Why the only pool that suits a pod launches nothing for it."""
    view = reach.view
    if pool.class_missing:
        return missing_class_cause(view.cluster, pool)
    if not pool.static or not pool.can_launch:
        failed = None if pool.deleting else failed_class_cause(view.cluster, pool)
        return failed or _unusable(pool, called(owner_of(pod)))
    if not view.karpenter.settings.static_capacity:
        return gate_off_cause(STATIC_POOLS, view.cluster)
    if pool.name in missing_static_nodes(view.karpenter):
        return why_short_of_replicas(reach, pool)
    return no_room_cause(view, pod, pool)


def why_short_of_replicas(reach: PoolReach, pool: NodePool) -> Cause:
    """Why a static pool has fewer launched nodes than its replicas."""
    view, count = reach.view, StaticPoolCount.of(reach.view.cluster, pool)
    if pool.class_missing:
        return missing_class_cause(view.cluster, pool)
    if not pool.ready:
        text, advice = f"NodePool {pool.name} is not Ready", "Check the pool's conditions and its node class."
        return failed_class_cause(view.cluster, pool) or Cause("pool-unusable", pool.key, "status", text, advice)
    if count.live < pool.replicas and not count.headroom:
        return replace(node_limit_cause(count, "another"), lasting=view.at_rest or not count.deleting)
    if not static_claim(view.karpenter, pool).types:
        return launches_nothing(reach, pool)
    return transient("launching", pool.key, f"NodePool {pool.name} is about to launch a node")


def _unusable(pool: NodePool, name: str) -> Cause:
    if pool.deleting:
        state, advice = "is being deleted", f"Add a NodePool that suits {name}."
    else:
        state, advice = "is not Ready", "Check the pool's conditions and its node class."
    text = f"NodePool {pool.name}, the only one that suits {name}, {state} and so launches nothing for pods"
    return Cause("pool-unusable", pool.key, "status", text, advice)


def why_not_bound(view: ClusterView, pod: LivePod, node: StateNode) -> Cause:
    """Why kube-scheduler does not bind a pod that Karpenter expects to fit an existing node."""
    owner = owner_of(pod)
    rejections = view.scheduler.rejections(pod)
    reason = next((reason for reason, nodes in rejections.items() if node in nodes), "is not Ready")
    text = (
        f"Karpenter expects {called(owner)} to fit node {node.name}, so it launches nothing. But kube-scheduler "
        f"finds that the node {reason.replace('were', 'was', 1)}"
    )
    advice = "Relax that constraint, or express it in a way that Karpenter also checks."
    facts = {"rejections": {reason: counted(len(nodes), "node") for reason, nodes in rejections.items()}}
    return Cause("schedulers-disagree", owner, pod_spec(owner), text, advice, facts)
