"""What multi-node and single-node consolidation share."""

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.methods.method import Method, MethodResult


class Consolidation(Method):
    """Removes nodes that have pods, if those pods fit on the other nodes and at most one cheaper new node."""

    reason = "Underutilized"

    def wants(self, candidate: Candidate) -> bool:
        if not candidate.consolidatable or candidate.pool.policy == "WhenEmpty" or not candidate.has_known_offering:
            return False
        return not candidate.pods.is_empty

    def marks_consolidated(self, result: MethodResult) -> bool:
        """A budget can open with no change to the cluster, so a search that a budget cut short is repeated."""
        return not result.pools_out_of_budget
