"""Domains that Karpenter counts for a spread although it can launch nothing there for the spread's pods."""

from collections.abc import Mapping
from dataclasses import dataclass

from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.reach import Needs, Reach
from sim.karpenter.scheduling.groups import DomainGroup
from sim.karpenter.scheduling.topology import Topology
from sim.karpenter.scheduling.wishes import Rule, alternatives
from sim.model.labels import HOSTNAME
from sim.model.pods import Spread


@dataclass(frozen=True)
class Trap:
    constraint: Constraint
    rule: Rule
    counts: dict[str, int]
    """As Karpenter has them, over the domains that set the minimum."""
    launchable: list[str]

    @property
    def barren(self) -> list[str]:
        return [domain for domain in self.counts if domain not in self.launchable]

    def lowest(self, counts: Mapping[str, int]) -> list[str]:
        """The barren domains that hold the minimum of these counts."""
        least = min((count for domain, count in counts.items() if domain in self.counts), default=0)
        return [domain for domain in self.barren if counts.get(domain) == least]

    @property
    def ceiling(self) -> int:
        """The most pods that Karpenter will plan in any one domain."""
        return min(self.counts[domain] for domain in self.barren) + self.rule.max_skew

    def bites(self, replicas: int) -> bool:
        """Whether Karpenter could not plan this many pods, or put back those that run."""
        room = len(self.launchable) * self.ceiling + sum(self.counts[domain] for domain in self.barren)
        counts_itself = self.rule.query.matches(self.constraint.shape)
        return (counts_itself and replicas > room) or max(self.counts.values()) > self.ceiling


def trap_of(reach: Reach, constraint: Constraint) -> Trap | None:
    """None too if no domain at all can be launched in, for then the spread is not what holds the pods back."""
    shape, spread, karpenter = constraint.shape, constraint.source, reach.inquiry.karpenter
    if not isinstance(spread, Spread) or not spread.hard or spread.key == HOSTNAME or shape.is_node_bound:
        return None
    rule = next(rule for rule in karpenter.wishes[shape].rules if rule.source == spread)
    known = DomainGroup(Topology(karpenter, [], karpenter.fleet.everyone), rule).counts
    terms = alternatives(shape.node_rule)
    counts = {domain: known[domain] for domain in sorted(known) if all(term[spread.key].has(domain) for term in terms)}
    trap = Trap(constraint, rule, counts, reach.launchable(Needs.of(shape), spread.key))
    return trap if trap.launchable and trap.barren else None
