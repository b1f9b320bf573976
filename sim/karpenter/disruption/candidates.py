"""Whether one node may be disrupted at all. Each method then applies a test of its own."""

from typing import Literal, Protocol

from msgspec import Struct

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidate_pods import CandidatePods
from sim.karpenter.disruption.pod_blocks import PodBlocks
from sim.model.labels import CAPACITY_TYPE, ZONE
from sim.model.pools import NodePool
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode

BlockerKind = Literal[
    "unmanaged", "starting", "leaving", "nominated", "node-annotation", "no-pool", "pod-annotation", "pdb", "pdbs"
]


class DisruptionBlocker(Struct, frozen=True):
    """A reason that a node cannot be disrupted."""

    kind: BlockerKind
    message: str
    pod: LivePod | None = None
    pdbs: tuple[str, ...] = ()


class CandidateSource(Protocol):
    """What a candidate reads when it is asked about its pods."""

    pod_blocks: PodBlocks

    def pods_of(self, node: StateNode) -> CandidatePods: ...


class Candidate(Struct, eq=False):
    """An initialized node of a NodePool that nothing on the node itself protects. Its pods may still block it."""

    node: StateNode
    pool: NodePool
    price: int
    consolidatable: bool
    """Its `consolidateAfter` has run out."""
    has_known_offering: bool
    """Its instance type, zone and capacity type are known, so it can be priced against a replacement."""
    tie_break: int
    """A random number that orders candidates which are otherwise equal."""
    _source: CandidateSource
    _pods: CandidatePods | None = None

    @property
    def pods(self) -> CandidatePods:
        """They are read only when a method asks, since most nodes that change are within `consolidateAfter`."""
        if self._pods is None:
            self._pods = self._source.pods_of(self.node)
        return self._pods

    @property
    def cost(self) -> float:
        """How disruptive it is to remove. It is 1 for a node with no pod that counts."""
        return self.pods.cost

    @property
    def is_blocked_by_pods(self) -> bool:
        """A PDB that allows one disruption lets a node go, however many of its pods that PDB covers."""
        pods = self.pods
        return pods.always_block or not self._source.pod_blocks.closed_pdbs.isdisjoint(pods.pdbs)

    @property
    def pod_blocker(self) -> DisruptionBlocker | None:
        """The first pod that blocks it, and why."""
        if self.pods.protected:
            pod = self.pods.protected[0]
            message = f"pod {pod.key} has the karpenter.sh/do-not-disrupt annotation"
            return DisruptionBlocker("pod-annotation", message, pod)
        for pdbs, pod in self.pods.guarded.items():
            if len(pdbs) > 1:
                names = tuple(sorted(pdb.spec.name for pdb in pdbs))
                message = f"eviction does not support multiple PDBs: {', '.join(names)}"
                return DisruptionBlocker("pdbs", message, pod, names)
            if pdbs[0] in self._source.pod_blocks.closed_pdbs:
                name = pdbs[0].spec.name
                return DisruptionBlocker("pdb", f"PDB {name} allows no disruption", pod, (name,))
        return None


def new_candidate(
    karpenter: KarpenterContext, node: StateNode, tie_break: int, source: CandidateSource
) -> Candidate | DisruptionBlocker:
    cluster = karpenter.cluster
    if blocker := _node_blocker(cluster, node):
        return blocker
    pool = cluster.pools.get(node.pool)
    if pool is None or not (instance_types := karpenter.instance_types[pool]).types:
        return DisruptionBlocker("no-pool", f"NodePool {node.pool} is missing or has no instance types")
    is_known = node.offering[0] in instance_types.index and ZONE in node.labels and CAPACITY_TYPE in node.labels
    if not is_known and not cluster.behavior.drifts_unlisted_types:
        return DisruptionBlocker("no-pool", f"NodePool {node.pool} does not list the node's instance type")
    price = instance_types.price_of(*node.offering) or 0
    return Candidate(node, pool, price, _is_consolidatable(cluster, node, pool), is_known, tie_break, source)


def _node_blocker(cluster: Cluster, state: StateNode) -> DisruptionBlocker | None:
    if state.claim is None:
        return DisruptionBlocker("unmanaged", "node isn't managed by Karpenter")
    if state.node is None or not state.initialized:
        return DisruptionBlocker("starting", "node isn't initialized")
    if state.marked_for_deletion:
        return DisruptionBlocker("leaving", "node is deleting or marked for deletion")
    if state.awaited or cluster.now_ms < state.nominated_until_ms:
        return DisruptionBlocker("nominated", "node is nominated for a pending pod")
    if (state.node if state.registered else state.claim).do_not_disrupt:
        return DisruptionBlocker("node-annotation", "node has the karpenter.sh/do-not-disrupt annotation")
    return None


def consolidatable_at_ms(cluster: Cluster, node: StateNode) -> int:
    """When the node's `consolidateAfter` runs out, or ran out. If it has none to wait for, that was long ago."""
    pool, claim = cluster.pools.get(node.pool), node.claim
    if pool is None or claim is None or claim.initialized_ms is None or not pool.consolidate_after_ms:
        return -FOREVER
    since_ms = claim.initialized_ms if node.last_pod_event_ms is None else node.last_pod_event_ms
    return since_ms + pool.consolidate_after_ms


def _is_consolidatable(cluster: Cluster, node: StateNode, pool: NodePool) -> bool:
    if pool.static or pool.consolidate_after_ms is None or node.claim is None:
        return False
    return node.claim.consolidatable if cluster.as_given else consolidatable_at_ms(cluster, node) <= cluster.now_ms
