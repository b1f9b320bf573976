"""How long the real nodes ran, to measure a replay against."""

from dataclasses import dataclass

from sim.inputs.fargate import is_fargate_node
from sim.inputs.traces.facts import NodeSeen
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.model.labels import NODE_POOL
from sim.model.units import FOREVER


@dataclass
class _Node:
    """One real node, from its start to its end."""

    start_ms: int
    end_ms: int = FOREVER
    karpenters: bool | None = None


class NodeRecords:
    """All the records of nodes in a history."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int | None, bool], NodeSeen] = {}
        self.instances: dict[str, bool] = {}
        """For the instance of each node, whether it can be Karpenter's."""

    def __bool__(self) -> bool:
        return bool(self._seen)

    def add(self, seen: NodeSeen) -> None:
        """A finalizer keeps a node after its deletion is asked for, so the last record of it is the one that counts."""
        if seen.instance:
            self.instances[seen.instance] = self.instances.get(seen.instance, False) or seen.karpenters is not False
        identity = seen.name, seen.created_ms, seen.leaving
        self._seen[identity] = max(self._seen.get(identity, seen), seen, key=_precedence)

    def running_ms(self, base: BaseCluster, period: Period, from_ms: int, to_ms: int) -> int:
        """The time that Karpenter's nodes ran, in all. A node counts as Karpenter's unless something says otherwise."""
        total_ms = 0
        for name, nodes in self._by_name(base, period).items():
            if is_fargate_node(name) or any(node.karpenters is False for node in nodes):
                continue
            counted_to_ms = from_ms
            for node in nodes:
                total_ms += max(0, min(node.end_ms, to_ms) - max(node.start_ms, counted_to_ms))
                counted_to_ms = max(counted_to_ms, min(node.end_ms, to_ms))
        return total_ms

    def _by_name(self, base: BaseCluster, period: Period) -> dict[str, list[_Node]]:
        """An address, and so a name, is used again. Each name's nodes are in order of start."""
        dumped = [
            NodeSeen(period.dumped_ms, node.name, period.dumped_ms + node.created_ms, NODE_POOL in node.labels)
            for node in (base.initial.nodes if base.dumped_ms is not None else ())
        ]
        found: dict[str, list[_Node]] = {}
        for seen in sorted([*self._seen.values(), *dumped], key=lambda seen: (seen.at_ms, seen.leaving)):
            nodes = found.setdefault(seen.name, [])
            if not nodes or (seen.created_ms is not None and seen.created_ms > nodes[-1].end_ms):
                nodes.append(_Node(-FOREVER if seen.created_ms is None else seen.created_ms))
            node = nodes[-1]
            if seen.karpenters is not None and not node.karpenters:
                node.karpenters = seen.karpenters
            if seen.leaving:
                node.end_ms = seen.at_ms
        return found


def _precedence(seen: NodeSeen) -> tuple[int, bool]:
    return seen.at_ms, seen.karpenters is not None
