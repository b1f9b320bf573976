"""The order in which one disruption method tries its candidates."""

from collections import defaultdict

from sim.state.masks import OrderedIndex
from sim.state.records import StateNode

SortKey = tuple[float, ...]


class CandidateOrder:
    """Nodes in groups, such as their NodePools, with each group in order."""

    def __init__(self) -> None:
        self._groups: defaultdict[str, OrderedIndex[StateNode]] = defaultdict(OrderedIndex)
        self._group_at: dict[int, str] = {}
        """By the slot of each node."""

    def of(self, group: str) -> OrderedIndex[StateNode]:
        return self._groups[group]

    def put_all(self, entries: list[tuple[StateNode, str, SortKey]]) -> None:
        by_group: defaultdict[str, list[tuple[int, SortKey, StateNode]]] = defaultdict(list)
        for node, group, key in entries:
            if self._group_at.get(node.slot) != group:
                self.drop(node.slot)
                self._group_at[node.slot] = group
            by_group[group].append((node.slot, key, node))
        for group, members in by_group.items():
            self._groups[group].put_all(members)

    def drop(self, slot: int) -> None:
        if slot in self._group_at:
            self._groups[self._group_at.pop(slot)].drop(slot)
