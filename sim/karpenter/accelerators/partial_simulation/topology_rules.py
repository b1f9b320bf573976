"""What the topology constraints ask of each shape of pod, as far as that is the same from one instant to the next."""

from typing import NamedTuple

from msgspec import Struct

from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology_constraint import AFFINITY, SPREAD, TopologyConstraint
from sim.model.labels import CAPACITY_TYPE, HOSTNAME, ZONE


class TopologyRule(Struct):
    """One constraint, as it applies to one shape."""

    constraint: TopologyConstraint
    self_selecting: bool
    slack: int
    """By how many pods a domain may exceed the emptiest, and still take this one. The emptiest hostname has none."""
    domains: list[int] | None = None
    """The positions of the domains that the pod may use, among those that the NodePools supply. None for all."""


class ShapeRules(NamedTuple):
    """How the pods of one shape take part in topology groups."""

    rules: list[TopologyRule]
    has_unmodelled_rule: bool
    """It has another, which only the scheduler can judge."""
    counted_by: list[TopologyConstraint]
    """One constraint of each modelled group that counts it."""


class TopologyRules(dict[PodData, ShapeRules]):
    """Modelled are spreads and anti-affinities over hostnames, and spreads over zones or capacity types.

    Make a new instance when the templates or the pod data are rebuilt.
    """

    def __init__(self, karpenter: KarpenterContext) -> None:
        self._karpenter = karpenter
        self._index = karpenter.pod_data.constraints
        self._read_from = (-1, -1)

    def refresh(self) -> None:
        """A constraint that has only now been seen may select the shapes that were read before."""
        if self._read_from != (sources := (self._index.version, len(self._karpenter.cluster.pod_counts.carriers))):
            self._read_from = sources
            self.clear()

    def __missing__(self, data: PodData) -> ShapeRules:
        index = self._index
        own = {one.identity: one for one in (*data.topology_constraints, *index.inverses_against(data.shape))}
        rules = [self._rule_of(data, constraint) for constraint in own.values()]
        counting = [one for one in index.selecting(data.shape) if not one.inverse] + data.inverse_constraints
        counted_by = {one.identity: one for one in counting if self._is_modelled(one)}
        found = self[data] = ShapeRules(list(filter(None, rules)), not all(rules), list(counted_by.values()))
        return found

    def _rule_of(self, data: PodData, constraint: TopologyConstraint) -> TopologyRule | None:
        if not self._is_modelled(constraint):
            return None
        self_selecting = constraint.identity in data.counted_by()
        slack = constraint.max_skew - self_selecting if constraint.kind == SPREAD else 0
        if constraint.key == HOSTNAME:
            return TopologyRule(constraint, self_selecting, slack)
        supplied, allowed = self._karpenter.domains.known_to(constraint), data.strict_requirements[constraint.key]
        domains = [position for position, domain in enumerate(supplied) if allowed.has(domain)]
        if len(domains) < max(1, constraint.min_domains):
            return None
        return TopologyRule(constraint, self_selecting, slack, domains if len(domains) < len(supplied) else None)

    def _is_modelled(self, constraint: TopologyConstraint) -> bool:
        if constraint.kind == AFFINITY or constraint.identity in self._index.ambiguous:
            return False
        if constraint.query.selector is None or constraint.node_filter.reads_hostname:
            return False
        if constraint.key == HOSTNAME:
            return True
        if self._karpenter.settings.topology_domains == "launchable":  # its domains depend on what the solve plans
            return False
        return constraint.kind == SPREAD and constraint.key in (ZONE, CAPACITY_TYPE)
