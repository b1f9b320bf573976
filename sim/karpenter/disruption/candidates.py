"""Whether one node may be disrupted, and by which methods."""

from collections.abc import KeysView
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sim.karpenter.context import Karpenter
from sim.karpenter.movable import can_move_now, guarding_pdbs, is_protected, is_reschedulable
from sim.karpenter.scheduling.solver import queue_order
from sim.kube.eviction import disruptions_allowed
from sim.model.labels import CAPACITY_TYPE, ZONE
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.units import FOREVER
from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode
from sim.state.selection import PodQuery

BlockKind = Literal[
    "unmanaged", "starting", "leaving", "nominated", "node-annotation", "no-pool", "pod-annotation", "pdb", "pdbs"
]


class Block(NamedTuple):
    """What keeps every method from a node."""

    kind: BlockKind
    message: str
    pod: LivePod | None = None
    pdbs: tuple[str, ...] = ()


@dataclass
class Candidate:
    node: StateNode
    pool: NodePool
    price: int
    cost: float
    """How disruptive its removal is: 1, and the positive eviction costs of its pods."""
    has_pods: bool
    """Any that would be rescheduled."""
    movable: list[LivePod]
    consolidatable: bool
    known: bool
    """Its instance type, zone and capacity type are known, so that it can be priced against a replacement."""
    pod_block: Block | None
    """With a terminationGracePeriod, drift disregards this."""
    _moving: dict[PodQuery, int | None] = field(default_factory=dict)

    @cached_property
    def shapes(self) -> KeysView[PodShape]:
        return dict.fromkeys([pod.shape for pod in self.movable]).keys()

    @cached_property
    def by_shape(self) -> dict[PodShape, list[LivePod]]:
        """The movable pods that shortcuts can reason about, largest first.

        A pod that has yet to start may ignore shields, and the solver may forget the rules of one with volumes.
        """
        found: dict[PodShape, list[LivePod]] = {}
        for pod in self.queue:
            if not pod.phase_pending and not pod.spec.volumes:
                found.setdefault(pod.shape, []).append(pod)
        return found

    @cached_property
    def queue(self) -> list[LivePod]:
        """The movable pods, in the order in which the solver takes them."""
        return sorted(self.movable, key=queue_order)

    def count_moving(self, query: PodQuery) -> int | None:
        """The matching pods that its removal takes out of a group's count. None if that depends on their volumes."""
        if query not in self._moving:
            pods = [pod for pod in self.movable if pod.active and query.matches(pod.shape)]
            self._moving[query] = None if any(pod.spec.volumes for pod in pods) else len(pods)
        return self._moving[query]

    @property
    def is_empty(self) -> bool:
        return self.pod_block is None and self.consolidatable and self.cost <= 1

    @property
    def is_drifted(self) -> bool:
        claim = self.node.claim
        return claim is not None and self.node.drifted and (self.pod_block is None or claim.grace_ms is not None)

    @property
    def is_underutilized(self) -> bool:
        allowed = self.pod_block is None and self.consolidatable and self.pool.policy != "WhenEmpty"
        return allowed and self.known and self.cost > 1


def assess(karpenter: Karpenter, node: StateNode) -> Candidate | Block:
    cluster = karpenter.cluster
    if block := _node_block(cluster, node):
        return block
    pool = cluster.pools.get(node.pool)
    if pool is None or pool.static or not (table := karpenter.provider.table(pool)).types:
        return Block("no-pool", f"NodePool {node.pool} is missing, static, or has no instance types")
    pods = list(filter(is_reschedulable, node.pods.values()))
    return Candidate(
        node,
        pool,
        price=table.price_of(*node.offering) or 0,
        cost=disruption_cost(pods),
        has_pods=bool(pods),
        movable=[pod for pod in pods if can_move_now(cluster, pod)],
        consolidatable=_is_consolidatable(cluster, node, pool),
        known=node.offering[0] in table.index and ZONE in node.labels and CAPACITY_TYPE in node.labels,
        pod_block=_pod_block(cluster, node),
    )


def disruption_cost(pods: list[LivePod]) -> float:
    return 1 + sum([cost for pod in pods if (cost := pod.shape.eviction_cost) > 0])


def _node_block(cluster: Cluster, state: StateNode) -> Block | None:
    if state.claim is None:
        return Block("unmanaged", "node isn't managed by Karpenter")
    if state.node is None or not state.initialized:
        return Block("starting", "node isn't initialized")
    if state.leaving:
        return Block("leaving", "node is deleting or marked for deletion")
    if state.awaited or cluster.now_ms < state.nominated_until_ms:
        return Block("nominated", "node is nominated for a pending pod")
    if (state.node if state.registered else state.claim).do_not_disrupt:
        return Block("node-annotation", "node has the karpenter.sh/do-not-disrupt annotation")
    return None


def _pod_block(cluster: Cluster, node: StateNode) -> Block | None:
    """One allowed disruption admits a node with any number of pods under that PDB."""
    for pod in node.pods.values():
        if is_protected(cluster, pod):
            return Block("pod-annotation", f"pod {pod.key} has the karpenter.sh/do-not-disrupt annotation", pod)
    for pod in node.pods.values() if cluster.pdbs else ():
        pdbs = guarding_pdbs(cluster, pod)
        if len(pdbs) > 1:
            names = tuple(sorted(pdb.spec.name for pdb in pdbs))
            return Block("pdbs", f"eviction does not support multiple PDBs: {', '.join(names)}", pod, names)
        if pdbs and not disruptions_allowed(cluster, pdbs[0]):
            return Block("pdb", f"PDB {pdbs[0].spec.name} allows no disruption", pod, (pdbs[0].spec.name,))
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
