"""Learning the real memory of instance types from their Nodes."""

from sim.cloud.real_nodes import reported_memory
from sim.engine.controller import Controller, Reconciler, next_tick
from sim.engine.timers import Timer, TimerKind
from sim.model.pools import NodeClass
from sim.model.resources import MEMORY
from sim.model.units import MINUTE
from sim.model.values import NO_RESOURCES, Resources
from sim.state import events
from sim.state.records import StateNode

_CATALOG_LIFETIME_MS = 5 * MINUTE

_REBUILD = Timer("Karpenter applies the memory that it has learned", TimerKind.WAIT)

Images = tuple[str, str]
"""What tells the images of one node class from those of another."""


class MemoryLearning(Reconciler):
    """Remembers the least memory that a Node of each instance type has reported, until its class's images change.

    What it learns takes effect when the provider next rebuilds its instance types.
    """

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._seen: dict[Images, dict[str, int]] = {}
        if not self.engine.scenario.catalogs:
            self.engine.on_node(self._read, events.NodeFound)
            self.engine.on_node(self._read_new, events.NodeRegistered)
            self.engine.on_node(self._forget, events.InstanceOutdated)
            self.engine.on(self._notice_class, events.ObjectApplied)

    def _class_of(self, state: StateNode) -> NodeClass | None:
        pool = self.cluster.pools.get(state.pool)
        return self.cluster.node_classes.get(pool.node_class) if pool else None

    def _read_new(self, state: StateNode) -> None:
        """A new Node that only confirms what Karpenter expected is left out, since every Node of its type will."""
        assert state.claim and state.node
        if state.node.capacity.get(MEMORY) != self.engine.real_nodes.installed(state.claim).get(MEMORY):
            self._read(state)

    def _read(self, state: StateNode) -> None:
        claim = state.claim
        node_class = self._class_of(state)
        instance_type = state.instance_type
        memory = reported_memory(state.node) if state.node else None
        if not (claim and node_class and memory and self.cluster.behavior.learns_memory) or self._has_old_image(state):
            return
        seen = self._seen.setdefault(_images_of(node_class), {})
        if memory < seen.get(instance_type, memory + 1):
            seen[instance_type] = memory
            now = self.engine.now
            at_ms = next_tick(0, _CATALOG_LIFETIME_MS, now) if now else 0  # what a dump shows is known from the start
            self.at(at_ms, _REBUILD, None, self._apply)

    def _has_old_image(self, state: StateNode) -> bool:
        claim = state.claim
        assert claim
        return self.engine.provider.cloud.drift_reason(claim, self.cluster.pools[state.pool]) == "AMIDrift"

    def _forget(self, state: StateNode) -> None:
        if (node_class := self._class_of(state)) and self._seen.pop(_images_of(node_class), None):
            self.soon(_REBUILD, None, self._apply)

    def _notice_class(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, NodeClass) and any(self._seen.values()):
            self.soon(_REBUILD, None, self._apply)

    def _apply(self, _: None) -> None:
        for name, node_class in self.cluster.node_classes.items():
            capacities = Resources(self._seen.get(_images_of(node_class), {}))
            if capacities != self.cluster.nodes.learned_memory.get(name, NO_RESOURCES):
                self.emit(events.MemoryLearned(name, capacities))


def _images_of(node_class: NodeClass) -> Images:
    return node_class.ami_family, " ".join(ami.id for ami in node_class.images) or node_class.image_hash
