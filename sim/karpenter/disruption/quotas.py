"""The nodes that one topology constraint closes to a pod in a rehearsal."""

from msgspec import Struct

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.pod_data import AFFINITY, SPREAD
from sim.karpenter.scheduling.topology import MatchingTopology
from sim.karpenter.scheduling.topology_group import DomainGroup
from sim.model.labels import CAPACITY_TYPE, HOSTNAME, ZONE
from sim.state.pod_counts import count_in
from sim.state.records import StateNode

Verdict = tuple[int, int]
"""The nodes that are closed, and those that may be."""

_EVERY_NODE = -1
_ALL_IN_DOUBT: Verdict = (0, _EVERY_NODE)


class AddedPods(Struct, frozen=True):
    """The pods that a rehearsal has added to a group."""

    layers: tuple[int, ...] = ()
    """As in a Tally: the nodes that took more than none, more than one, and so on."""
    adrift: int = 0
    """The pods that took no existing node, and so may count in any domain, or in none."""

    def plus(self, node: StateNode | None) -> "AddedPods":
        layers, adrift = self.layers, self.adrift
        if node is None:
            return AddedPods(layers, adrift + 1)
        for index, layer in enumerate(layers):
            if not layer & node.bit:
                return AddedPods((*layers[:index], layer | node.bit, *layers[index + 1 :]), adrift)
        return AddedPods((*layers, node.bit), adrift)


NONE_JOINED = AddedPods()


class TopologyLimit:
    """Good for one instant. This base class stands for a constraint that only the solver can judge."""

    is_exact = False
    swayed_by = 0
    """The nodes whose removal would change the verdict on others."""

    def __init__(self, bond: MatchingTopology) -> None:
        self.group = bond.group
        self.identity = bond.group.rule.identity

    def verdict(self, candidate: Candidate | None, joined: AddedPods) -> Verdict:
        return _ALL_IN_DOUBT


class HostnameLimit(TopologyLimit):
    """A spread or an anti-affinity over hostnames: each node may hold so many."""

    is_exact = True

    def __init__(self, bond: MatchingTopology, counting: int) -> None:
        super().__init__(bond)
        rule = self.group.rule
        self._counting = counting
        self._most = rule.max_skew - bond.selected if rule.kind == SPREAD else 0
        self._full = self._holding_more_than(self._most)

    def _holding_more_than(self, count: int) -> int:
        return _EVERY_NODE if count < 0 else self.group.tally.more_than(count) & self.group.counted

    def verdict(self, candidate: Candidate | None, joined: AddedPods) -> Verdict:
        closed = self._full
        for added, nodes in enumerate(joined.layers, start=1):
            closed |= nodes & self._counting & self._holding_more_than(self._most - added)
        return closed, 0


class SpreadLimit(TopologyLimit):
    """A spread over zones or capacity types: no domain may run too far ahead of the emptiest."""

    is_exact = True

    def __init__(self, bond: MatchingTopology, counting: int, domains: list[tuple[int, int]], unlabelled: int) -> None:
        """`domains`: the count and the nodes of each that the pod may use."""
        super().__init__(bond)
        labelled = self.group.topology.cluster.nodes.having(self.group.key)
        self.swayed_by = self.group.tally.more_than(0) & self.group.counted & labelled
        self._counting = counting
        self._domains = domains
        self._unlabelled = unlabelled
        self._slack = self.group.rule.max_skew - bond.selected
        self._at_first = self._judge(domains, 0)

    def verdict(self, candidate: Candidate | None, joined: AddedPods) -> Verdict:
        domains = self._domains
        if candidate and candidate.node.bit & self.swayed_by:
            gone, moving = candidate.node.bit, candidate.cargo.count_moving(self.group.query)
            if moving is None:
                return _ALL_IN_DOUBT
            domains = [(count - moving if nodes & gone else count, nodes) for count, nodes in domains]
        if joined is not NONE_JOINED:
            domains = [(count + count_in(joined.layers, nodes & self._counting), nodes) for count, nodes in domains]
        return self._at_first if domains is self._domains else self._judge(domains, joined.adrift)

    def _judge(self, domains: list[tuple[int, int]], adrift: int) -> Verdict:
        """At worst the pods adrift have all joined a domain. At best they have all raised the emptiest."""
        ceiling = min(domains)[0] + self._slack
        surely_open, maybe_open = 0, self._unlabelled
        for count, nodes in domains:
            if count + adrift <= ceiling:
                surely_open |= nodes
            elif count <= ceiling + adrift:
                maybe_open |= nodes
        return ~(surely_open | maybe_open), maybe_open


def quota_of(bond: MatchingTopology) -> TopologyLimit:
    group, rule = bond.group, bond.group.rule
    karpenter = group.topology.karpenter
    counting = karpenter.fleet.counting_placements(rule.nodes)
    if rule.kind == AFFINITY or counting is None or rule.identity in karpenter.wishes.contested:
        return TopologyLimit(bond)
    if rule.key == HOSTNAME:
        return HostnameLimit(bond, counting)
    if rule.kind == SPREAD and rule.key in (ZONE, CAPACITY_TYPE) and isinstance(group, DomainGroup):
        return _spread_quota(bond, group, counting)
    return TopologyLimit(bond)


def _spread_quota(bond: MatchingTopology, group: DomainGroup, counting: int) -> TopologyLimit:
    """The set of domains must stand still, and one that no pool supplies comes and goes with its nodes."""
    karpenter, rule = group.topology.karpenter, group.rule
    nodes_in, supplied = karpenter.fleet.domains(rule.key), karpenter.domains.known_to(rule)
    for name, nodes in nodes_in.items():
        if name is not None and name not in supplied and nodes & (counting | group.counted):
            return TopologyLimit(bond)
    domains = [(count, nodes_in.get(name, 0)) for name, count in group.allowed_counts(bond.domains).items()]
    if len(group.counts) > len(supplied) or len(domains) < max(1, rule.min_domains):
        return TopologyLimit(bond)
    return SpreadLimit(bond, counting, domains, nodes_in.get(None, 0))
