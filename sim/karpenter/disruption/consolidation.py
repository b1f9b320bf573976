"""Whether a set of nodes can be removed, with at most one cheaper node in their place."""

from dataclasses import replace
from typing import Literal, NamedTuple

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidate_pods import disruption_cost
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.model.labels import CAPACITY_TYPE, ON_DEMAND, SPOT
from sim.model.requirements import Requirement
from sim.model.units import FOREVER
from sim.state.records import StateNode

SPOT_TO_SPOT_TYPES = 15
BALANCED_THRESHOLD = 0.5
SPOT_ONLY = Requirement.one_of(CAPACITY_TYPE, SPOT)

FailureKind = Literal["pods", "many-claims", "price", "min-values", "spot-gate", "spot-types", "balanced"]

_MESSAGES: dict[FailureKind, str] = {
    "pods": "not all pods would schedule",
    "many-claims": "can't remove without creating more than one node",
    "price": "can't replace with a cheaper node",
    "min-values": "the cheaper instance types would not meet minValues",
    "spot-gate": "SpotToSpotConsolidation is disabled, can't replace a spot node with a spot node",
    "spot-types": f"SpotToSpotConsolidation requires {SPOT_TO_SPOT_TYPES} cheaper instance type options",
    "balanced": "the saving is too small for the disruption, under the Balanced policy",
}


class Unconsolidatable(NamedTuple):
    """Why some nodes cannot be consolidated, and the simulation that showed it."""

    kind: FailureKind
    results: SchedulingResults

    def __str__(self) -> str:
        return _MESSAGES[self.kind]


def compute_consolidation(
    index: CandidateIndex, simulator: Simulator, candidates: list[Candidate]
) -> Command | Unconsolidatable:
    """There is no minimum saving, and a deletion that needs no replacement has no price test at all."""
    results = simulator.simulate_scheduling(candidates, index.within_consolidate_after, max_claims=1)
    if len(results.claims) > 1:
        return Unconsolidatable("many-claims", results)
    if results.failures:
        return Unconsolidatable("pods", results)
    command = Command("Underutilized", candidates, [], results.nominated)
    if results.claims:
        replacement = _cheaper(results.claims[0], command, spot_to_spot=index.karpenter.settings.spot_to_spot)
        if isinstance(replacement, PlannedNodeClaim) and len(candidates) > 1:
            replacement = _cheaper_than_same_type(replacement, candidates)
        if not isinstance(replacement, PlannedNodeClaim):
            return Unconsolidatable(replacement, results)
        command.replacements.append(replacement)
    return command if _is_balanced(index, command) else Unconsolidatable("balanced", results)


def _cheaper(claim: PlannedNodeClaim, command: Command, *, spot_to_spot: bool) -> PlannedNodeClaim | FailureKind:
    """The replacement, with only the instance types that cost less than the candidates do together."""
    allowed = claim.requirements[CAPACITY_TYPE]
    if allowed.has(SPOT) and all(node.offering[2] == SPOT for node in command.nodes):
        return _cheaper_spot(claim, command) if spot_to_spot else "spot-gate"
    kept = _priced_below(claim, command.price)
    if isinstance(kept, PlannedNodeClaim) and allowed.has(SPOT) and allowed.has(ON_DEMAND):
        # The prices compared were spot's, so the launch must not fall back. This holds even if no spot is available.
        return replace(kept, requirements=kept.requirements & SPOT_ONLY)
    return kept


def _cheaper_spot(claim: PlannedNodeClaim, command: Command) -> PlannedNodeClaim | FailureKind:
    """A single spot node needs 15 cheaper types, and is held to the cheapest 15, so that it is not replaced again."""
    kept = _priced_below(replace(claim, requirements=claim.requirements & SPOT_ONLY), command.price)
    if not isinstance(kept, PlannedNodeClaim) or len(command.candidates) > 1:
        return kept
    if kept.types.bit_count() < SPOT_TO_SPOT_TYPES:
        return "spot-types"
    order, instance_types = claim.template.offerings.by_price(claim.requirements), claim.template.instance_types
    cuts = (order.cheapest(kept.types, count) for count in range(SPOT_TO_SPOT_TYPES, kept.types.bit_count() + 1))
    return replace(kept, types=next(cut for cut in cuts if not instance_types.shortfalls(cut, kept.requirements)))


def _cheaper_than_same_type(claim: PlannedNodeClaim, candidates: list[Candidate]) -> PlannedNodeClaim | FailureKind:
    """Replacing several nodes with the type of one of them only deletes the others, so it must cost less than that."""
    slots = claim.template.instance_types.index
    prices = (
        one.price for one in candidates if (name := one.node.offering[0]) in slots and claim.types >> slots[name] & 1
    )
    return _priced_below(claim, min(prices, default=FOREVER))


def _priced_below(claim: PlannedNodeClaim, price: int) -> PlannedNodeClaim | FailureKind:
    types = claim.types & claim.template.offerings.cheaper_than(price, claim.requirements)
    if not types:
        return "price"
    if claim.template.instance_types.shortfalls(types, claim.requirements):
        return "min-values"
    return replace(claim, types=types)


def _is_balanced(index: CandidateIndex, command: Command) -> bool:
    """In each Balanced NodePool, the share of its price that is saved must be half the share that is disrupted."""
    for pool in {candidate.pool.name for candidate in command.candidates if candidate.pool.policy == "Balanced"}:
        own = [candidate for candidate in command.candidates if candidate.pool.name == pool]
        saving = command.saving * sum(candidate.price for candidate in own) / (command.price or 1)
        nodes = index.cluster.nodes.of(index.in_pool[pool])
        pool_price, pool_cost = sum(node.price for node in nodes), sum(_cost_of(index, node) for node in nodes)
        disrupted = sum(candidate.cost for candidate in own) / pool_cost
        if saving <= 0 or pool_price <= 0 or saving / pool_price / disrupted < BALANCED_THRESHOLD:
            return False
    return True


def _cost_of(index: CandidateIndex, node: StateNode) -> float:
    candidate = index.candidates.get(node)
    if candidate and not candidate.is_blocked_by_pods:
        return candidate.cost
    return disruption_cost([pod for pod in node.pods.values() if not pod.shape.is_daemon]) if node.launched else 0
