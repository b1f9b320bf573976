"""Why a static NodePool keeps a pod pending, or keeps a drifted node."""

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.causes.daemons import requested
from sim.analysis.findings.feature_gates import STATIC_POOLS, gate_off_cause
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, transient
from sim.analysis.phrases import called, counted, listed
from sim.karpenter import StaticPoolCount
from sim.model.pools import NodePool
from sim.model.resources import NODES
from sim.state.records import LivePod, StateNode

REPLICAS = "spec.replicas"


def no_room_cause(view: ClusterView, pod: LivePod, pool: NodePool) -> Cause:
    """The cause if the only pool that suits a pod is static, and has all of its replicas."""
    name, nodes = called(owner_of(pod)), StaticPoolCount.of(view.cluster, pool).active
    lead = f"NodePool {pool.name}, the only one that suits {name}, is static and launches nothing for pods"
    eligible = [node for node in nodes if node.bit & view.scheduler.eligible(pod)]
    or_dynamic = f"or add a NodePool without spec.replicas that suits {name}."
    if not all(node.initialized for node in nodes):
        return transient("starting", pool.key, f"a node of NodePool {pool.name} is starting")
    if nodes and not any(_is_large_enough(node, pod) for node in eligible):
        kinds = listed(sorted(f"{node.instance_type} in {node.zone}" for node in nodes))
        fault = f"are too small for it ({requested(pod.shape)})" if eligible else "do not meet its node requirements"
        text = f"{lead}. It takes the cheapest offering whatever the pods need, and its nodes ({kinds}) {fault}"
        advice = f"Narrow the requirements of NodePool {pool.name} to nodes that suit {name}, {or_dynamic}"
        return Cause("static-pool-unsuited", pool.key, POOL_REQUIREMENTS, text, advice)
    text = f"{lead}. It keeps {counted(pool.replicas, 'node')} (spec.replicas), with no place left for another such pod"
    advice = f"Raise spec.replicas of NodePool {pool.name}, {or_dynamic}"
    return Cause("static-pool-full", pool.key, REPLICAS, text, advice, {"replicas": pool.replicas})


def _is_large_enough(node: StateNode, pod: LivePod) -> bool:
    room, daemons = node.node.allocatable if node.node else {}, node.daemon_requested
    return all(amount + daemons.get(name, 0) <= room.get(name, 0) for name, amount in pod.shape.requests.items())


def node_limit_cause(count: StaticPoolCount, what: str) -> Cause:
    pool = count.pool
    draining = f", {count.deleting} of them draining" if count.deleting else ""
    text = (
        f"static NodePool {pool.name} has {counted(count.live + count.deleting, 'node')}{draining}, so its "
        f"limits.nodes of {pool.limits[NODES]} leaves no room for {what}"
    )
    advice = f"Raise spec.limits.nodes of NodePool {pool.name} above its spec.replicas of {pool.replicas}."
    facts = {"resource": NODES, "limit": str(pool.limits[NODES])}
    return Cause("limits", pool.key, "spec.limits.nodes", text, advice, facts)


def why_static_drift_waits(view: ClusterView, count: StaticPoolCount) -> Cause | None:
    pool = count.pool
    if len(count.active) > pool.replicas and not view.karpenter.settings.static_capacity:
        lead = f"NodePool {pool.name} replaces no node while it has more than its replicas"
        return gate_off_cause(STATIC_POOLS, view.cluster).after(lead)
    if count.live > pool.replicas:
        return transient("drifting", pool.key, f"NodePool {pool.name} is first replacing or removing other nodes")
    return None if count.headroom else node_limit_cause(count, "a replacement")
