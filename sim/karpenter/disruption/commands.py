"""What a disruption method proposes."""

from dataclasses import dataclass, field

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.scheduling.results import PlannedNodeClaim
from sim.model.pools import Reason
from sim.state.records import StateNode


@dataclass
class Command:
    """The nodes to remove, and the NodeClaims to create first."""

    reason: Reason
    candidates: list[Candidate]
    replacements: list[PlannedNodeClaim] = field(default_factory=list)
    destinations: list[StateNode] = field(default_factory=list)
    """The existing nodes on which its simulation placed pods. Nothing makes kube-scheduler use them."""

    @property
    def nodes(self) -> list[StateNode]:
        return [candidate.node for candidate in self.candidates]

    @property
    def price(self) -> int:
        return sum(candidate.price for candidate in self.candidates)

    @property
    def saving(self) -> int:
        return self.price - sum(claim.lowest_price or 0 for claim in self.replacements)
