"""Whether one existing node or one claim would take one pod."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from sim.karpenter.scheduling.bins import ExistingNode, InflightNodeClaim, PlacementTarget
from sim.karpenter.scheduling.pod_data import PodData, at_host
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.topology import MatchingTopology, Topology, refusal_by
from sim.karpenter.scheduling.volumes import exceeds_attach_limit
from sim.model.labels import RESERVED
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.resources import describe, fits
from sim.model.taints import untolerated
from sim.state.records import LivePod

NO_ROOM = Refusal("resources", detail="exceeds node resources")
PORT_TAKEN = Refusal("ports", detail="a host port is in use")
NO_RESERVATION = Refusal(
    "reservation",
    detail="one or more instance types with compatible reserved offerings are available, but could not be reserved",
)


@dataclass(slots=True)
class PodConstraints:
    """What the pods of one shape, at one step of relaxation and with the same volumes, ask for in one pass."""

    wish: PodData
    volumes: list[Requirements]
    bonds: list[MatchingTopology]
    hopeless: int = 0
    """The bins that have refused it for a reason that cannot pass."""


class ClaimUpdate(NamedTuple):
    """What a claim becomes if it takes the pod."""

    requirements: Requirements
    types: int
    reservations: frozenset[str]


class Trials:
    def __init__(self, topology: Topology, *, strict_reservations: bool) -> None:
        self.topology = topology
        self.karpenter = topology.karpenter
        self.well_known = self.karpenter.provider.well_known
        self.reservations = dict(self.karpenter.supply.reservations)
        self.strict_reservations = strict_reservations

    def on_node(self, pod: LivePod, ask: PodConstraints, target: ExistingNode) -> Requirements | Refusal:
        if not fits(pod.shape.requests, target.free):
            return NO_ROOM
        if _ports_clash(ask.wish, target):
            return PORT_TAKEN
        if exceeds_attach_limit(self.karpenter.cluster, target.node, [*target.pods, pod]):
            return Refusal("volume", detail="would exceed volume limit")
        base = _admit(ask.wish, target, frozenset())
        if isinstance(base, Refusal):
            return base
        for volumes in ask.volumes:
            outcome = self._narrow(ask, target, base, volumes, frozenset())
            if not isinstance(outcome, Refusal):
                break
        return outcome

    def on_claim(self, pod: LivePod, ask: PodConstraints, claim: InflightNodeClaim) -> ClaimUpdate | Refusal:
        """Resources are tested last, so a full claim still pays for its topology lookups."""
        base = _admit(ask.wish, claim, self.well_known)
        if isinstance(base, Refusal):
            return base
        for volumes in ask.volumes:
            narrowed = self._narrow(ask, claim, base, volumes, self.well_known)
            outcome = narrowed if isinstance(narrowed, Refusal) else self._fit(pod, ask, claim, narrowed)
            if isinstance(outcome, ClaimUpdate):
                break
        return outcome

    def _narrow(
        self,
        ask: PodConstraints,
        target: PlacementTarget,
        base: Requirements,
        volumes: Requirements,
        exempt: frozenset[str],
    ) -> Requirements | Refusal:
        if volumes is not NO_REQUIREMENTS:
            base = at_host(base, volumes, target.hostname)
            if key := base.clash(volumes, exempt):
                return Refusal("volume", key, f"incompatible volume requirements, {_mismatch(key, volumes, base)}")
            base &= volumes
        return self.topology.narrow(ask.bonds, target, base) if ask.bonds else base

    def _fit(
        self, pod: LivePod, ask: PodConstraints, claim: InflightNodeClaim, requirements: Requirements
    ) -> ClaimUpdate | Refusal:
        template, ports = claim.template, ask.wish.ports
        if _ports_clash(ask.wish, claim):
            return PORT_TAKEN
        roomy = claim.types & template.holding(claim.requests, pod.shape.requests, ports)
        types = roomy & template.market.launchable(requirements)
        if not types:
            return (NO_TYPE_LEFT if roomy else NO_ROOM) if claim.pods else _no_type(pod, ask, claim, requirements)
        if requirements.minimums and (short := template.table.shortfalls(types, requirements)):
            if claim.pods or self.karpenter.settings.min_values_policy == "Strict":
                return short_of_values(short)
            for key, count in short.items():
                requirements = requirements.replacing(replace(requirements[key], min_values=count or None))
        return (
            self._reserve(claim, requirements, types)
            if self.reservations
            else ClaimUpdate(requirements, types, frozenset())
        )

    def _reserve(self, claim: InflightNodeClaim, requirements: Requirements, types: int) -> ClaimUpdate | Refusal:
        """A claim holds one unit of every reservation that it might use."""
        market = claim.template.market
        outlets = market.table.outlets_for(requirements)
        usable = {o.reservation for o in outlets if o.capacity_type == RESERVED and market.available[o] & types}
        held = frozenset(name for name in usable if name in claim.reservations or self.reservations.get(name))
        if self.strict_reservations and not held and (usable or claim.reservations):
            return NO_RESERVATION
        return ClaimUpdate(requirements, types, held)

    def hold_reservations(self, claim: InflightNodeClaim, held: frozenset[str]) -> None:
        for name in held ^ claim.reservations:
            self.reservations[name] += -1 if name in held else 1
        claim.reservations = held


NO_TYPE_LEFT = Refusal("types", detail="no instance type met all requirements")


def short_of_values(short: dict[str, int]) -> Refusal:
    return Refusal("min-values", min(short), f"minValues requirement is not met for label(s) {', '.join(short)}")


def _ports_clash(wish: PodData, target: PlacementTarget) -> bool:
    return bool(wish.ports) and any(port.clashes(used) for port in wish.ports for used in target.ports)


def _admit(wish: PodData, target: PlacementTarget, exempt: frozenset[str]) -> Requirements | Refusal:
    if target.taints and (taints := untolerated(target.taints, wish.tolerations)):
        return Refusal("taint", taints[0].key, f"did not tolerate taint {taints[0]}")
    wanted = wish.requirements
    if wanted is NO_REQUIREMENTS:
        return target.requirements
    own = at_host(target.requirements, wanted, target.hostname)
    if key := own.clash(wanted, exempt):
        return Refusal("requirements", key, f"incompatible requirements, {_mismatch(key, wanted, own)}")
    return own & wanted


def _mismatch(key: str, wanted: Requirements, own: Requirements) -> str:
    return (
        f"key {key}, {wanted[key]} not in {own[key]}"
        if key in own.by_key
        else f'label "{key}" does not have known values'
    )


def _no_type(pod: LivePod, ask: PodConstraints, claim: InflightNodeClaim, requirements: Requirements) -> Refusal:
    """Karpenter's phrase depends on whether any type met the requirements, had an offering, or also had room."""
    template, requests = claim.template, pod.shape.requests
    types = claim.types & template.holding({}, {}, ask.wish.ports) if ask.wish.ports else claim.types
    meeting, offered = types & template.table.intersecting(requirements), types & template.market.offered(requirements)
    roomy = offered & template.holding({}, requests)
    ending = {
        (False, False, False): "met the scheduling requirements or had enough resources or had a required offering",
        (False, True, False): "met the scheduling requirements or had enough resources",
        (False, True, True): "met all requirements",
        (True, False, False): "had enough resources or had a required offering",
        (True, True, False): "has enough resources",
        (True, True, True): "which had enough resources and the required offering met the scheduling requirements",
    }[bool(meeting), bool(offered), bool(roomy)]
    detail = f"no instance type {ending}, resources={{{describe(requests)}}}"
    if not types:
        return Refusal("ports", detail=detail)
    if not types & template.table.intersecting(ask.wish.requirements) & template.holding({}, requests):
        return Refusal(
            "resources" if types & template.table.intersecting(ask.wish.requirements) else "types", detail=detail
        )
    chooser = next((b.group for b in ask.bonds if requirements[b.group.key] != claim.requirements[b.group.key]), None)
    return (
        refusal_by(chooser)._replace(kind="offering", detail=detail) if chooser else Refusal("offering", detail=detail)
    )
