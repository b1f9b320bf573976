"""The nodes that one topology constraint closes to a pod in a partial simulation."""

from msgspec import Struct

from sim.karpenter.accelerators.pod_summary import PodSummary
from sim.karpenter.scheduling.topology import MatchingTopology
from sim.karpenter.scheduling.topology_constraint import AFFINITY, SPREAD
from sim.karpenter.scheduling.topology_group import DomainGroup
from sim.model.labels import CAPACITY_TYPE, HOSTNAME, ZONE
from sim.state.masks import NodeSet
from sim.state.pod_counts import count_in
from sim.state.records import StateNode

Exclusion = tuple[NodeSet, NodeSet]
"""The nodes that are certain to refuse a pod, and those that may."""

_EVERY_NODE: NodeSet = -1
_ALL_DOUBTFUL: Exclusion = (0, _EVERY_NODE)


class Removal(Struct):
    """The candidate that a partial simulation removes."""

    node: NodeSet
    pods: PodSummary


class AddedPods(Struct, frozen=True):
    """The pods that a partial simulation has added to a topology group."""

    layers: tuple[NodeSet, ...] = ()
    """As in PodCounts: the nodes that took more than none, more than one, and so on."""
    unplaced: int = 0
    """The number that took no existing node, and so may count in any domain, or in none."""

    def plus(self, node: StateNode | None) -> "AddedPods":
        layers, unplaced = self.layers, self.unplaced
        if node is None:
            return AddedPods(layers, unplaced + 1)
        for index, layer in enumerate(layers):
            if not layer & node.bit:
                return AddedPods((*layers[:index], layer | node.bit, *layers[index + 1 :]), unplaced)
        return AddedPods((*layers, node.bit), unplaced)


NONE_ADDED = AddedPods()


class TopologyLimit:
    """One constraint at one instant. This base class stands for a constraint that only the scheduler can judge."""

    is_exact = False
    depends_on: NodeSet = 0
    """The nodes whose removal would change the answer for other nodes."""

    def __init__(self, matching: MatchingTopology) -> None:
        self.group = matching.group
        self.identity = matching.group.constraint.identity

    def exclusion(self, removal: Removal | None, added: AddedPods) -> Exclusion:
        return _ALL_DOUBTFUL


class HostnameLimit(TopologyLimit):
    """A spread or an anti-affinity over hostnames, which lets each node hold a fixed number of pods."""

    is_exact = True

    def __init__(self, matching: MatchingTopology, counting: NodeSet) -> None:
        super().__init__(matching)
        self._counting = counting
        self._most = self.group.max_count(matching.self_selecting, matching.pod_domains)
        self._full = self._holding_more_than(self._most)

    def _holding_more_than(self, count: int) -> NodeSet:
        return _EVERY_NODE if count < 0 else self.group.bound.more_than(count) & self.group.counted_nodes

    def exclusion(self, removal: Removal | None, added: AddedPods) -> Exclusion:
        closed = self._full
        for count, nodes in enumerate(added.layers, start=1):
            closed |= nodes & self._counting & self._holding_more_than(self._most - count)
        return closed, 0


class SpreadLimit(TopologyLimit):
    """A spread over zones or capacity types, which keeps each domain within maxSkew of the emptiest."""

    is_exact = True

    def __init__(
        self, matching: MatchingTopology, counting: NodeSet, domains: list[tuple[int, NodeSet]], unlabelled: NodeSet
    ) -> None:
        """`domains` has the pod count and the nodes of each domain that the pod may use."""
        super().__init__(matching)
        group = self.group
        labelled = group.inputs.context.cluster.nodes.having(group.key)
        self.depends_on = group.bound.more_than(0) & group.counted_nodes & labelled
        self._counting = counting
        self._domains = domains
        self._unlabelled = unlabelled
        self._slack = group.constraint.max_skew - matching.self_selecting
        self._initial = self._exclusion_for(domains, 0)

    def exclusion(self, removal: Removal | None, added: AddedPods) -> Exclusion:
        domains = self._domains
        if removal and removal.node & self.depends_on:
            moving = removal.pods.count_moving(self.group.query)
            if moving is None:
                return _ALL_DOUBTFUL
            domains = [(count - moving if nodes & removal.node else count, nodes) for count, nodes in domains]
        if added is not NONE_ADDED:
            domains = [(count + count_in(added.layers, nodes & self._counting), nodes) for count, nodes in domains]
        return self._initial if domains is self._domains else self._exclusion_for(domains, added.unplaced)

    def _exclusion_for(self, domains: list[tuple[int, NodeSet]], unplaced: int) -> Exclusion:
        """At worst, the unplaced pods have all joined a domain. At best, they have all joined the emptiest."""
        max_count = min(domains)[0] + self._slack
        surely_open, maybe_open = 0, self._unlabelled
        for count, nodes in domains:
            if count + unplaced <= max_count:
                surely_open |= nodes
            elif count <= max_count + unplaced:
                maybe_open |= nodes
        return ~(surely_open | maybe_open), maybe_open


def limit_of(matching: MatchingTopology) -> TopologyLimit:
    group = matching.group
    constraint, context = group.constraint, group.inputs.context
    counting = context.nodes.matching(constraint.node_filter)
    if constraint.kind == AFFINITY or counting is None or constraint.identity in context.pod_data.constraints.ambiguous:
        return TopologyLimit(matching)
    if constraint.key == HOSTNAME:
        return HostnameLimit(matching, counting)
    if constraint.kind == SPREAD and constraint.key in (ZONE, CAPACITY_TYPE) and isinstance(group, DomainGroup):
        return _spread_limit(matching, group, counting)
    return TopologyLimit(matching)


def _spread_limit(matching: MatchingTopology, group: DomainGroup, counting: NodeSet) -> TopologyLimit:
    """The set of domains must be fixed, and a domain that no NodePool supplies comes and goes with its nodes."""
    context, constraint = group.inputs.context, group.constraint
    nodes_in, supplied = context.nodes.domains(constraint.key), context.domains.known_to(constraint)
    for name, nodes in nodes_in.items():
        if name is not None and name not in supplied and nodes & (counting | group.counted_nodes):
            return TopologyLimit(matching)
    domains = [(count, nodes_in.get(name, 0)) for name, count in group.counts_within(matching.pod_domains).items()]
    if len(group.counts) > len(supplied) or len(domains) < max(1, constraint.min_domains):
        return TopologyLimit(matching)
    return SpreadLimit(matching, counting, domains, nodes_in.get(None, 0))
