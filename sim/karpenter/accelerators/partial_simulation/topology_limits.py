"""The nodes that one topology constraint closes to a pod in a partial simulation."""

from msgspec import Struct

from sim.karpenter.accelerators.cost_bounds import CheaperTypes
from sim.karpenter.accelerators.pod_summary import PodSummary
from sim.karpenter.scheduling.topology import MatchingTopology
from sim.karpenter.scheduling.topology_constraint import AFFINITY, SPREAD
from sim.karpenter.scheduling.topology_group import DomainGroup
from sim.model.labels import CAPACITY_TYPE, HOSTNAME, ZONE
from sim.model.requirements import Requirements
from sim.state.masks import NodeSet
from sim.state.pod_counts import count_in
from sim.state.records import StateNode

Exclusion = tuple[NodeSet, NodeSet]
"""The nodes that are certain to refuse a pod, and those that may."""

_EVERY_NODE: NodeSet = -1
_ALL_DOUBTFUL: Exclusion = (0, _EVERY_NODE)


class Removal(Struct):
    """The candidates that a partial simulation removes."""

    nodes: NodeSet
    pods: list[PodSummary]
    cheaper: CheaperTypes | None
    """What may replace them, if they are being consolidated."""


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

    depends_on: NodeSet = 0
    """The nodes whose removal would change the answer for other nodes."""

    def __init__(self, matching: MatchingTopology) -> None:
        self.group = matching.group
        self.identity = matching.group.constraint.identity
        self._self_selecting = matching.self_selecting

    def exclusion(self, removal: Removal | None, added: AddedPods) -> Exclusion:
        return _ALL_DOUBTFUL

    def allows_new_claim(self, removal: Removal | None, added: AddedPods, volumes: Requirements) -> bool:
        """Whether it is certain to allow a new NodeClaim that can be in any domain which the volumes allow."""
        return False

    def refuses_same_claim(self, removal: Removal | None, added: AddedPods, alike: int) -> bool:
        """Whether it is certain to refuse a NodeClaim that has every unplaced pod, `alike` of them of this shape."""
        return False


class HostnameLimit(TopologyLimit):
    """A spread or an anti-affinity over hostnames, which lets each node hold a fixed number of pods."""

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

    def allows_new_claim(self, removal: Removal | None, added: AddedPods, volumes: Requirements) -> bool:
        return self._most >= 0

    def refuses_same_claim(self, removal: Removal | None, added: AddedPods, alike: int) -> bool:
        return self._self_selecting and alike > self._most


class SpreadLimit(TopologyLimit):
    """A spread over zones or capacity types, which keeps each domain within maxSkew of the emptiest."""

    def __init__(
        self, matching: MatchingTopology, counting: NodeSet, counts: dict[str, int], nodes_in: dict[str | None, NodeSet]
    ) -> None:
        """`counts` has the domains that the pod may use."""
        super().__init__(matching)
        group = self.group
        labelled = group.inputs.context.cluster.nodes.having(group.key)
        self.depends_on = group.bound.more_than(0) & group.counted_nodes & labelled
        self._counting = counting
        self._domains = list(counts)
        self._initial_counts = list(counts.values())
        self._nodes = [nodes_in.get(domain, 0) for domain in counts]
        self._unlabelled = nodes_in.get(None, 0)
        self._slack = group.constraint.max_skew - matching.self_selecting
        self._exclusions: dict[tuple[int, ...], Exclusion] = {}

    def exclusion(self, removal: Removal | None, added: AddedPods) -> Exclusion:
        case = (added.unplaced, *self._counts(removal, added))
        exclusion = self._exclusions.get(case)
        if exclusion is None:
            exclusion = self._exclusions[case] = self._exclusion_for(*case)
        return exclusion

    def allows_new_claim(self, removal: Removal | None, added: AddedPods, volumes: Requirements) -> bool:
        """With no volume to hold it, the NodeClaim takes the emptiest domain."""
        if self.group.key not in volumes.by_key:
            return self._slack >= 0
        counts, allowed = self._counts(removal, added), volumes[self.group.key]
        most = min(counts) + self._slack - added.unplaced
        return any(count <= most and allowed.has(domain) for domain, count in zip(self._domains, counts, strict=True))

    def refuses_same_claim(self, removal: Removal | None, added: AddedPods, alike: int) -> bool:
        """The pod has the best chance if the NodeClaim is in the emptiest domain, which is then held to the second."""
        counts = sorted(self._counts(removal, added))
        return self._self_selecting and len(counts) > 1 and counts[0] + alike > counts[1] + self._slack

    def _counts(self, removal: Removal | None, added: AddedPods) -> list[int]:
        """The pods on existing nodes in each domain."""
        counts = self._initial_counts
        for pods in removal.pods if removal else ():
            if (gone := pods.node) & self.depends_on:
                moving, pairs = pods.count_moving(self.group.query), zip(counts, self._nodes, strict=True)
                counts = [count - moving if nodes & gone else count for count, nodes in pairs]
        if added.layers:
            pairs = zip(counts, self._nodes, strict=True)
            counts = [count + count_in(added.layers, nodes & self._counting) for count, nodes in pairs]
        return counts

    def _exclusion_for(self, unplaced: int, *counts: int) -> Exclusion:
        """At worst, the unplaced pods have all joined a domain. At best, they have all joined the emptiest."""
        max_count = min(counts) + self._slack
        surely_open, maybe_open = 0, self._unlabelled
        for count, nodes in zip(counts, self._nodes, strict=True):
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
    if context.settings.topology_domains == "launchable":  # its domains depend on the nodes that the solve plans
        return TopologyLimit(matching)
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
    counts = group.counts_within(matching.pod_domains)
    if len(group.counts) > len(supplied) or len(counts) < max(1, constraint.min_domains):
        return TopologyLimit(matching)
    return SpreadLimit(matching, counting, counts, nodes_in)
