"""Consolidating one node at a time."""

import heapq
from collections.abc import Iterable, Iterator, Set
from operator import itemgetter

from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.consolidation import compute_consolidation
from sim.karpenter.disruption.methods.consolidation import Consolidation
from sim.karpenter.disruption.methods.method import MethodInput, MethodResult
from sim.state.masks import NodeSet
from sim.state.records import StateNode


class SingleNodeConsolidation(Consolidation):
    """Simulates the removal of each candidate in turn, and takes the first that works.

    After a timeout it starts from the top again, so in a large cluster the last candidates may never be reached.
    """

    name = "single-node"

    _unseen_pools: Set[str] = frozenset()
    """The NodePools that the last search did not reach before it timed out. They go first."""

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        """The candidates that the pruner has ruled out are visited only to charge the clock for them."""
        undecided = self.pruner.undecided(given.nodes)
        nodes = self._in_time(given, result, undecided) if given.clock.is_running else self.in_order(undecided)
        for node in nodes:
            candidate = self.index.candidates[node]
            if not self.pruner.cannot_consolidate(candidate):
                outcome = compute_consolidation(self.index, given.simulator, [candidate])
                if isinstance(outcome, Command):
                    result.command = outcome
                    return

    def _in_time(self, given: MethodInput, result: MethodResult, wanted: NodeSet) -> Iterator[StateNode]:
        """Charges the clock for each candidate in turn until it expires, and gives those that are wanted."""
        nodes, seen_pools = self.in_order(given.nodes), set[str]()
        self._unseen_pools = frozenset()
        for tried, node in enumerate(nodes):
            if given.clock.expired:
                result.untried = given.nodes.bit_count() - tried
                self._unseen_pools = set(self._pools_of(given.nodes)) - seen_pools
                return
            seen_pools.add(node.pool)
            given.charge_simulation([self.index.candidates[node]])
            if node.bit & wanted:
                yield node

    def marks_consolidated(self, result: MethodResult) -> bool:
        return super().marks_consolidated(result) and not result.untried

    def in_order(self, nodes: NodeSet) -> Iterable[StateNode]:
        """The best candidate of each NodePool, then the second best of each, and so on."""
        pools = self._pools_of(nodes)
        if len(pools) < 2:
            return self.order.of(nodes)
        draw, state = self.index.karpenter.random.draw, self.index.cluster.consolidation_state
        pools.sort(key=lambda pool: (pool not in self._unseen_pools, draw("pool", (pool, state))))
        members = [self.nodes & self.index.in_pool[pool] for pool in pools]
        ranked = [self.order.numbered(nodes & own, among=own) for own in members]
        return map(itemgetter(1), heapq.merge(*ranked, key=itemgetter(0)))

    def _pools_of(self, nodes: NodeSet) -> list[str]:
        return [pool for pool, members in self.index.in_pool.items() if members & nodes]
