"""The existing nodes as Karpenter sees them. Only the nodes that have changed are read again."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from sim.karpenter.scheduling.daemons import Daemon
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology_constraint import EVERY_NODE, TopologyNodeFilter
from sim.model import taints
from sim.model.labels import HOSTNAME
from sim.model.lazy_dict import LazyDict
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import NODES, Amounts, add_into, less, total_of
from sim.model.values import NO_RESOURCES, Labels
from sim.state.cluster import Cluster
from sim.state.masks import EquivalenceClasses, NodeSet, OrderedIndex, ResourceIndex
from sim.state.records import StateNode


@lru_cache(maxsize=16384)
def label_requirements(labels: Labels) -> Requirements:
    return Requirements.parse(labels=labels)


class NodeProfile(NamedTuple):
    """What similar nodes share: their labels without the hostname, and the taints that Karpenter expects to last."""

    requirements: Requirements
    taints: taints.Taints


class SchedulableNode(Struct):
    """The facts about a node. All but `pods` change only with its NodeClaim or its Node."""

    sources: tuple[object, object, int | None]
    """The NodeClaim, the Node and the disruption command that these facts were read from."""
    profile: NodeProfile
    pool: str
    capacity: Amounts
    allocatable: Amounts
    daemon_requests: Amounts
    """What Karpenter expects the DaemonSets to request here, whether or not their pods exist yet."""
    pods: tuple[int, int] | None = None
    """How many pods it had, and how many had left, when its room was last worked out."""

    def is_current(self, node: StateNode) -> bool:
        return self.sources[0] is node.claim and self.sources[1] is node.node and self.sources[2] == node.command


class SchedulableNodes:
    """The nodes that a pod may be planned onto: those that are launched and not marked for deletion."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.by_node: dict[StateNode, SchedulableNode] = {}
        self.all: NodeSet = 0
        self.uninitialized: NodeSet = 0
        self.available = ResourceIndex()
        """What each node has left for more pods. A node that is overcommitted in any resource is left out."""
        self.order = OrderedIndex[StateNode]()
        """The order in which the scheduler tries them."""
        self.usage: dict[str, dict[str, int]] = {}
        """The capacity that counts against each NodePool's limits."""
        self._profiles = EquivalenceClasses[NodeProfile]()
        self._daemons: list[Daemon] = []
        self._daemon_requests: dict[NodeProfile, Amounts] = {}
        self._compatible: dict[tuple[PodData, frozenset[str] | None], dict[bool, NodeSet]] = {}
        self.with_room: LazyDict[PodShape, NodeSet] = LazyDict(lambda shape: self.available.fitting(shape.requests))
        self.matching = LazyDict(self._matching)
        self.counted_by = LazyDict(self._counted_by)
        self._nodes_version = -1
        self._changes = cluster.nodes.watch()

    def remaining_resources(self, pool: NodePool, without: Iterable[StateNode] = ()) -> dict[str, int]:
        """What would be left of each of the NodePool's limits if some nodes were gone."""
        left = less(pool.limits, self.usage.get(pool.name, {}))
        for node in without:
            if node.pool == pool.name:
                left = {name: amount + self.by_node[node].capacity.get(name, 0) for name, amount in left.items()}
        return left

    def compatible_with(self, data: PodData, may_be_undefined: frozenset[str] | None = frozenset()) -> NodeSet:
        """The nodes whose taints and labels allow a pod. Hostnames are not checked. None lets any label be missing."""
        answers = self._compatible.get((data, may_be_undefined))
        if answers is None:
            wanted, tolerations = data.requirements.without(HOSTNAME), data.tolerations

            def allows(profile: NodeProfile) -> bool:
                conflict = profile.requirements.incompatible_key(wanted, may_be_undefined)
                return not conflict and not taints.untolerated(profile.taints, tolerations)

            answers = self._profiles.split((wanted, tolerations, may_be_undefined), allows)
            self._compatible[data, may_be_undefined] = answers
        return answers.get(True, 0)

    def domains(self, key: str) -> dict[str | None, NodeSet]:
        """The nodes with each value of a label. Those that lack it are under None."""
        return self._profiles.split(key, lambda profile: profile.requirements[key].only_value)

    def _matching(self, node_filter: TopologyNodeFilter) -> NodeSet:
        """The nodes on which a group counts the pods that a solve places, if the filter does not read hostnames."""
        if node_filter == EVERY_NODE:
            return self.all
        return self._profiles.where(node_filter, lambda profile: node_filter.matches(*profile, ""))

    def _counted_by(self, node_filter: TopologyNodeFilter) -> NodeSet:
        """The Nodes on which a group counts bound pods. Those marked for deletion count, and so do all taints."""
        nodes, matches = self.cluster.nodes, node_filter.matches
        if node_filter == EVERY_NODE:
            return nodes.present
        if node_filter.reads_hostname:
            found = ((state.bit, state.node) for state in nodes if state.node)
            return sum(bit for bit, node in found if matches(label_requirements(node.labels), node.taints, node.name))
        return nodes.classes.where(node_filter, lambda kind: matches(label_requirements(kind.labels), kind.taints, ""))

    def refresh(self, daemons: list[Daemon]) -> None:
        if daemons != self._daemons:
            self._daemons, self._daemon_requests = daemons, {}
            for node in list(self.by_node):
                self._drop(node)
                self._set_available(node, None)
                self._changes[node] = None
        for node in self._changes:
            self._update(node)
        self._changes.clear()
        if self._nodes_version != self.cluster.nodes.version:
            self._nodes_version = self.cluster.nodes.version
            self.matching.clear()
            self.counted_by.clear()

    def _update(self, node: StateNode) -> None:
        known = self.by_node.get(node)
        if not self.cluster.nodes.holds(node) or not node.launched or node.marked_for_deletion:
            if known:
                self._drop(node)
                self._set_available(node, None)
            return
        if known and not known.is_current(node):
            self._drop(node)
            known = None
        facts, pods = known or self._add(node), (len(node.pods), node.pod_departures)
        if facts.pods != pods:
            facts.pods = pods
            self._set_available(node, _available_on(facts, *self._requested_on(node)))

    def _set_available(self, node: StateNode, available: Amounts | None) -> None:
        self.available.put(node.slot, available)
        self.with_room.clear()

    def _requested_on(self, node: StateNode) -> tuple[Amounts, Amounts]:
        """What all of its pods request, and what its DaemonSet pods do."""
        return node.requested, node.daemon_requested

    def _add(self, node: StateNode) -> SchedulableNode:
        shared = Labels(node.labels)
        shared.pop(HOSTNAME, None)
        profile = NodeProfile(label_requirements(shared), _taints_of(node))
        capacity, allocatable = _amounts(node, "capacity") | {NODES: 1}, _amounts(node, "allocatable")
        sources, daemon_requests = (node.claim, node.node, node.command), self._daemon_requests_on(node, profile)
        added = self.by_node[node] = SchedulableNode(
            sources, profile, node.pool, capacity, allocatable, daemon_requests
        )
        self.all |= node.bit
        if not node.initialized:
            self.uninitialized |= node.bit
        self._profiles.put(node.slot, profile)
        self.order.put(node.slot, (not node.initialized, node.name, node.slot), node)
        add_into(self.usage.setdefault(added.pool, {}), capacity)
        return added

    def _drop(self, node: StateNode) -> None:
        """The caller updates `available`, which is costly to do and mostly needless for a node that was only edited."""
        dropped = self.by_node.pop(node)
        self.all ^= node.bit
        self.uninitialized &= ~node.bit
        self._profiles.put(node.slot, None)
        self.order.drop(node.slot)
        add_into(self.usage[dropped.pool], dropped.capacity, -1)

    def _daemon_requests_on(self, node: StateNode, profile: NodeProfile) -> Amounts:
        if HOSTNAME in node.labels and any(HOSTNAME in daemon.terms[0].by_key for daemon in self._daemons):
            profile = NodeProfile(profile.requirements & Requirement.one_of(HOSTNAME, node.hostname), profile.taints)
        if profile not in self._daemon_requests:
            running = (daemon for daemon in self._daemons if daemon.runs_on(*profile))
            self._daemon_requests[profile] = total_of(daemon.requests for daemon in running)
        return self._daemon_requests[profile]


def _available_on(facts: SchedulableNode, requested: Amounts, by_daemons: Amounts) -> Amounts | None:
    """Room is kept for the DaemonSet pods that have not arrived yet. None if the node is overcommitted."""
    available = less(facts.allocatable, requested)
    for resource, amount in facts.daemon_requests.items():
        if resource in available and (missing := amount - by_daemons.get(resource, 0)) > 0:
            available[resource] -= missing
    return None if available and min(available.values()) < 0 else available


def _taints_of(state: StateNode) -> taints.Taints:
    """Until a node is initialized, Karpenter expects its startup taints and other passing taints to go."""
    shown = state.node if state.registered else state.claim
    assert shown
    if state.claim and not state.initialized:
        return taints.lasting(shown.taints, state.claim.startup_taints)
    return shown.taints


def _amounts(state: StateNode, field: str) -> dict[str, int]:
    """Until a node is initialized, its NodeClaim fills in the resources that it does not report yet."""
    reported: dict[str, int] = getattr(state.node, field, NO_RESOURCES)
    if state.initialized:
        return reported
    return reported | {name: amount for name, amount in getattr(state.claim, field).items() if not reported.get(name)}
