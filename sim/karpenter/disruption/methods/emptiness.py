"""Removing empty nodes."""

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods.method import Method, MethodInput, MethodResult


class Emptiness(Method):
    """Removes as many empty nodes as the budgets allow, in one command.

    It runs no simulation, so it removes even a node that a pending pod would fit, unless the node is nominated.
    """

    name, reason = "emptiness", "Empty"
    simulates = False

    def wants(self, candidate: Candidate) -> bool:
        return candidate.consolidatable and not candidate.node.buffer_pods and candidate.pods.is_empty

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        result.command = Command(self.reason, list(self.within_budget(self.in_order(given.nodes), given.budgets)))
