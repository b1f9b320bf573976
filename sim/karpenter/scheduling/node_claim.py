"""A NodeClaim that is being planned, as a place for pods."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import NO_ROOM, NO_TYPE_LEFT, PORT_TAKEN, Refusal, too_few_values
from sim.karpenter.scheduling.reservations import ReservationManager
from sim.model.requirements import Requirements
from sim.model.resources import add_into, describe
from sim.state.masks import NodeSet, OrderedIndex, TypeSet
from sim.state.records import LivePod


class ClaimUpdate(Struct):
    """What a NodeClaim becomes if it takes a pod."""

    requirements: Requirements
    types: TypeSet
    reservations: frozenset[str]


class InflightNodeClaim(PlacementTarget):
    """A NodeClaim that this solve has opened.

    It has no instance type yet, only a set of those that it could become. Each pod that it takes narrows the set.
    """

    def __init__(
        self,
        context: SchedulingContext,
        reservations: ReservationManager,
        slot: int,
        template: NodeClaimTemplate,
        types: TypeSet,
    ) -> None:
        super().__init__(slot, f"hostname-placeholder-{slot}", template.requirements, template.pool.taints)
        self._settings = context.settings
        self._reservation_manager = reservations
        self.may_be_undefined = context.provider.well_known  # the instance type will define them
        self.template = template
        self.types = types
        self.requests: dict[str, int] = {}
        self.reservations: frozenset[str] = frozenset()

    def can_add(self, pod: LivePod, constraints: PodConstraints) -> ClaimUpdate | Refusal:
        """What the NodeClaim would become with the pod, or why it cannot take it. Nothing is changed.

        As in Karpenter, resources are checked last, so a full NodeClaim still costs its topology lookups.
        """
        requirements = self._requirements_with(constraints.data)
        if isinstance(requirements, Refusal):
            return requirements
        for volumes in constraints.volumes:
            narrowed = constraints.narrow(self, requirements, volumes)
            outcome = narrowed if isinstance(narrowed, Refusal) else self._filter_types(pod, constraints, narrowed)
            if isinstance(outcome, ClaimUpdate):
                break
        return outcome

    def add(self, pod: LivePod, data: PodData, update: ClaimUpdate) -> None:
        self._reservation_manager.exchange(self.reservations, update.reservations)
        self.types, self.reservations = update.types, update.reservations
        add_into(self.requests, pod.shape.requests)
        self._take(pod, data, update.requirements)

    def _filter_types(
        self, pod: LivePod, constraints: PodConstraints, requirements: Requirements
    ) -> ClaimUpdate | Refusal:
        """Keep the instance types that have room, meet the requirements, and have an available offering."""
        template, data = self.template, constraints.data
        if data.ports and self._has_port_conflict(data):
            return PORT_TAKEN
        large_enough = self.types & template.fitting(self.requests, pod.shape.requests, data.ports)
        types = large_enough & template.offerings.launchable(requirements)
        if not types:
            if self.pods:
                return NO_TYPE_LEFT if large_enough else NO_ROOM
            return self._why_no_type(constraints, requirements)
        if requirements.minimums and (short := template.instance_types.shortfalls(types, requirements)):
            if self.pods or self._settings.min_values_policy == "Strict":
                return too_few_values(short)
            for key, count in short.items():  # BestEffort lowers minValues, but only for a NodeClaim's first pod
                requirements = requirements.replacing(replace(requirements[key], min_values=count or None))
        reserved = self._reservation_manager.can_reserve(self.reservations, template.offerings, requirements, types)
        return reserved if isinstance(reserved, Refusal) else ClaimUpdate(requirements, types, reserved)

    def _why_no_type(self, constraints: PodConstraints, requirements: Requirements) -> Refusal:
        """The refusal of a NodeClaim's first pod, which is the one that users see."""
        template, data = self.template, constraints.data
        types = self.types & template.fitting({}, {}, data.ports) if data.ports else self.types
        large_enough = template.fitting({}, data.shape.requests)
        compatible = types & template.instance_types.intersecting(requirements)
        offered = types & template.offerings.offered(requirements)
        phrase = _NO_TYPE_PHRASES[bool(compatible), bool(offered), bool(offered & large_enough)]
        detail = f"no instance type {phrase}, resources={{{describe(data.shape.requests)}}}"
        if not types:
            return Refusal("ports", detail=detail)
        wanted = types & template.instance_types.intersecting(data.requirements)
        if not wanted & large_enough:
            return Refusal("resources" if wanted else "types", detail=detail)
        for group, _, _ in constraints.topologies:
            if requirements[group.key] != self.requirements[group.key]:  # this group chose a domain with no offering
                return replace(group.refusal(), kind="offering", detail=detail)
        return Refusal("offering", detail=detail)


_NO_TYPE_PHRASES = {
    (False, False, False): "met the scheduling requirements or had enough resources or had a required offering",
    (False, True, False): "met the scheduling requirements or had enough resources",
    (False, True, True): "met all requirements",
    (True, False, False): "had enough resources or had a required offering",
    (True, True, False): "has enough resources",
    (True, True, True): "which had enough resources and the required offering met the scheduling requirements",
}
"""By whether any type meets the requirements, any has an offering, and any has both an offering and room."""


class InflightNodeClaims:
    """The NodeClaims that a solve has opened. They are tried in order of their number of pods, the fewest first."""

    def __init__(self) -> None:
        self.all: NodeSet = 0
        self.order = OrderedIndex[InflightNodeClaim]()
        self._oldest_first: list[InflightNodeClaim] = []
        self._sorts = 0

    def __len__(self) -> int:
        return len(self._oldest_first)

    def __iter__(self) -> Iterator[InflightNodeClaim]:
        return iter(self._oldest_first)

    def sort_in(self, claim: InflightNodeClaim) -> None:
        """Call after adding a pod. As in a stable sort, a new claim is last among its equals, and a grown one first."""
        self._sorts += 1
        is_new = len(claim.pods) == 1
        if is_new:
            self._oldest_first.append(claim)
            self.all |= claim.bit
        self.order.put(claim.slot, (len(claim.pods), self._sorts if is_new else -self._sorts), claim)
