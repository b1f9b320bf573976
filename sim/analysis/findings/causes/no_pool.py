"""Why no NodePool can take a pod."""

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.constraints.reach import PoolMismatch, PoolNeeds, PoolReach
from sim.analysis.findings.causes.domains import describe_mismatch, taints_of
from sim.analysis.findings.causes.node_sizes import hidden_room_cause, largest_requests
from sim.analysis.findings.causes.pools import why_short_of_replicas
from sim.analysis.findings.causes.static_pools import no_room_cause
from sim.analysis.findings.causes.taints import misplaced_startup_taints, misplaced_taint_cause
from sim.analysis.findings.feature_gates import STATIC_POOLS, gate_off_cause
from sim.analysis.findings.finding import PLATFORM_LABELS, Cause, pod_field
from sim.analysis.findings.node_classes import failed_class_cause, image_family_cause, missing_class_cause
from sim.analysis.phrases import called, listed
from sim.karpenter import missing_static_nodes
from sim.kube.filters import blocking_taints
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.units import format_amount
from sim.state.records import LivePod

_NEAREST_FIRST = ("size", "taint", "types", "undefined", "conflict")


def no_pool_cause(reach: PoolReach, pod: LivePod, needs: PoolNeeds) -> Cause:
    """The cause if no pool can take a pod. It names the mismatch with the pool that comes closest."""
    owner = owner_of(pod)
    name, pools = called(owner), reach.view.cluster.pools.values()
    mismatches = [(pool, mismatch) for pool in pools if (mismatch := reach.mismatch(needs, pool))]
    if suitable := next((pool for pool in pools if not reach.mismatch(needs, pool)), None):
        return _why_pool_is_unusable(reach, pod, suitable)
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


def _why_pool_is_unusable(reach: PoolReach, pod: LivePod, pool: NodePool) -> Cause:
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


def _unusable(pool: NodePool, name: str) -> Cause:
    if pool.deleting:
        state, advice = "is being deleted", f"Add a NodePool that suits {name}."
    else:
        state, advice = "is not Ready", "Check the pool's conditions and its node class."
    text = f"NodePool {pool.name}, the only one that suits {name}, {state} and so launches nothing for pods"
    return Cause("pool-unusable", pool.key, "status", text, advice)
