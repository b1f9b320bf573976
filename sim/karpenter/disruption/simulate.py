"""Where the pods would go if some nodes were removed."""

from functools import cached_property

from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.movable import BackgroundPods, background_pods
from sim.karpenter.scheduling.input import SchedulingInput, is_candidates_pod
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.results import SchedulingResults
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class Simulator:
    """Runs the scheduler on the candidates' pods and the background pods. Make a new one after each event."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self.karpenter = karpenter

    @cached_property
    def background(self) -> BackgroundPods:
        return background_pods(self.karpenter)

    def pods_with(self, candidates: list[Candidate]) -> list[LivePod]:
        theirs = (pod for candidate in candidates for pod in candidate.pods.movable)
        return [*self.background.pending, *theirs, *self.background.displaced]

    def simulate_scheduling(
        self, candidates: list[Candidate], within_consolidate_after: NodeSet = 0, max_claims: int | None = None
    ) -> SchedulingResults:
        """The results list only the failures that forbid the disruption.

        A pending pod takes up room, but may fail. A candidate's pod also fails if it goes to an uninitialized node.
        """
        self.karpenter.counters.simulations += 1
        pods, nodes = self.pods_with(candidates), [candidate.node for candidate in candidates]
        results = self.karpenter.solve(SchedulingInput(pods, nodes, within_consolidate_after, max_claims=max_claims))
        results.failures = {pod: refusals for pod, refusals in results.failures.items() if pod.node}
        for node, placed in results.existing.items():
            if not node.initialized:
                refusal = Refusal("uninitialized", node.id, f"would schedule against uninitialized node {node.name}")
                results.failures.update(dict.fromkeys(filter(is_candidates_pod, placed), (refusal,)))
        return results
