"""The solver's answer."""

from dataclasses import dataclass, field

from sim.karpenter.scheduling.bins import InflightNodeClaim
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.refusals import Refusal
from sim.model import labels
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import total_of
from sim.model.values import Resources
from sim.state.records import LivePod, StateNode

MAX_INSTANCE_TYPES = 600


@dataclass(frozen=True)
class PlannedNodeClaim:
    """A node that Karpenter would ask for. The provider picks its type, zone and capacity type."""

    template: NodeClaimTemplate
    pods: list[LivePod]
    requirements: Requirements
    types: int

    @classmethod
    def of(cls, claim: InflightNodeClaim) -> "PlannedNodeClaim":
        requirements, types, template = claim.requirements.without(labels.HOSTNAME), claim.types, claim.template
        if claim.reservations:
            requirements = requirements.replacing(Requirement.one_of(labels.CAPACITY_TYPE, labels.RESERVED))
            requirements &= Requirement(template.table.catalog.reservation_label, claim.reservations)
        if types.bit_count() > MAX_INSTANCE_TYPES:
            types = template.market.by_price(requirements).cheapest(types, MAX_INSTANCE_TYPES)
        return cls(template, claim.pods, requirements, types)

    @property
    def pool(self) -> NodePool:
        return self.template.pool

    @property
    def requests(self) -> Resources:
        """Its pods', and the least that the daemons take on any of its types."""
        overheads = [overhead.requests for overhead in self.template.overheads if overhead.types & self.types]
        least = {name: min(overhead.get(name, 0) for overhead in overheads) for one in overheads[:1] for name in one}
        return total_of([*(pod.shape.requests for pod in self.pods), {n: a for n, a in least.items() if a}])

    @property
    def lowest_price(self) -> int | None:
        return self.template.market.lowest_price(self.types, self.requirements)

    def type_names(self) -> list[str]:
        return [found.name for found in self.template.table.of(self.types)]

    def written_requirements(self) -> Requirements:
        """As on the NodeClaim, less its list of types. Only capacity types that are on offer are named."""
        market, requirements = self.template.market, self.requirements.without(labels.REGISTERED, labels.INITIALIZED)
        outlets = market.table.outlets_for(self.requirements)
        on_offer = sorted({outlet.capacity_type for outlet in outlets if market.available[outlet] & self.types})
        return requirements & Requirement.one_of(labels.CAPACITY_TYPE, *on_offer) if on_offer else requirements


@dataclass
class SchedulingResults:
    claims: list[PlannedNodeClaim] = field(default_factory=list)
    existing: dict[StateNode, list[LivePod]] = field(default_factory=dict)
    failures: dict[LivePod, tuple[Refusal, ...]] = field(default_factory=dict)
    """For each pod that was not placed, the reason of each pool on its last, fully relaxed try."""
    spent_ms: int = 0
    untried: int = 0
    """The pods still in the queue when a solve timed out."""
