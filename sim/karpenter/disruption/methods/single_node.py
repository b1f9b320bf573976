"""Consolidating one node at a time."""

import heapq
from collections.abc import Iterable
from operator import itemgetter

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.consolidation import compute_consolidation
from sim.karpenter.disruption.methods.consolidation import Consolidation
from sim.karpenter.disruption.methods.method import MethodInput, MethodResult
from sim.karpenter.disruption.pruner import CandidatePruner
from sim.state.masks import NodeSet
from sim.state.records import StateNode


class SingleNodeConsolidation(Consolidation):
    """Simulates the removal of each candidate in turn, and takes the first that works.

    After a timeout it starts from the top again, so in a large cluster the last candidates may never be reached.
    """

    name = "single-node"

    def __init__(self, index: CandidateIndex, pruner: CandidatePruner) -> None:
        super().__init__(index, pruner)
        self._unseen_pools: set[str] = set()
        """The NodePools that the last search did not reach before it timed out. They go first."""

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        """The candidates that the pruner has ruled out are visited only to charge the clock for them."""
        undecided = self.pruner.undecided(given.nodes)
        nodes = self.in_order(given.nodes if given.clock.is_running else undecided)
        self._unseen_pools = set()
        seen_pools: set[str] = set()
        for tried, node in enumerate(nodes):
            if given.clock.expired:
                result.untried = given.nodes.bit_count() - tried
                self._unseen_pools = set(self._pools_of(given.nodes)) - seen_pools
                return
            seen_pools.add(node.pool)
            candidate = self.index.candidates[node]
            given.charge_simulation([candidate])
            if node.bit & undecided and not self.pruner.cannot_consolidate(candidate):
                outcome = compute_consolidation(self.index, given.simulator, [candidate])
                if isinstance(outcome, Command):
                    result.command = outcome
                    return

    def marks_consolidated(self, result: MethodResult) -> bool:
        return super().marks_consolidated(result) and not result.untried

    def in_order(self, nodes: NodeSet) -> Iterable[StateNode]:
        """The best candidate of each NodePool, then the second best of each, and so on."""
        draw, state = self.index.karpenter.random.draw, self.index.cluster.consolidation_state
        pools = sorted(
            self._pools_of(nodes), key=lambda pool: (pool not in self._unseen_pools, draw("pool", (pool, state)))
        )
        self._sort()
        ranked = (self._order.of(pool).numbered(nodes) for pool in pools)
        return (node for _, node in heapq.merge(*ranked, key=itemgetter(0)))

    def _pools_of(self, nodes: NodeSet) -> list[str]:
        return [pool for pool, members in self.index.in_pool.items() if members & nodes]

    def _group_of(self, node: StateNode) -> str:
        return node.pool
