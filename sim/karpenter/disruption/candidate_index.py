"""The disruption candidates. Karpenter lists them anew on each pass, and this index reads only the changed nodes."""

import heapq
from collections import defaultdict
from typing import Protocol

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.budgets import allowed_disruptions
from sim.karpenter.disruption.candidate_pods import CandidatePods
from sim.karpenter.disruption.candidates import Candidate, DisruptionBlocker, consolidatable_at_ms, new_candidate
from sim.kube.eviction import disruptions_allowed
from sim.model.nodes import NodeClaim
from sim.model.units import FOREVER
from sim.state.masks import NodeSet
from sim.state.records import PdbState, StateNode


class CandidateListener(Protocol):
    """Is told of each candidate that comes or changes, and of each that goes."""

    def put(self, candidate: Candidate) -> None: ...

    def drop(self, node: StateNode) -> None: ...


class CandidateIndex:
    """Every node as a candidate or a blocker, and what each NodePool's budgets count.

    A node is read again when it changes, or when one of its timers runs out. The listeners also hear of it when a PDB
    of its pods opens or closes.
    """

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter
        self.cluster = karpenter.cluster
        self.candidates: dict[StateNode, Candidate] = {}
        self.blockers: dict[StateNode, DisruptionBlocker] = {}
        self.listeners: list[CandidateListener] = []
        self.in_pool: defaultdict[str, NodeSet] = defaultdict(int)
        self.within_consolidate_after: NodeSet = 0
        self.drifted: NodeSet = 0
        """The drifted nodes that are not yet marked for deletion, whether or not they are candidates."""
        self.changed: NodeSet = 0
        """The nodes that have changed, other than in what their PDBs allow, since a reader last cleared this."""
        self.closed_pdbs: set[PdbState] = set()
        """The PDBs that allow no disruption."""
        self._counted_by_budgets: NodeSet = 0
        self._using_budget: NodeSet = 0
        self._pool_of: dict[StateNode, str] = {}
        self._pods_of: dict[StateNode, CandidatePods] = {}
        self._tie_breaks: dict[StateNode, int] = {}
        self._timers: list[tuple[int, int, StateNode]] = []
        self._timer_of: dict[StateNode, int] = {}
        self._configuration: object = None
        self._pdbs_read_at = -1
        self._changes = self.cluster.nodes.watch()

    def remaining_budgets(self, reason: str, among: NodeSet) -> dict[str, int]:
        """How many more nodes each NodePool with one of these nodes may disrupt.

        A node uses up budget if it is not Ready, or is marked for deletion for any reason.
        """
        epoch_ms, remaining = self.cluster.start_ms + self.cluster.now_ms, {}
        for name, pool in self.cluster.pools.items():
            nodes = self.in_pool[name]
            if nodes & among:
                allowed = allowed_disruptions(pool, reason, (nodes & self._counted_by_budgets).bit_count(), epoch_ms)
                remaining[name] = max(0, allowed - (nodes & self._using_budget).bit_count())
        return remaining

    def next_timer(self) -> tuple[int, StateNode | None]:
        """The next end of a `consolidateAfter` or of a nomination, and its node."""
        while self._timers and self._timer_of.get(self._timers[0][2]) != self._timers[0][0]:
            heapq.heappop(self._timers)
        return (self._timers[0][0], self._timers[0][2]) if self._timers else (FOREVER, None)

    def refresh(self) -> None:
        self.karpenter.refresh()
        self._notice_configuration()
        self._notice_timers()
        for node in self._nodes_of_flipped_pdbs().difference(self._changes):
            if candidate := self.candidates.get(node):
                self._announce(candidate)
        for node in self._changes:
            self.changed |= node.bit
            self._drop(node)
            if self.cluster.nodes.holds(node):
                self._add(node)
            else:
                self._tie_breaks.pop(node, None)
                self._pods_of.pop(node, None)
        self._changes.clear()

    def _notice_configuration(self) -> None:
        versions = self.cluster.versions
        if self._configuration != (configuration := (versions.pools, versions.prices, versions.pdbs)):
            self._configuration, self._pdbs_read_at, self.closed_pdbs = configuration, -1, set()
            self._changes.update(dict.fromkeys(self.cluster.nodes))
            self._pods_of = {}

    def _notice_timers(self) -> None:
        while self._timers and self._timers[0][0] <= self.cluster.now_ms:
            at_ms, _, node = heapq.heappop(self._timers)
            if self._timer_of.get(node) == at_ms:
                self._changes[node] = None

    def _nodes_of_flipped_pdbs(self) -> set[StateNode]:
        """Those with a pod whose PDB has opened or closed since the last call."""
        cluster, since, nodes = self.cluster, self._pdbs_read_at, set[StateNode]()
        self._pdbs_read_at = cluster.seq
        for pdb in [pdb for pdb in cluster.pdbs.values() if pdb.last_event > since] if since != cluster.seq else ():
            if (pdb in self.closed_pdbs) != (not disruptions_allowed(cluster, pdb)):
                self.closed_pdbs ^= {pdb}
                nodes.update([pod.node for pod in pdb.pods.values() if pod.node])
        return nodes

    def _add(self, node: StateNode) -> None:
        self._pool_of[node] = node.pool
        self.in_pool[node.pool] |= node.bit
        if node.drifted and not node.marked_for_deletion:
            self.drifted |= node.bit
        if node.claim and node.node and node.initialized and not self._has_left_budgets(node.claim):
            self._counted_by_budgets |= node.bit
            if node.marked_for_deletion or not node.node.ready:
                self._using_budget |= node.bit
        if node not in self._tie_breaks:
            self._tie_breaks[node] = self.karpenter.random.draw("candidate", node.id)
        self._set_timer(node)
        found = new_candidate(self.karpenter, node, self._tie_breaks[node], self)
        if isinstance(found, DisruptionBlocker):
            self.blockers[node] = found
            return
        self.candidates[node] = found
        self._announce(found)

    def _announce(self, candidate: Candidate) -> None:
        for listener in self.listeners:
            listener.put(candidate)

    def _has_left_budgets(self, claim: NodeClaim) -> bool:
        return claim.terminating and self.cluster.behavior.terminating_nodes_free_budget

    def pods_of(self, node: StateNode) -> CandidatePods:
        pods = self._pods_of.get(node)
        if pods is None or not pods.is_current:
            pods = self._pods_of[node] = CandidatePods(self.cluster, node)
        return pods

    def _set_timer(self, node: StateNode) -> None:
        now_ms, consolidatable_ms = self.cluster.now_ms, consolidatable_at_ms(self.cluster, node)
        if now_ms < consolidatable_ms and self.cluster.behavior.destinations_must_settle:
            self.within_consolidate_after |= node.bit
        if now_ms < max(consolidatable_ms, node.nominated_until_ms) and not node.marked_for_deletion:
            at_ms = self._timer_of[node] = min(ms for ms in (consolidatable_ms, node.nominated_until_ms) if ms > now_ms)
            heapq.heappush(self._timers, (at_ms, self._tie_breaks[node], node))

    def _drop(self, node: StateNode) -> None:
        pool = self._pool_of.pop(node, None)
        if pool is None:
            return
        others = ~node.bit
        self.in_pool[pool] &= others
        self.within_consolidate_after &= others
        self.drifted &= others
        self._counted_by_budgets &= others
        self._using_budget &= others
        self._timer_of.pop(node, None)
        self.blockers.pop(node, None)
        if self.candidates.pop(node, None):
            for listener in self.listeners:
                listener.drop(node)
