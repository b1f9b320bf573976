"""The second look that emptiness and consolidation take, after a wait, before they act."""

from dataclasses import replace

from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods import Method
from sim.karpenter.disruption.simulate import Simulator
from sim.model.units import SECOND

VALIDATION_DELAY_MS = 15 * SECOND


def validate(method: Method, command: Command) -> Command | str:
    """The command to start, or why there is none. Prices are not checked again, and the first replacement stands."""
    roster = method.roster
    roster.catch_up()
    still = [node for node in command.nodes if node in roster.candidates and node.bit & method.nodes]
    kept = list(method.within_budget(still, roster.budget_left(method.reason, method.nodes)))
    needed = 1 if command.reason == "Empty" else len(command.candidates)
    if len(kept) < needed:
        return "a node is no longer a candidate" if len(still) < needed else "the disruption budget is used up"
    if command.reason != "Empty":
        solution = Simulator(roster.karpenter).without(kept, roster.shielded)
        pairs = zip(command.replacements, solution.claims, strict=False)
        narrower = any(not {*first.type_names()} <= {*second.type_names()} for first, second in pairs)
        if solution.failures or len(solution.claims) != len(command.replacements) or narrower:
            return "the scheduling simulation produced new results"
    return replace(command, candidates=kept)
