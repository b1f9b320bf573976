"""A sentence for each object of an optional feature."""

from sim.analysis.cluster_view import ClusterView
from sim.analysis.explain.buffers import explain_buffer
from sim.analysis.explain.overlays import explain_overlay
from sim.analysis.findings.blockers import Blockers
from sim.analysis.phrases import counted
from sim.cloud.provider import Provider
from sim.karpenter import StaticPoolCount
from sim.model.pools import NodePool
from sim.state.cluster import Cluster


def uses_features(cluster: Cluster) -> bool:
    return bool(cluster.overlays or cluster.buffers) or any(pool.static for pool in cluster.pools.values())


def describe_features(provider: Provider) -> list[str]:
    """What each static pool, capacity buffer and NodeOverlay does, or why it does nothing."""
    view, cluster = ClusterView(provider), provider.cluster
    blockers = Blockers(view)
    return [
        *(_static_pool(cluster, pool) for _, pool in sorted(cluster.pools.items()) if pool.static),
        *(explain_buffer(blockers, None, name).headline for name in sorted(cluster.buffers)),
        *(explain_overlay(view, None, name).headline for name in sorted(cluster.overlays)),
    ]


def _static_pool(cluster: Cluster, pool: NodePool) -> str:
    nodes = counted(StaticPoolCount.of(cluster, pool).live, "node")
    return f"NodePool {pool.name} is static, and has {nodes} for its {counted(pool.replicas, 'replica')}."
