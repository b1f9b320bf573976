"""Why a pod cannot be scheduled."""

from collections.abc import Sequence
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.counts import Constraint, sources_of
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.analysis.constraints.unlaunchable import unlaunchable_domains_of
from sim.analysis.findings.causes.daemons import daemons_on, port_conflict, requested, uncounted_daemon
from sim.analysis.findings.causes.domains import unlaunchable_cause
from sim.analysis.findings.causes.no_pool import no_pool_cause
from sim.analysis.findings.causes.node_sizes import hidden_room_cause, largest_requests
from sim.analysis.findings.causes.pools import launches_nothing, limits_cause, no_capacity_cause
from sim.analysis.findings.causes.topology import topology_cause
from sim.analysis.findings.causes.volumes import is_tied_by_volumes, stranded_volume_cause, volume_cause
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, pod_spec, transient
from sim.analysis.phrases import called, counted
from sim.karpenter import Refusal
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.state.records import LivePod, StateNode

_MOST_RELEVANT_FIRST = ("limits", "volume", "topology", "offering")
_FOR_LACK_OF_ROOM = ("anti-affinity", "limits", "min-domains")


def why_unschedulable(reach: PoolReach, pod: LivePod, refusals: Sequence[Refusal]) -> Cause:
    """The root cause among Karpenter's refusals of a pod. Refusals by pools that it could never use are ignored."""
    owner = owner_of(pod)
    first = refusals[0]
    needs = PoolNeeds.of(pod.shape)
    if first.kind in ("ignored", "devices"):
        text = f"Karpenter will not launch a node for {called(owner)}: {first.detail}"
        return Cause("ignored", owner, pod_spec(owner), text, f"Correct {called(owner)}.")
    if first.kind == "uninitialized":
        return transient("starting", f"node/{first.key}", f"its pods would go to node {first.key}, which is starting")
    pools = {pool.name: pool for pool in reach.open_pools(needs)}
    relevant = [refusal for refusal in refusals if refusal.pool in pools]
    if not relevant:
        return launches_nothing(reach, next(iter(pools.values()))) if pools else no_pool_cause(reach, pod, needs)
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
    wanted = reach.view.new_node_requirements(template, pod)
    has_a_type = bool(template.fitting({}, pod.shape.requests) & template.offerings.launchable(wanted))
    if refusal.kind == "limits" or (pool.limits and has_a_type and refusal.kind in ("resources", "types", "offering")):
        return _daemon_in_the_way(reach.view, pod, pool) or limits_cause(reach, pool)
    is_tied = is_tied_by_volumes(reach.view, pod)
    if refusal.kind == "topology" or (refusal.constraint and has_a_type and not is_tied):
        return topology_cause(reach, pod, refusal, _constraint_behind(pod, refusal))
    if refusal.kind == "volume" or (refusal.kind == "offering" and has_a_type and is_tied):
        return volume_cause(reach.view, pod, pool)
    if refusal.kind == "offering" or (not has_a_type and reach.view.cluster.outages):
        return no_capacity_cause(reach.view, pool, f"that suits {called(owner)}")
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


def _daemon_in_the_way(view: ClusterView, pod: LivePod, pool: NodePool) -> Cause | None:
    """The cause if the pool is full of nodes that were launched for this pod, where a DaemonSet took its room."""
    for node in view.cluster.nodes.of(view.scheduler.eligible(pod)):
        if node.pool == pool.name and node.pods and all(other.shape.is_daemon for other in node.pods.values()):
            return uncounted_daemon(view, pool.name, map(owner_of, node.pods.values()))
    return None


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
