"""Emptiness and consolidation wait after they find a command, and check it again before they start it."""

from dataclasses import replace

from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods.method import Method
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.scheduling.results import SchedulingResults
from sim.model.units import SECOND

VALIDATION_DELAY_MS = 15 * SECOND


def validate(method: Method, command: Command) -> Command | str:
    """The command to start, or why there is none.

    Emptiness goes on with the nodes that are still empty. Consolidation needs all of its nodes, and a new simulation
    that agrees with the first. Prices are not checked again, and the replacement that was first planned is used.
    In earlier releases, emptiness needed all of its nodes too.
    """
    index = method.index
    index.refresh()
    still = [node for node in command.nodes if node in index.candidates and node.bit & method.nodes]
    kept = list(method.within_budget(still, index.remaining_budgets(method.reason, method.nodes)))
    needs_all = method.simulates or not index.cluster.behavior.emptiness_survives_changes
    needed = len(command.candidates) if needs_all else 1
    if len(kept) < needed:
        return "a node is no longer a candidate" if len(still) < needed else "the disruption budget is used up"
    if method.simulates:
        results = Simulator(index.karpenter).simulate_scheduling(kept, index.within_consolidate_after)
        if not _agrees(results, command):
            return "the scheduling simulation produced new results"
    return replace(command, candidates=kept)


def _agrees(results: SchedulingResults, command: Command) -> bool:
    if results.failures or len(results.claims) != len(command.replacements):
        return False
    pairs = zip(command.replacements, results.claims, strict=True)
    return all({*first.type_names()} <= {*second.type_names()} for first, second in pairs)
