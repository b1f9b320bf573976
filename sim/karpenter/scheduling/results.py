"""The scheduler's answer."""

from dataclasses import dataclass
from operator import attrgetter

from msgspec import Struct

from sim.karpenter.scheduling.node_claim import InflightNodeClaim
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.refusals import Refusals
from sim.model import labels
from sim.model.pools import NodePool
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import Amounts, total_of
from sim.model.values import NO_RESOURCES, Resources
from sim.state.masks import TypeSet
from sim.state.records import LivePod, StateNode

_is_virtual = attrgetter("is_virtual")


@dataclass(frozen=True, eq=False)
class PlannedNodeClaim:
    """A NodeClaim that Karpenter would create. The cloud provider picks its instance type, zone and capacity type."""

    template: NodeClaimTemplate
    pods: list[LivePod]
    requirements: Requirements
    types: TypeSet
    pod_requests: Amounts = NO_RESOURCES
    """As the scheduler added them up, which in an earlier release may be less than the pods ask for."""

    @classmethod
    def of(cls, claim: InflightNodeClaim) -> "PlannedNodeClaim":
        """Pin the NodeClaim to the reservations that it holds, and keep only its cheapest instance types."""
        requirements, types, template = claim.requirements.without(labels.HOSTNAME), claim.types, claim.template
        if claim.reservations:
            requirements = requirements.replacing(Requirement.one_of(labels.CAPACITY_TYPE, labels.RESERVED))
            requirements &= Requirement(template.instance_types.catalog.reservation_label, claim.reservations)
        if types.bit_count() > template.max_types:
            types = template.offerings.by_price(requirements).cheapest(types, template.max_types)
        return cls(template, claim.pods, requirements, types, claim.requests)

    @property
    def pool(self) -> NodePool:
        return self.template.pool

    @property
    def requests(self) -> Resources:
        """The requests of its pods, plus the least that the daemons take on any of its types."""
        overheads = [group.requests for group in self.template.daemon_overhead if group.types & self.types]
        least = {name: min(overhead.get(name, 0) for overhead in overheads) for one in overheads[:1] for name in one}
        return total_of([self.pod_requests, {n: a for n, a in least.items() if a}])

    @property
    def lowest_price(self) -> int | None:
        return self.template.offerings.lowest_price(self.types, self.requirements)

    def type_names(self) -> list[str]:
        return [found.name for found in self.template.instance_types.of(self.types)]

    def written_requirements(self) -> Requirements:
        """Its `spec.requirements`, without its instance types. A dynamic pool's lists the capacity types on offer."""
        offerings = self.template.offerings
        requirements = self.requirements.without(labels.REGISTERED, labels.INITIALIZED)
        if self.pool.static:
            return requirements
        groups = offerings.instance_types.groups_for(self.requirements)
        on_offer = sorted({group.capacity_type for group in groups if offerings.available[group] & self.types})
        return requirements & Requirement.one_of(labels.CAPACITY_TYPE, *on_offer) if on_offer else requirements


class SchedulingResults(Struct):
    """Where each pod goes: to a new NodeClaim, to an existing node, or nowhere."""

    claims: list[PlannedNodeClaim] = []
    existing: dict[StateNode, list[LivePod]] = {}
    failures: dict[LivePod, Refusals] = {}
    """For each pod that was not placed, why each NodePool refused its last attempt."""
    spent_ms: int = 0
    """How long the real Karpenter would have computed."""
    untried: int = 0
    """The pods still in the queue when a solve timed out."""

    @property
    def buffer_pods(self) -> dict[StateNode, int]:
        """How many virtual pods were placed on each existing node that got any."""
        return {node: count for node, pods in self.existing.items() if (count := sum(pod.is_virtual for pod in pods))}

    @property
    def nominated(self) -> list[StateNode]:
        """The existing nodes on which a real pod was placed. A virtual pod nominates no node."""
        return [node for node, pods in self.existing.items() if not all(map(_is_virtual, pods))]
