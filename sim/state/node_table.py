"""Every node, with masks of those that have a label or pass a test."""

import contextlib
import heapq
from collections.abc import Iterator
from typing import NamedTuple

from sim.model.labels import HOSTNAME
from sim.model.nodes import Node, NodeClaim, instance_id
from sim.model.pods import ANY_NODE, RequiredNodeAffinity
from sim.model.taints import Taints
from sim.model.values import Labels, Resources
from sim.state.masks import EquivalenceClasses, NodeSet, members
from sim.state.records import StateNode

Changes = dict[StateNode, None]
"""The nodes that have changed, or gone, since a reader last emptied this."""


class KubeNodeProfile(NamedTuple):
    """What kube-scheduler filters a Node by, apart from its name. Many Nodes share one profile."""

    labels: Labels
    taints: Taints
    cordoned: bool


class NodeTable:
    """Every node of the cluster. Its NodeSets hold only registered Nodes, as kube-scheduler sees them."""

    def __init__(self) -> None:
        self.by_id: dict[str, StateNode] = {}
        self.by_name: dict[str, StateNode] = {}
        """By the name of the Node."""
        self.by_instance: dict[str, StateNode] = {}
        self.unlaunched: dict[str, StateNode] = {}
        self.marked_for_deletion: dict[str, StateNode] = {}
        self.disrupting: dict[str, StateNode] = {}
        """Karpenter's nodes that are marked for deletion, and have yet to finish their drain."""
        self.learned_memory: dict[str, Resources] = {}
        """By node class and instance type, the memory capacity that Karpenter has learned from Nodes."""
        self.classes = EquivalenceClasses[KubeNodeProfile]()
        self.present: NodeSet = 0
        self.with_hostname: NodeSet = 0
        self.layout = 0
        """Rises whenever a Node comes, goes or is edited."""
        self.version = 0
        """Rises whenever a Node or a NodeClaim comes, goes or is edited, or is marked for deletion."""
        self._slots: list[StateNode] = []
        self._free_slots: list[int] = []
        self._shared_labels: dict[int, Labels] = {}
        """By slot, the labels of its Node without the hostname."""
        self._readers: list[Changes] = []

    def __iter__(self) -> Iterator[StateNode]:
        return iter(self.by_id.values())

    def __getitem__(self, node_id: str) -> StateNode:
        return self.by_id[node_id]

    @property
    def capacity(self) -> int:
        """Every node's slot is below this."""
        return len(self._slots)

    def holds(self, node: StateNode) -> bool:
        return self.by_id.get(node.id) is node

    def find(self, name: str) -> StateNode | None:
        """Finds a node by the name of its NodeClaim, its Node or its instance."""
        return self.by_id.get(name) or self.by_name.get(name) or self.by_instance.get(name)

    def of(self, mask: NodeSet) -> list[StateNode]:
        return members(mask, self._slots)

    def watch(self) -> Changes:
        self._readers.append(dict.fromkeys(self))
        return self._readers[-1]

    @contextlib.contextmanager
    def watched_briefly(self) -> Iterator[None]:
        """Readers that begin to watch within this are told of no change after it, and so cost nothing later."""
        lasting = len(self._readers)
        yield
        del self._readers[lasting:]

    def touch(self, node: StateNode) -> None:
        """Readers meet a node that has gone before any that has taken over its slot."""
        for changes in self._readers:
            changes[node] = None

    def add(self, claim: NodeClaim | None, node: Node | None) -> StateNode:
        named = claim or node
        assert named is not None
        slot = heapq.heappop(self._free_slots) if self._free_slots else len(self._slots)
        added = StateNode(named.name, slot, 1 << slot)
        self._slots[slot : slot + 1] = [added]
        self.by_id[added.id] = added
        self.update(added, claim, node)
        return added

    def update(self, state: StateNode, claim: NodeClaim | None, node: Node | None) -> None:
        if node is not state.node:
            self._index(state, node)
        state.describe(claim, node)
        self.version += 1
        if instance := _instance_of(state):
            self.by_instance[instance] = state
        _file(self.unlaunched, state, not state.launched)
        _file(self.marked_for_deletion, state, state.marked_for_deletion)
        _file(self.disrupting, state, state.marked_for_deletion and claim is not None and not claim.terminating)
        self.touch(state)

    def remove(self, state: StateNode) -> None:
        self._index(state, None)
        for table in (self.by_id, self.unlaunched, self.marked_for_deletion, self.disrupting):
            table.pop(state.id, None)
        self.by_instance.pop(_instance_of(state), None)
        heapq.heappush(self._free_slots, state.slot)
        self.version += 1
        self.touch(state)

    def _index(self, state: StateNode, node: Node | None) -> None:
        self.layout += 1
        self.present &= ~state.bit
        self.with_hostname &= ~state.bit
        if state.node:
            del self.by_name[state.node.name]
        if node is None:
            self.classes.put(state.slot, None)
            return
        self.by_name[node.name] = state
        self.present |= state.bit
        if HOSTNAME in node.labels:
            self.with_hostname |= state.bit
        if state.node is None or state.node.labels is not node.labels:
            self._shared_labels[state.slot] = shared = Labels(node.labels)
            shared.pop(HOSTNAME, None)
        self.classes.put(state.slot, KubeNodeProfile(self._shared_labels[state.slot], node.taints, node.cordoned))

    def domains(self, key: str) -> dict[str | None, NodeSet]:
        """The Nodes with each value of a label, other than the hostname. Those without it are under None."""
        return self.classes.split(key, lambda kind: kind.labels.get(key))

    def having(self, key: str) -> NodeSet:
        return self.with_hostname if key == HOSTNAME else self.present & ~self.domains(key).get(None, 0)

    def sharing(self, key: str, nodes: NodeSet) -> NodeSet:
        """The Nodes in the same domain as any of these."""
        if key == HOSTNAME or not nodes:
            return nodes & self.with_hostname
        return sum(mask for value, mask in self.domains(key).items() if value is not None and mask & nodes)

    def matching(self, rule: RequiredNodeAffinity) -> NodeSet:
        if rule is ANY_NODE:
            return self.present
        if HOSTNAME in rule.keys or "metadata.name" in rule.keys:
            return sum(n.bit for name, n in self.by_name.items() if n.node and rule.matches(n.node.labels, name))
        return self.classes.where(rule, lambda kind: rule.matches(kind.labels, ""))


def _instance_of(state: StateNode) -> str:
    described = state.claim or state.node
    return instance_id(described.provider_id) if described else ""


def _file(table: dict[str, StateNode], state: StateNode, belongs: bool) -> None:
    if belongs:
        table[state.id] = state
    else:
        table.pop(state.id, None)
