"""The standing list of candidates: each node is assessed again only when it changes or one of its timers runs out."""

import heapq
from collections import defaultdict

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.budgets import allowed_disruptions
from sim.karpenter.disruption.candidates import Candidate, DisruptionBlocker, assess, quiet_at_ms
from sim.karpenter.disruption.cargo import Cargo
from sim.kube.eviction import disruptions_allowed
from sim.model.units import FOREVER, SECOND
from sim.state.masks import OrderedIndex
from sim.state.records import PdbState, StateNode


class CandidateIndex:
    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter
        self.cluster = karpenter.cluster
        self.candidates: dict[StateNode, Candidate] = {}
        self.blocks: dict[StateNode, DisruptionBlocker] = {}
        self.empty = self.drifted = self.underutilized = self.shielded = 0
        self.awaiting_drift = 0
        """The drifted nodes that are not yet leaving, candidates or not."""
        self.changed = 0
        """The nodes that have changed, other than in what their PDBs allow, since a reader last cleared this."""
        self.by_savings = OrderedIndex[StateNode]()
        self.by_savings_in_pool: defaultdict[str, OrderedIndex[StateNode]] = defaultdict(OrderedIndex)
        self.by_drift = OrderedIndex[StateNode]()
        self.in_pool: defaultdict[str, int] = defaultdict(int)
        self._in_budget = self._using_budget = 0
        self._pool_of: dict[StateNode, str] = {}
        self._cargo: dict[StateNode, Cargo] = {}
        self._luck: dict[StateNode, int] = {}
        self._timers: list[tuple[int, int, StateNode]] = []
        self._timer_of: dict[StateNode, int] = {}
        self._pdb_inputs: dict[PdbState, object] = {}
        self._exhausted: dict[PdbState, bool] = {}
        self._configuration = self._seen = -1
        self._changes = self.cluster.nodes.watch()

    def catch_up(self) -> None:
        cluster = self.cluster
        self.karpenter.catch_up()
        if self._configuration != cluster.configuration or not self.karpenter.shortcuts:
            self._configuration, self._exhausted, self._cargo = cluster.configuration, {}, {}
            self._changes.update(dict.fromkeys(cluster.nodes))
        while self._timers and self._timers[0][0] <= cluster.now_ms:
            at_ms, _, node = heapq.heappop(self._timers)
            if self._timer_of.get(node) == at_ms:
                self._changes[node] = None
        for node in self._changes:
            self.changed |= node.bit
        if self._seen != cluster.seq or not self._exhausted:
            self._seen = cluster.seq
            self._notice_pdbs()
        for node in self._changes:
            self._forget(node)
            if cluster.nodes.holds(node):
                self._enter(node)
            else:
                self._luck.pop(node, None)
                self._cargo.pop(node, None)
        self._changes.clear()

    def _notice_pdbs(self) -> None:
        for pdb in self.cluster.pdbs.values():
            inputs = (pdb.healthy, len(pdb.pods), *[owner and owner.desired for owner in pdb.owners])
            if self._pdb_inputs.get(pdb) == inputs and pdb in self._exhausted:
                continue
            self._pdb_inputs[pdb], exhausted = inputs, not disruptions_allowed(self.cluster, pdb)
            if self._exhausted.setdefault(pdb, exhausted) != exhausted:
                self._exhausted[pdb] = exhausted
                self._changes.update((pod.node, None) for pod in pdb.pods.values() if pod.node)

    def _forget(self, node: StateNode) -> None:
        pool = self._pool_of.pop(node, None)
        if pool is None:
            return
        others = ~node.bit
        self.in_pool[pool] &= others
        self.shielded &= others
        self.awaiting_drift &= others
        self._in_budget &= others
        self._using_budget &= others
        self._timer_of.pop(node, None)
        self.blocks.pop(node, None)
        if self.candidates.pop(node, None):
            self.empty &= others
            self.drifted &= others
            self.underutilized &= others
            for ranking in (self.by_savings, self.by_savings_in_pool[pool], self.by_drift):
                ranking.drop(node.slot)

    def _enter(self, node: StateNode) -> None:
        self._pool_of[node] = node.pool
        self.in_pool[node.pool] |= node.bit
        if node.drifted and not node.leaving:
            self.awaiting_drift |= node.bit
        if node.claim and node.node and node.initialized and not node.claim.terminating:
            self._in_budget |= node.bit
            if node.leaving or not node.node.ready:
                self._using_budget |= node.bit
        self._watch_timers(node)
        cargo = self._cargo.get(node)
        if cargo is None or not cargo.is_current:
            cargo = self._cargo[node] = Cargo(self.karpenter, node)
        standing = assess(self.karpenter, node, cargo)
        if isinstance(standing, DisruptionBlocker):
            self.blocks[node] = standing
        else:
            self._rank(standing)

    def _watch_timers(self, node: StateNode) -> None:
        now_ms, quiet_ms = self.cluster.now_ms, quiet_at_ms(self.cluster, node)
        if now_ms < quiet_ms:
            self.shielded |= node.bit
        if now_ms < max(quiet_ms, node.nominated_until_ms) and not node.leaving:
            at_ms = self._timer_of[node] = min(ms for ms in (quiet_ms, node.nominated_until_ms) if ms > now_ms)
            heapq.heappush(self._timers, (at_ms, self._draw(node), node))

    def _draw(self, node: StateNode) -> int:
        if node not in self._luck:
            self._luck[node] = self.karpenter.luck.draw("candidate", node.id)
        return self._luck[node]

    def _rank(self, candidate: Candidate) -> None:
        node = candidate.node
        self.candidates[node] = candidate
        if candidate.is_empty:
            self.empty |= node.bit
            self.by_savings.put(node.slot, self._savings_rank(candidate), node)
        elif candidate.is_underutilized:
            self.underutilized |= node.bit
            rank = self._savings_rank(candidate)
            self.by_savings.put(node.slot, rank, node)
            self.by_savings_in_pool[node.pool].put(node.slot, rank, node)
        if candidate.is_drifted and node.claim:
            self.drifted |= node.bit
            has_pods, since = bool(candidate.cargo.survey.reschedulable), (node.claim.drifted_ms or 0) // SECOND
            self.by_drift.put(node.slot, (has_pods, since, self._draw(node)), node)

    def _savings_rank(self, candidate: Candidate) -> tuple[float, int]:
        return -candidate.price / candidate.cost, self._draw(candidate.node)

    def next_timer(self) -> tuple[int, StateNode | None]:
        """The next end of a `consolidateAfter` or a nomination."""
        while self._timers and self._timer_of.get(self._timers[0][2]) != self._timers[0][0]:
            heapq.heappop(self._timers)
        return (self._timers[0][0], self._timers[0][2]) if self._timers else (FOREVER, None)

    def budget_left(self, reason: str, among: int) -> dict[str, int]:
        """For each pool with a node among these. Nodes that are not Ready, or leaving for any cause, use it up."""
        epoch_ms, left = self.cluster.start_ms + self.cluster.now_ms, {}
        for name, pool in self.cluster.pools.items():
            nodes = self.in_pool[name]
            if nodes & among:
                allowed = allowed_disruptions(pool, reason, (nodes & self._in_budget).bit_count(), epoch_ms)
                left[name] = max(0, allowed - (nodes & self._using_budget).bit_count())
        return left
