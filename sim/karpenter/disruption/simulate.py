"""Where the pods would go if some nodes did."""

from functools import cached_property

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.movable import movable_pods
from sim.karpenter.provisioning import pending_pods
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.results import SchedulingResults
from sim.karpenter.scheduling.scheduler import SchedulingInput, solve
from sim.state.records import LivePod


class Simulator:
    """Good for one instant. Every simulation also places the crowd: the pending pods, and those of leaving nodes."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter

    @cached_property
    def pending(self) -> list[LivePod]:
        return pending_pods(self.karpenter)[0]

    @cached_property
    def displaced(self) -> list[LivePod]:
        return movable_pods(self.karpenter.cluster, self.karpenter.cluster.nodes.leaving.values())

    @property
    def has_crowd(self) -> bool:
        return bool(self.pending or self.displaced)

    def pods_with(self, candidates: list[Candidate]) -> list[LivePod]:
        return [*self.pending, *(pod for candidate in candidates for pod in candidate.movable), *self.displaced]

    def without(
        self, candidates: list[Candidate], shielded: int = 0, enough_claims: int | None = None
    ) -> SchedulingResults:
        """Its `failures` are only those that matter: pending pods may fail freely, though they take room."""
        self.karpenter.counters.simulations += 1
        nodes = [candidate.node for candidate in candidates]
        problem = SchedulingInput(self.pods_with(candidates), nodes, shielded, enough_claims=enough_claims)
        solution = solve(self.karpenter, problem)
        solution.failures = {pod: refusals for pod, refusals in solution.failures.items() if pod.node}
        for node, placed in solution.existing.items():
            if not node.initialized:
                refusal = Refusal("uninitialized", node.id, f"would schedule against uninitialized node {node.name}")
                solution.failures.update({pod: (refusal,) for pod in placed if pod.node and not pod.node.leaving})
        return solution
