"""Whether one node may be disrupted, and by which methods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.cargo import Cargo, Survey
from sim.kube.eviction import disruptions_allowed
from sim.model.labels import CAPACITY_TYPE, ZONE
from sim.model.pools import NodePool
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode

BlockerKind = Literal[
    "unmanaged", "starting", "leaving", "nominated", "node-annotation", "no-pool", "pod-annotation", "pdb", "pdbs"
]


class DisruptionBlocker(NamedTuple):
    """What keeps every method from a node."""

    kind: BlockerKind
    message: str
    pod: LivePod | None = None
    pdbs: tuple[str, ...] = ()


@dataclass
class Candidate:
    cluster: Cluster
    node: StateNode
    cargo: Cargo
    pool: NodePool
    price: int
    consolidatable: bool
    known: bool
    """Its instance type, zone and capacity type are known, so that it can be priced against a replacement."""

    @property
    def movable(self) -> list[LivePod]:
        return self.cargo.survey.movable

    @property
    def cost(self) -> float:
        """How disruptive its removal is."""
        return self.cargo.cost

    @cached_property
    def pod_block(self) -> DisruptionBlocker | None:
        """With a terminationGracePeriod, drift disregards this."""
        return _pod_block(self.cluster, self.cargo.survey)

    @property
    def is_empty(self) -> bool:
        return self.consolidatable and self.cost <= 1 and self.pod_block is None

    @property
    def is_drifted(self) -> bool:
        claim = self.node.claim
        return claim is not None and self.node.drifted and (claim.grace_ms is not None or self.pod_block is None)

    @property
    def is_underutilized(self) -> bool:
        allowed = self.consolidatable and self.pool.policy != "WhenEmpty" and self.pod_block is None
        return allowed and self.known and self.cost > 1


def assess(karpenter: KarpenterContext, node: StateNode, cargo: Cargo) -> Candidate | DisruptionBlocker:
    cluster = karpenter.cluster
    if block := _node_block(cluster, node):
        return block
    pool = cluster.pools.get(node.pool)
    if pool is None or pool.static or not (table := karpenter.provider.table(pool)).types:
        return DisruptionBlocker("no-pool", f"NodePool {node.pool} is missing, static, or has no instance types")
    known = node.offering[0] in table.index and ZONE in node.labels and CAPACITY_TYPE in node.labels
    price = table.price_of(*node.offering) or 0
    return Candidate(cluster, node, cargo, pool, price, _is_consolidatable(cluster, node, pool), known)


def _node_block(cluster: Cluster, state: StateNode) -> DisruptionBlocker | None:
    if state.claim is None:
        return DisruptionBlocker("unmanaged", "node isn't managed by Karpenter")
    if state.node is None or not state.initialized:
        return DisruptionBlocker("starting", "node isn't initialized")
    if state.leaving:
        return DisruptionBlocker("leaving", "node is deleting or marked for deletion")
    if state.awaited or cluster.now_ms < state.nominated_until_ms:
        return DisruptionBlocker("nominated", "node is nominated for a pending pod")
    if (state.node if state.registered else state.claim).do_not_disrupt:
        return DisruptionBlocker("node-annotation", "node has the karpenter.sh/do-not-disrupt annotation")
    return None


def _pod_block(cluster: Cluster, survey: Survey) -> DisruptionBlocker | None:
    """One allowed disruption admits a node with any number of pods under that PDB."""
    if survey.protected:
        pod = survey.protected[0]
        return DisruptionBlocker("pod-annotation", f"pod {pod.key} has the karpenter.sh/do-not-disrupt annotation", pod)
    for pdbs, pod in survey.guarded.items():
        if len(pdbs) > 1:
            names = tuple(sorted(pdb.spec.name for pdb in pdbs))
            return DisruptionBlocker("pdbs", f"eviction does not support multiple PDBs: {', '.join(names)}", pod, names)
        if not disruptions_allowed(cluster, pdbs[0]):
            return DisruptionBlocker("pdb", f"PDB {pdbs[0].spec.name} allows no disruption", pod, (pdbs[0].spec.name,))
    return None


def quiet_at_ms(cluster: Cluster, node: StateNode) -> int:
    """When its `consolidateAfter` runs out, or ran out. Long ago if it has none to wait for."""
    pool, claim = cluster.pools.get(node.pool), node.claim
    if pool is None or claim is None or claim.initialized_ms is None or not pool.consolidate_after_ms:
        return -FOREVER
    since_ms = claim.initialized_ms if node.last_pod_event_ms is None else node.last_pod_event_ms
    return since_ms + pool.consolidate_after_ms


def _is_consolidatable(cluster: Cluster, node: StateNode, pool: NodePool) -> bool:
    if pool.consolidate_after_ms is None or node.claim is None:
        return False
    return node.claim.consolidatable if cluster.as_given else quiet_at_ms(cluster, node) <= cluster.now_ms
