"""The disruption candidates. Karpenter lists them anew on each pass, and this index reads only the changed nodes."""

import heapq
from collections import defaultdict
from collections.abc import Callable

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.budgets import ActiveBudgets
from sim.karpenter.disruption.candidate_pods import CandidatePods
from sim.karpenter.disruption.candidates import Candidate, DisruptionBlocker, consolidatable_at_ms, new_candidate
from sim.karpenter.disruption.pod_blocks import PodBlocks
from sim.model.nodes import NodeClaim
from sim.model.units import FOREVER
from sim.state.masks import NodeSet
from sim.state.node_table import Changes
from sim.state.records import StateNode


class CandidateIndex:
    """Every node as a candidate or a blocker, and what each NodePool's budgets count.

    A node is read again when it changes, or when one of its timers runs out.
    """

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter
        self.cluster = karpenter.cluster
        self.candidates: dict[StateNode, Candidate] = {}
        self.blockers: dict[StateNode, DisruptionBlocker] = {}
        self.on_change: list[Callable[[NodeSet], None]] = []
        """Each is told of the nodes that are about to be read again, whether or not they will be candidates."""
        self.on_candidate: list[Callable[[Candidate], None]] = []
        """Each is told of a candidate when it has been read."""
        self.in_pool: defaultdict[str, NodeSet] = defaultdict(int)
        self.within_consolidate_after: NodeSet = 0
        self.drifted: NodeSet = 0
        """The drifted nodes that are not yet marked for deletion, whether or not they are candidates."""
        self.changed: NodeSet = 0
        """The nodes that have changed, other than in what their PDBs allow, since a reader last cleared this."""
        self.pod_blocks = PodBlocks(self.cluster)
        """It has each candidate that some method wants."""
        self._counted_by_budgets: NodeSet = 0
        self._using_budget: NodeSet = 0
        self._budgets: dict[str, ActiveBudgets] = {}
        self._pods_of: dict[StateNode, CandidatePods] = {}
        self._tie_breaks: dict[StateNode, int] = {}
        self._timers: list[tuple[int, int, StateNode]] = []
        self._timer_of: dict[StateNode, int] = {}
        self._configuration: object = None
        self._changes = self.cluster.nodes.watch()

    def remaining_budgets(self, reason: str, among: NodeSet) -> dict[str, int]:
        """How many more nodes each NodePool with one of these nodes may disrupt.

        A node uses up budget if it is not Ready, or is marked for deletion for any reason.
        """
        remaining = {}
        for name in self.cluster.pools:
            nodes = self.in_pool[name]
            if nodes & among:
                allowed = self.budgets_of(name).allowed(reason, (nodes & self._counted_by_budgets).bit_count())
                remaining[name] = max(0, allowed - (nodes & self._using_budget).bit_count())
        return remaining

    def budgets_of(self, name: str) -> ActiveBudgets:
        cluster, budgets = self.cluster, self._budgets.get(name)
        pool, epoch_ms = cluster.pools[name], cluster.start_ms + cluster.now_ms
        if budgets is None or budgets.pool is not pool or epoch_ms >= budgets.until_ms:
            budgets = self._budgets[name] = ActiveBudgets(pool, epoch_ms)
        return budgets

    def next_timer(self) -> tuple[int, StateNode | None]:
        """The next end of a `consolidateAfter` or of a nomination, and its node."""
        while self._timers and self._timer_of.get(self._timers[0][2]) != self._timers[0][0]:
            heapq.heappop(self._timers)
        return (self._timers[0][0], self._timers[0][2]) if self._timers else (FOREVER, None)

    def refresh(self) -> None:
        self.karpenter.refresh()
        self._notice_configuration()
        self._notice_timers()
        if self._changes:
            self._read_again(self._changes)
            self._changes.clear()
        self.pod_blocks.refresh()

    def _notice_configuration(self) -> None:
        versions = self.cluster.versions
        if self._configuration != (configuration := (versions.pools, versions.prices, versions.pdbs)):
            self._configuration, self.pod_blocks = configuration, PodBlocks(self.cluster)
            self._changes.update(dict.fromkeys(self.cluster.nodes))
            self._pods_of = {}

    def _notice_timers(self) -> None:
        while self._timers and self._timers[0][0] <= self.cluster.now_ms:
            at_ms, _, node = heapq.heappop(self._timers)
            if self._timer_of.get(node) == at_ms:
                self._changes[node] = None

    def _read_again(self, nodes: Changes) -> None:
        known = 0
        for node in nodes:
            self.changed |= node.bit
            if self.candidates.pop(node, None) or self.blockers.pop(node, None):
                known |= node.bit
                self._timer_of.pop(node, None)
                self.pod_blocks.drop(node)
        self._forget(known)
        for node in nodes:
            if self.cluster.nodes.holds(node):
                self._add(node)
            else:
                self._tie_breaks.pop(node, None)
                self._pods_of.pop(node, None)

    def _forget(self, nodes: NodeSet) -> None:
        others = ~nodes
        for name in self.in_pool:
            self.in_pool[name] &= others
        self.within_consolidate_after &= others
        self.drifted &= others
        self._counted_by_budgets &= others
        self._using_budget &= others
        for listener in self.on_change:
            listener(nodes)

    def _add(self, node: StateNode) -> None:
        self.in_pool[node.pool] |= node.bit
        if not node.marked_for_deletion and node.drifted:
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
        for listener in self.on_candidate:
            listener(found)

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
        first_ms, last_ms = sorted((consolidatable_ms, node.nominated_until_ms))
        if now_ms < last_ms and not node.marked_for_deletion:
            at_ms = self._timer_of[node] = first_ms if now_ms < first_ms else last_ms
            heapq.heappush(self._timers, (at_ms, self._tie_breaks[node], node))
