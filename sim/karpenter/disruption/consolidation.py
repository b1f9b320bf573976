"""Judging whether a set of nodes can go, with at most one cheaper node in their place."""

from dataclasses import replace
from typing import Literal, NamedTuple

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.cargo import disruption_cost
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

_MESSAGES = {
    "pods": "not all pods would schedule",
    "many-claims": "can't remove without creating more than one node",
    "price": "can't replace with a cheaper node",
    "min-values": "the cheaper instance types would not meet minValues",
    "spot-gate": "SpotToSpotConsolidation is disabled, can't replace a spot node with a spot node",
    "spot-types": f"SpotToSpotConsolidation requires {SPOT_TO_SPOT_TYPES} cheaper instance type options",
    "balanced": "the saving is too small for the disruption, under the Balanced policy",
}


class Unconsolidatable(NamedTuple):
    kind: Literal["pods", "many-claims", "price", "min-values", "spot-gate", "spot-types", "balanced"]
    solution: SchedulingResults

    def __str__(self) -> str:
        return _MESSAGES[self.kind]


def judge(roster: CandidateIndex, simulator: Simulator, candidates: list[Candidate]) -> Command | Unconsolidatable:
    """There is no minimum saving, and a plain deletion has no price test at all."""
    solution = simulator.without(candidates, roster.shielded, 2 if roster.karpenter.shortcuts else None)
    if len(solution.claims) > 1:
        return Unconsolidatable("many-claims", solution)
    if solution.failures:
        return Unconsolidatable("pods", solution)
    command = Command("Underutilized", candidates, [], list(solution.existing))
    if solution.claims:
        replacement = _cheaper(command, solution, spot_to_spot=roster.karpenter.settings.spot_to_spot)
        if isinstance(replacement, PlannedNodeClaim) and len(candidates) > 1:
            replacement = _unlike(replacement, candidates, solution)
        if isinstance(replacement, Unconsolidatable):
            return replacement
        command.replacements.append(replacement)
    return command if _is_balanced(roster, command) else Unconsolidatable("balanced", solution)


def _cheaper(
    command: Command, solution: SchedulingResults, *, spot_to_spot: bool
) -> PlannedNodeClaim | Unconsolidatable:
    claim = solution.claims[0]
    allowed = claim.requirements[CAPACITY_TYPE]
    if allowed.has(SPOT) and all(node.offering[2] == SPOT for node in command.nodes):
        return _cheaper_spot(command, solution) if spot_to_spot else Unconsolidatable("spot-gate", solution)
    kept = _below(claim, command.price, solution)
    if isinstance(kept, PlannedNodeClaim) and allowed.has(SPOT) and allowed.has(ON_DEMAND):
        return replace(kept, requirements=kept.requirements & SPOT_ONLY)  # whether or not spot is on offer
    return kept


def _cheaper_spot(command: Command, solution: SchedulingResults) -> PlannedNodeClaim | Unconsolidatable:
    """One node needs a wide choice, and is then held to the cheapest of it, so that it is not soon replaced again."""
    claim = solution.claims[0]
    kept = _below(replace(claim, requirements=claim.requirements & SPOT_ONLY), command.price, solution)
    if isinstance(kept, Unconsolidatable) or len(command.candidates) > 1:
        return kept
    if kept.types.bit_count() < SPOT_TO_SPOT_TYPES:
        return Unconsolidatable("spot-types", solution)
    order, table = claim.template.market.by_price(claim.requirements), claim.template.table
    cuts = (order.cheapest(kept.types, count) for count in range(SPOT_TO_SPOT_TYPES, kept.types.bit_count() + 1))
    return replace(kept, types=next(cut for cut in cuts if not table.shortfalls(cut, kept.requirements)))


def _below(claim: PlannedNodeClaim, price: int, solution: SchedulingResults) -> PlannedNodeClaim | Unconsolidatable:
    types = claim.types & claim.template.market.cheaper_than(price, claim.requirements)
    if not types:
        return Unconsolidatable("price", solution)
    if claim.template.table.shortfalls(types, claim.requirements):
        return Unconsolidatable("min-values", solution)
    return replace(claim, types=types)


def _unlike(
    claim: PlannedNodeClaim, candidates: list[Candidate], solution: SchedulingResults
) -> PlannedNodeClaim | Unconsolidatable:
    """Replacing several nodes by one like any of them is only a deletion of the others, so it must be cheaper still."""
    index = claim.template.table.index
    alike = (c.price for c in candidates if (name := c.node.offering[0]) in index and claim.types >> index[name] & 1)
    return _below(claim, min(alike, default=FOREVER), solution)


def _is_balanced(roster: CandidateIndex, command: Command) -> bool:
    """Each Balanced pool's share of its price saved must be at least half the share of its pods disturbed."""
    for pool in {candidate.pool.name for candidate in command.candidates if candidate.pool.policy == "Balanced"}:
        own = [candidate for candidate in command.candidates if candidate.pool.name == pool]
        saving = command.saving * sum(candidate.price for candidate in own) / (command.price or 1)
        nodes = roster.cluster.nodes.of(roster.in_pool[pool])
        pool_price, pool_cost = sum(node.price for node in nodes), sum(_cost_of(roster, node) for node in nodes)
        disturbed = sum(candidate.cost for candidate in own) / pool_cost
        if saving <= 0 or pool_price <= 0 or saving / pool_price / disturbed < BALANCED_THRESHOLD:
            return False
    return True


def _cost_of(roster: CandidateIndex, node: StateNode) -> float:
    candidate = roster.candidates.get(node)
    if candidate and candidate.pod_block is None:
        return candidate.cost
    return disruption_cost([pod for pod in node.pods.values() if not pod.shape.is_daemon]) if node.launched else 0
