"""The history of a topology constraint: its count in each domain, and its skew."""

from collections import defaultdict

from sim.analysis.constraints.counts import counts_of_entry
from sim.model.labels import HOSTNAME
from sim.model.plain import Json
from sim.report.series.steps import Steps
from sim.state.cluster import Cluster

_COUNTS_AT_ONCE = 300
_COUNTS_OVER_A_RUN = 600
_DOMAINS_A_COUNT = 1000


class ConstraintSeries:
    """The pod counts and skew of one topology constraint over time.

    Counting is slow, so each constraint has a budget of counts that refills as simulated time passes.

    A small run is counted after every change. In a large one, a state is missed only if it ends before the budget
    has refilled by one count.
    """

    def __init__(self, entry: Json, end_ms: int) -> None:
        self.entry = entry
        """As in a summary's `constraints`."""
        self.by_node = entry["topologyKey"] == HOSTNAME
        self.domains: defaultdict[str, Steps] = defaultdict(Steps)
        """Empty if `by_node`, as hostnames are too many to follow."""
        self.occupied = Steps()
        self.skew = Steps()
        """If `by_node`, the most pods on one node: Karpenter measures against a new, empty one."""
        self.shortest_state_ms = 0
        """A state shorter than this may be missing. 0 if none is."""
        self._cost_ms = self._least_cost_ms = end_ms // _COUNTS_OVER_A_RUN
        """How long the budget takes to refill by one count."""
        self._saved_ms = _COUNTS_AT_ONCE * self._cost_ms
        """How long it takes to fill from empty."""
        self._free_from_ms = -self._saved_ms

    def may_count(self, next_ms: int) -> bool:
        """Take one count from the budget, for a state that holds until `next_ms`."""
        if next_ms < self._free_from_ms:
            self.shortest_state_ms = max(self.shortest_state_ms, self._cost_ms)
            return False
        self._free_from_ms = max(self._free_from_ms, next_ms - self._saved_ms) + self._cost_ms
        return True

    def count(self, cluster: Cluster) -> None:
        counts, at_ms = counts_of_entry(cluster, self.entry), cluster.now_ms
        self._cost_ms = self._least_cost_ms * (1 + len(counts) // _DOMAINS_A_COUNT)
        least = 0 if self.by_node else min(counts.values(), default=0)
        self.skew.set(at_ms, max(counts.values(), default=0) - least)
        self.occupied.set(at_ms, sum(count > 0 for count in counts.values()))
        if not self.by_node:
            for domain in [*self.domains, *counts]:
                self.domains[domain].set(at_ms, counts.get(domain, 0))
