"""Domains that Karpenter counts for a spread although it can launch nothing there for the spread's pods."""

from collections.abc import Mapping
from dataclasses import dataclass

from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.reach import PoolNeeds, PoolReach
from sim.karpenter import DomainGroup, TopologyConstraint, alternatives
from sim.model.labels import HOSTNAME
from sim.model.pods import TopologySpreadConstraint


@dataclass(frozen=True)
class UnlaunchableDomains:
    """A topology spread that counts domains in which no node can be launched for its pods.

    Those domains never gain a pod, so maxSkew caps the number of pods in every other domain.
    """

    constraint: Constraint
    rule: TopologyConstraint
    counts: dict[str, int]
    """The pod counts as Karpenter sees them, over the domains from which it takes the minimum."""
    launchable: list[str]

    @property
    def unlaunchable(self) -> list[str]:
        """The domains that are counted, but in which nothing can be launched."""
        return [domain for domain in self.counts if domain not in self.launchable]

    def lowest(self, counts: Mapping[str, int]) -> list[str]:
        """The unlaunchable domains that have the lowest of these counts."""
        least = min((count for domain, count in counts.items() if domain in self.counts), default=0)
        return [domain for domain in self.unlaunchable if counts.get(domain) == least]

    @property
    def max_per_domain(self) -> int:
        """The most pods that Karpenter will plan in any one domain."""
        return min(self.counts[domain] for domain in self.unlaunchable) + self.rule.max_skew

    @property
    def max_pods(self) -> int:
        """The most pods that it will plan in all."""
        return len(self.launchable) * self.max_per_domain + sum(self.counts[domain] for domain in self.unlaunchable)

    def is_exceeded_by(self, replicas: int) -> bool:
        """Whether Karpenter could not plan this many pods, or put back those that run."""
        counts_itself = self.rule.query.matches(self.constraint.shape)
        return (counts_itself and replicas > self.max_pods) or max(self.counts.values()) > self.max_per_domain


def unlaunchable_domains_of(reach: PoolReach, constraint: Constraint) -> UnlaunchableDomains | None:
    """The unlaunchable domains of a DoNotSchedule spread, or None if it has none.

    It is also None if no domain is launchable, since the spread is then not what blocks the pods.
    """
    shape, source = constraint.shape, constraint.source
    if (
        not isinstance(source, TopologySpreadConstraint)
        or not source.hard
        or source.key == HOSTNAME
        or shape.is_node_bound
    ):
        return None
    launchable = reach.launchable(PoolNeeds.of(shape), source.key)
    spread = UnlaunchableDomains(
        constraint, _rule_of(reach, constraint), counts_for_karpenter(reach, constraint), launchable
    )
    return spread if spread.launchable and spread.unlaunchable else None


def counts_for_karpenter(reach: PoolReach, constraint: Constraint) -> dict[str, int]:
    """The pod counts of a DoNotSchedule spread, over the domains from which Karpenter takes the minimum."""
    karpenter, rule = reach.view.karpenter, _rule_of(reach, constraint)
    group = karpenter.topology(karpenter, [], karpenter.nodes.all).group(rule)
    assert isinstance(group, DomainGroup)
    known = group.counts
    is_narrowed = karpenter.settings.topology_domains != "launchable"
    terms = alternatives(constraint.shape.node_rule) if is_narrowed else ()
    return {domain: known[domain] for domain in sorted(known) if all(term[rule.key].has(domain) for term in terms)}


def _rule_of(reach: PoolReach, constraint: Constraint) -> TopologyConstraint:
    rules = reach.view.karpenter.pod_data[constraint.shape].topology_constraints
    return next(rule for rule in rules if rule.source == constraint.source)
