"""The topology groups of a partial simulation, which tell the nodes that a constraint leaves open to a pod.

A group holds what is true of one instant. Each simulation has its own counts, which are replaced and never changed.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from sim.karpenter.accelerators.partial_simulation.topology_rules import TopologyRule
from sim.karpenter.accelerators.pod_summary import PodSummary
from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.karpenter.scheduling.topology_group import bound_pods
from sim.model.requirements import Requirements
from sim.state.masks import NodeSet
from sim.state.pod_counts import count_in

Counts = TypeVar("Counts")

Layers = list[NodeSet]
"""As in PodCounts: the nodes that hold more than no pod, more than one, and so on."""
SpreadCounts = tuple[list[int], int]
"""The pods on existing nodes in each domain, and the unplaced pods, which may count in any domain or in none."""

ALL_NODES: NodeSet = -1


class PartialGroup(Generic[Counts]):
    """The pods that one constraint counts."""

    initial: Counts
    depends_on: NodeSet = 0
    """The nodes whose removal would change the answer for other nodes."""

    def without(self, counts: Counts, candidates: Sequence[PodSummary]) -> Counts:
        return counts

    def plus(self, counts: Counts, node: NodeSet) -> Counts:
        """With one more pod on the node, or with an unplaced pod if that is 0."""
        raise NotImplementedError

    def open_nodes(self, counts: Counts, rule: TopologyRule) -> tuple[NodeSet, NodeSet]:
        """The nodes that may take the pod, and those of them that are not certain to."""
        raise NotImplementedError

    def allows_new_claim(self, counts: Counts, rule: TopologyRule, volumes: Requirements) -> bool:
        """Whether it is certain to allow a new NodeClaim that can be in any domain which the volumes allow."""
        return True

    def refuses_same_claim(self, counts: Counts, rule: TopologyRule, alike: int) -> bool:
        """Whether it is certain to refuse a NodeClaim that has every unplaced pod, `alike` of them of this shape."""
        raise NotImplementedError


class PartialHostnameGroup(PartialGroup[Layers]):
    """A spread or an anti-affinity over hostnames, which lets each node hold a fixed number of pods."""

    def __init__(self, karpenter: KarpenterContext, constraint: TopologyConstraint) -> None:
        bound, counted = bound_pods(karpenter, constraint)
        self.initial = [layer & counted for layer in bound.layers[: constraint.max_skew + 1]]
        self._counting = karpenter.nodes.matching[constraint.node_filter]

    def plus(self, counts: Layers, node: NodeSet) -> Layers:
        if not node & self._counting:
            return counts
        for depth, layer in enumerate(counts):
            if not layer & node:
                counts = counts.copy()
                counts[depth] |= node
                return counts
        return [*counts, node]

    def open_nodes(self, counts: Layers, rule: TopologyRule) -> tuple[NodeSet, NodeSet]:
        return ~counts[rule.slack] if rule.slack < len(counts) else ALL_NODES, 0

    def refuses_same_claim(self, counts: Layers, rule: TopologyRule, alike: int) -> bool:
        return rule.self_selecting and alike > rule.slack


class SpreadDomains(NamedTuple):
    """The nodes of each domain that the NodePools supply, for all spreads with one key and one node filter."""

    names: tuple[str, ...]
    nodes: list[NodeSet]
    unlabelled: NodeSet
    counting_bound: list[NodeSet]
    """Those on which the bound pods count."""
    counting_placed: list[NodeSet]
    """Those on which the pods that a simulation places count."""
    all_counting_bound: NodeSet

    @classmethod
    def of(cls, karpenter: KarpenterContext, constraint: TopologyConstraint) -> "SpreadDomains | None":
        """None if a node counts in a domain that no NodePool supplies, since that comes and goes with its nodes."""
        names, schedulable = karpenter.domains.known_to(constraint), karpenter.nodes
        counted, counting = schedulable.counted_by[constraint.node_filter], schedulable.matching[constraint.node_filter]
        planned, registered = schedulable.domains(constraint.key), karpenter.cluster.nodes.domains(constraint.key)
        for name in (planned.keys() | registered.keys()).difference([*names, None]):
            if (planned.get(name, 0) | registered.get(name, 0)) & (counted | counting):
                return None
        nodes, bound = [planned.get(name, 0) for name in names], [registered.get(name, 0) & counted for name in names]
        return cls(names, nodes, planned.get(None, 0), bound, [own & counting for own in nodes], sum(bound))


class PartialSpreadGroup(PartialGroup[SpreadCounts]):
    """A spread over zones or capacity types, which keeps each domain within maxSkew of the emptiest."""

    def __init__(
        self, karpenter: KarpenterContext, constraint: TopologyConstraint, domains: SpreadDomains, left: list[NodeSet]
    ) -> None:
        """`left` has the node of each background pod that it counts, since those no longer count where they are."""
        bound = karpenter.cluster.pod_counts.of(constraint.query)
        counts = [count_in(bound.layers, nodes) for nodes in domains.counting_bound]
        for node in left:
            counts = _changed(counts, domains.counting_bound, node, -1)
        self.initial = (counts, 0)
        self.depends_on = bound.more_than(0) & domains.all_counting_bound
        self._constraint = constraint
        self._domains = domains

    def without(self, counts: SpreadCounts, candidates: Sequence[PodSummary]) -> SpreadCounts:
        placed, unplaced = counts
        for pods in candidates:
            if pods.node & self.depends_on:
                moving = pods.count_moving(self._constraint.query)
                placed = _changed(placed, self._domains.counting_bound, pods.node, -moving)
        return placed, unplaced

    def plus(self, counts: SpreadCounts, node: NodeSet) -> SpreadCounts:
        placed, unplaced = counts
        return (_changed(placed, self._domains.counting_placed, node, 1), unplaced) if node else (placed, unplaced + 1)

    def open_nodes(self, counts: SpreadCounts, rule: TopologyRule) -> tuple[NodeSet, NodeSet]:
        """At worst, the unplaced pods have all joined a domain. At best, they have all joined the emptiest."""
        (placed, unplaced), nodes = counts, self._domains.nodes
        positions = rule.domains or range(len(placed))
        most = min(_at(rule.domains, placed) if rule.domains else placed) + rule.slack
        surely, maybe = 0, self._domains.unlabelled
        for position in positions:
            if placed[position] + unplaced <= most:
                surely |= nodes[position]
            elif placed[position] <= most + unplaced:
                maybe |= nodes[position]
        return surely | maybe, maybe

    def allows_new_claim(self, counts: SpreadCounts, rule: TopologyRule, volumes: Requirements) -> bool:
        """With no volume to hold it, the NodeClaim takes the emptiest domain."""
        allowed = volumes.by_key.get(self._constraint.key)
        if allowed is None:
            return True
        placed, unplaced = counts
        positions = rule.domains or range(len(placed))
        most = min(_at(positions, placed)) + rule.slack - unplaced
        return any(placed[position] <= most and allowed.has(self._domains.names[position]) for position in positions)

    def refuses_same_claim(self, counts: SpreadCounts, rule: TopologyRule, alike: int) -> bool:
        """The pod has the best chance if the NodeClaim is in the emptiest domain, which is then held to the second."""
        placed = sorted(_at(rule.domains, counts[0]) if rule.domains else counts[0])
        return rule.self_selecting and len(placed) > 1 and placed[0] + alike > placed[1] + rule.slack


def _at(positions: Sequence[int], counts: list[int]) -> list[int]:
    return [counts[position] for position in positions]


def _changed(counts: list[int], domains: list[NodeSet], node: NodeSet, change: int) -> list[int]:
    """The counts with a change in the node's domain, if it is in any."""
    for position, nodes in enumerate(domains):
        if nodes & node:
            counts = counts.copy()
            counts[position] += change
            break
    return counts
