"""A cluster at one instant, in brief: its nodes with their use, price and pods, and what is pending."""

from sim.analysis.summary import seconds
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.state.cluster import Cluster
from sim.state.pending import pending_pods
from sim.state.records import LivePod, StateNode


def state_table(cluster: Cluster, discount: float = 0) -> Json:
    """The nodes and pending pods of a cluster. Only Karpenter's instances have a price; the total is discounted."""
    nodes = [_node(node, cluster.now_ms) for node in sorted(cluster.nodes, key=lambda node: (node.pool, node.id))]
    return {
        "atSeconds": seconds(cluster.now_ms),
        "costHourly": round(sum(node["price"] or 0 for node in nodes) * (1 - discount), 6),
        "nodes": nodes,
        "pending": [_pending(pod, cluster.now_ms) for pod in pending_pods(cluster)],
    }


def _node(node: StateNode, now_ms: int) -> Json:
    oldest, newest = node.claim or node.node, node.node or node.claim
    assert oldest and newest
    instance_type, zone, capacity_type = node.offering
    return {
        "name": node.id,
        "nodeName": node.node.name if node.node else None,
        "nodePool": node.pool,
        "instanceType": instance_type,
        "zone": zone,
        "capacityType": capacity_type,
        "status": _status(node),
        "ageSeconds": seconds(now_ms - oldest.created_ms),
        "price": node.price / DOLLAR if node.is_billed else None,
        "allocatable": dict(newest.allocatable),
        "requested": {name: amount for name, amount in node.requested.items() if amount},
        "pods": sorted(node.pods),
    }


def _status(node: StateNode) -> list[str]:
    """A node's lifecycle stage, followed by any of unhealthy, drifted, disrupting and cordoned."""
    stages = {
        "terminating": bool(node.claim and node.claim.terminating),
        "draining": node.deleting or node.draining,
        "launching": not node.launched,
        "stalled": node.stalled,
        "starting": not node.initialized,
        "not-ready": bool(node.node and not node.node.ready),
        "ready": True,
    }
    marks = {
        "unhealthy": bool(node.node and node.node.faults and node.initialized) or node.impaired_since_ms is not None,
        "drifted": node.drifted,
        "disrupting": node.command is not None and not node.deleting,
        "cordoned": bool(node.node and node.node.cordoned),
    }
    return [next(stage for stage, holds in stages.items() if holds), *(mark for mark, holds in marks.items() if holds)]


def _pending(pod: LivePod, now_ms: int) -> Json:
    return {
        "name": pod.key,
        "owner": pod.spec.owner,
        "waitSeconds": seconds(now_ms - max(0, pod.spec.created_ms)),
        "reason": pod.refusal or f"waits for {_awaited(pod)}",
    }


def _awaited(pod: LivePod) -> str:
    if pod.lacks_address:
        return "an IP address"
    if pod.shape.gated:
        return "its scheduling gates"
    return f"node {pod.nominated_to}" if pod.nominated_to else "a node"
