"""The order in which a disruption method tries its candidates."""

from collections.abc import Iterable, Iterator

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.state.masks import NodeSet, OrderedIndex
from sim.state.records import StateNode

SortKey = tuple[float, ...]


class CandidateOrder:
    """By default, the node that saves the most for the least disruption comes first.

    Methods with the same order share an instance. A candidate is sorted in only when its place is asked for, since
    many change, or come and go, in between.
    """

    def __init__(self, index: CandidateIndex) -> None:
        self.index = index
        self._order = OrderedIndex[StateNode]()
        """It also has nodes that have since changed or gone, which no caller's NodeSet includes."""
        self._sorted: NodeSet = 0
        index.on_change.append(self.forget)

    def sort_key(self, candidate: Candidate) -> SortKey:
        return -candidate.price / candidate.cost, candidate.tie_break

    def forget(self, nodes: NodeSet) -> None:
        self._sorted &= ~nodes

    def of(self, nodes: NodeSet) -> Iterable[StateNode]:
        self._sort(nodes)
        return self._order.walk(nodes)

    def numbered(self, nodes: NodeSet, among: NodeSet) -> Iterator[tuple[int, StateNode]]:
        """The nodes in order, each with its place in a larger set."""
        self._sort(among)
        return self._order.numbered(nodes, among)

    def _sort(self, nodes: NodeSet) -> None:
        if unsorted := nodes & ~self._sorted:
            self._sorted |= unsorted
            candidates, listed = self.index.candidates, self.index.cluster.nodes.of(unsorted)
            self._order.put_all([(node.slot, (*self.sort_key(candidates[node]), node.slot), node) for node in listed])
