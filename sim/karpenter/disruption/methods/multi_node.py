"""Consolidating several nodes at once."""

from itertools import islice, tee

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.consolidation import compute_consolidation
from sim.karpenter.disruption.methods.consolidation import Consolidation
from sim.karpenter.disruption.methods.method import MethodInput, MethodResult

MAX_CANDIDATES = 101


class MultiNodeConsolidation(Consolidation):
    """Finds the longest prefix of the sorted candidates that can be consolidated, by binary search.

    Only prefixes are tried, so one node near the front whose pods cannot move makes every one of them fail.
    """

    name = "multi-node"

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        counts = {pool: (self.nodes & self.index.in_pool[pool]).bit_count() for pool in given.budgets}
        result.pools_out_of_budget = [pool for pool, left in given.budgets.items() if counts[pool] > left]
        allowed = sum(min(left, counts[pool]) for pool, left in given.budgets.items())
        shortest, longest = 2, min(MAX_CANDIDATES, allowed)
        candidates, hopeless_from = self._first_candidates(given, longest)
        while shortest <= longest:
            length = (shortest + longest) // 2
            prefix = candidates[:length]
            given.charge_simulation(prefix)
            if given.clock.expired:
                result.untried = longest - shortest + 1
                return
            is_hopeless = length >= hopeless_from or self.pruner.cannot_consolidate_together(prefix)
            outcome = None if is_hopeless else compute_consolidation(self.index, given.simulator, prefix)
            if isinstance(outcome, Command):
                result.command, shortest = outcome, length + 1
            else:
                longest = length - 1

    def _first_candidates(self, given: MethodInput, count: int) -> tuple[list[Candidate], int]:
        """The first candidates within the budgets, and the length from which the pruner knows that a prefix fails.

        Those beyond that length are listed only if the clock is to be charged for simulating them.
        """
        ordered, for_pruner = tee(islice(self.within_budget(self.in_order(given.nodes), given.budgets), count))
        hopeless_from = self.pruner.first_hopeless_prefix(for_pruner) or count + 1
        return list(islice(ordered, count if given.clock.is_running else hopeless_from)), hopeless_from
