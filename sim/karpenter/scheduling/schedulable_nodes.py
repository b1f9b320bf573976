"""The existing nodes as Karpenter sees them, kept up to date node by node."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sim.karpenter.scheduling.daemons import Daemon
from sim.karpenter.scheduling.pod_data import EVERY_NODE, PodData, TopologyNodeFilter
from sim.model import taints
from sim.model.labels import HOSTNAME
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import NODES, Amounts, add_into, less, total_of
from sim.model.values import NO_RESOURCES, Labels
from sim.state.cluster import Cluster
from sim.state.masks import EquivalenceClasses, OrderedIndex, RoomIndex
from sim.state.records import StateNode


@lru_cache(maxsize=16384)
def label_requirements(labels: Labels) -> Requirements:
    return Requirements.parse(labels=labels)


class NodeProfile(NamedTuple):
    """What alike nodes share: their labels, less the hostname, and the taints that Karpenter expects to last."""

    requirements: Requirements
    taints: taints.Taints


class SchedulableNode(NamedTuple):
    """What changes only with a node's own objects."""

    sources: tuple[object, object, int | None]
    look: NodeProfile
    pool: str
    capacity: Amounts
    allocatable: Amounts
    daemons: Amounts


class SchedulableNodes:
    """Holds the launched nodes that are not leaving: those that a pod may be planned onto."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.hosts: dict[StateNode, SchedulableNode] = {}
        self.looks = EquivalenceClasses[NodeProfile]()
        self.room = RoomIndex()
        self.order = OrderedIndex[StateNode]()
        self.everyone = 0
        self.starting = 0
        self.usage: dict[str, dict[str, int]] = {}
        """The capacity that counts against each pool's limits."""
        self._daemons: list[Daemon] = []
        self._expected: dict[NodeProfile, Amounts] = {}
        self._suiting: dict[tuple[PodData, frozenset[str] | None], dict[bool, int]] = {}
        self._changes = cluster.nodes.watch()

    def catch_up(self, daemons: list[Daemon]) -> None:
        if daemons != self._daemons:
            self._daemons, self._expected = daemons, {}
            for node in list(self.hosts):
                self._drop(node)
                self.room.put(node.slot, None)
                self._changes[node] = None
        for node in self._changes:
            self._update(node)
        self._changes.clear()

    def _update(self, node: StateNode) -> None:
        host = self.hosts.get(node)
        if not self.cluster.nodes.holds(node) or not node.launched or node.leaving:
            if host:
                self._drop(node)
                self.room.put(node.slot, None)
            return
        if host and not _same(host.sources, node):
            self._drop(node)
        host = self.hosts.get(node) or self._add(node)
        requested, running = node.requested, node.daemon_requested
        free = {resource: amount - requested.get(resource, 0) for resource, amount in host.allocatable.items()}
        for resource, amount in host.daemons.items():
            if resource in free:
                free[resource] -= max(0, amount - running.get(resource, 0))
        self.room.put(node.slot, free if min(free.values(), default=0) >= 0 else None)

    def _add(self, node: StateNode) -> SchedulableNode:
        shared = Labels(node.labels)
        shared.pop(HOSTNAME, None)
        look = NodeProfile(label_requirements(shared), _taints_of(node))
        capacity, allocatable = _amounts(node, "capacity") | {NODES: 1}, _amounts(node, "allocatable")
        sources = (node.claim, node.node, node.command)
        host = self.hosts[node] = SchedulableNode(
            sources, look, node.pool, capacity, allocatable, self._daemons_on(node, look)
        )
        self.everyone |= node.bit
        if not node.initialized:
            self.starting |= node.bit
        self.looks.put(node.slot, look)
        self.order.put(node.slot, (not node.initialized, node.name, node.slot), node)
        add_into(self.usage.setdefault(host.pool, {}), capacity)
        return host

    def _drop(self, node: StateNode) -> None:
        """Its room is left to the caller, since an edited node mostly keeps it, and it is costly to file."""
        host = self.hosts.pop(node)
        self.everyone ^= node.bit
        self.starting &= ~node.bit
        self.looks.put(node.slot, None)
        self.order.drop(node.slot)
        add_into(self.usage[host.pool], host.capacity, -1)

    def _daemons_on(self, node: StateNode, look: NodeProfile) -> Amounts:
        if HOSTNAME in node.labels and any(HOSTNAME in daemon.terms[0].by_key for daemon in self._daemons):
            look = NodeProfile(look.requirements & Requirement.one_of(HOSTNAME, node.hostname), look.taints)
        if look not in self._expected:
            self._expected[look] = total_of(daemon.requests for daemon in self._daemons if daemon.runs_on(*look))
        return self._expected[look]

    def headroom(self, pool: NodePool, without: Iterable[StateNode] = ()) -> dict[str, int]:
        """What is left of each of the pool's limits, if some nodes were gone."""
        left = less(pool.limits, self.usage.get(pool.name, {}))
        for node in without:
            if node.pool == pool.name:
                left = {name: amount + self.hosts[node].capacity.get(name, 0) for name, amount in left.items()}
        return left

    def suiting(self, wish: PodData, exempt: frozenset[str] | None = frozenset()) -> int:
        """The nodes whose taints and labels, their hostname aside, let a pod on."""
        standing = self._suiting.get((wish, exempt))
        if standing is None:
            wanted, tolerations = wish.requirements.without(HOSTNAME), wish.tolerations

            def suits(look: NodeProfile) -> bool:
                return not look.requirements.clash(wanted, exempt) and not taints.untolerated(look.taints, tolerations)

            standing = self._suiting[wish, exempt] = self.looks.split((wanted, tolerations, exempt), suits)
        return standing.get(True, 0)

    def domains(self, key: str) -> dict[str | None, int]:
        return self.looks.split(key, lambda look: look.requirements[key].only_value)

    def counting_placements(self, nodes: TopologyNodeFilter) -> int | None:
        """The nodes on which a group counts the pods that a pass places. None if that depends on their names."""
        if nodes == EVERY_NODE:
            return self.everyone
        if any(HOSTNAME in one.by_key for one in nodes.any_of or ()):
            return None
        return self.looks.where(nodes, lambda look: nodes.passes(look.requirements, look.taints, ""))

    def counted_by(self, nodes: TopologyNodeFilter) -> int:
        """The Nodes, leaving ones included, on which a group counts bound pods. Every taint counts here."""
        table = self.cluster.nodes
        if nodes.any_of is None and nodes.tolerations is None:
            return table.present
        if any(HOSTNAME in one.by_key for one in nodes.any_of or ()):
            described = ((state.bit, state.node) for state in table if state.node)
            return sum(bit for bit, n in described if nodes.passes(label_requirements(n.labels), n.taints, n.name))
        return table.classes.where(nodes, lambda look: nodes.passes(label_requirements(look.labels), look.taints, ""))


def _same(sources: tuple[object, object, int | None], node: StateNode) -> bool:
    return sources[0] is node.claim and sources[1] is node.node and sources[2] == node.command


def _taints_of(state: StateNode) -> taints.Taints:
    shown = state.node if state.registered else state.claim
    assert shown
    return (
        taints.lasting(shown.taints, state.claim.startup_taints)
        if state.claim and not state.initialized
        else shown.taints
    )


def _amounts(state: StateNode, field: str) -> dict[str, int]:
    """Until a node is initialised, the claim fills in what it does not yet report."""
    reported: dict[str, int] = getattr(state.node, field, NO_RESOURCES)
    if state.initialized:
        return reported
    return reported | {name: amount for name, amount in getattr(state.claim, field).items() if not reported.get(name)}
