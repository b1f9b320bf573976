"""The `early_exit` accelerator.

It skips the rest of a disruption simulation, once that has too many NodeClaims or has put a candidate's pod on an
uninitialized node. That is sound because the scheduler never undoes a placement, and the caller rejects either result.
Nothing is kept between solves, so nothing invalidates it.
"""

from sim.karpenter.scheduling.input import SchedulingInput, is_candidates_pod
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pruner import StopRule
from sim.state.records import LivePod


class EarlyExit(StopRule):
    """Stops a solve that has a `max_claims` as soon as its result is certain to be rejected."""

    def __init__(self, given: SchedulingInput) -> None:
        super().__init__(given)
        self._claims: list[PlacementTarget] = []

    def note_placement(self, pod: LivePod, target: PlacementTarget) -> None:
        most = self.given.max_claims
        if most is None:
            return
        if target.node:
            self.is_met = not target.node.initialized and is_candidates_pod(pod)
        elif len(target.pods) == 1:
            self._claims.append(target)
            if len(self._claims) > most:  # a NodeClaim with minValues may be dropped at the end, so it does not count
                self.is_met = sum(not claim.requirements.minimums for claim in self._claims) > most
