"""Replacing drifted nodes."""

from sim.karpenter.disruption.candidate_order import CandidateOrder, SortKey
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods.method import Method, MethodInput, MethodResult, budget_message
from sim.karpenter.scheduling.refusals import describe
from sim.karpenter.scheduling.results import SchedulingResults
from sim.model.units import FOREVER, SECOND
from sim.state.records import StateNode

_NEEDS_UNINITIALIZED_NODE = "not all pods would schedule, as some would go to a node that is still starting"


class DriftOrder(CandidateOrder):
    """Empty nodes come first, and then those that drifted earliest."""

    def sort_key(self, candidate: Candidate) -> SortKey:
        assert candidate.node.claim
        return bool(candidate.pods.reschedulable), (candidate.node.claim.drifted_ms or 0) // SECOND, candidate.tie_break


class Drift(Method):
    """Replaces the first drifted node whose pods can all move, with any number of new nodes, at any price."""

    name, reason = "drift", "Drifted"
    is_validated = False
    of_static_pools = False
    """Whether it takes the nodes of static NodePools, or those of all the others."""

    def wants(self, candidate: Candidate) -> bool:
        return candidate.node.drifted and candidate.pool.static == self.of_static_pools

    def overrides_pods(self, candidate: Candidate) -> bool:
        """A terminationGracePeriod overrides PDBs and the pods' do-not-disrupt annotations."""
        return candidate.node.claim is not None and candidate.node.claim.grace_ms is not None

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        for node in self.in_order(given.nodes):
            candidate = self.index.candidates[node]
            given.charge_simulation([candidate])
            if self.pruner.cannot_drift(candidate):
                result.why_not_replaced[node] = _NEEDS_UNINITIALIZED_NODE
                continue
            results = given.simulator.simulate_scheduling([candidate], max_claims=FOREVER)
            if not results.failures:
                result.command = Command(self.reason, [candidate], results.claims, results.nominated)
                return
            result.why_not_replaced[node] = _why_it_failed(results)

    def blocked_nodes(self, result: MethodResult) -> dict[StateNode, str]:
        index = self.index
        static = sum(index.in_pool[name] for name, pool in index.cluster.pools.items() if pool.static)
        own = index.drifted & (static if self.of_static_pools else ~static)
        return {node: self._why_blocked(node, result) for node in index.cluster.nodes.of(own)}

    def _why_blocked(self, node: StateNode, result: MethodResult) -> str:
        candidate = self.index.candidates.get(node)
        if candidate is None:
            return self.index.blockers[node].message
        if candidate.pod_blocker and not self.should_disrupt(candidate):
            return candidate.pod_blocker.message
        if node in result.why_not_replaced:
            return result.why_not_replaced[node]
        if node.pool in result.pools_out_of_budget:
            return budget_message(self.reason, node.pool)
        return "no NodePool is usable"


def _why_it_failed(results: SchedulingResults) -> str:
    """An uninitialized node is reported first, and is not named, because the simulation may have stopped at it."""
    if any(refusals[0].kind == "uninitialized" for refusals in results.failures.values()):
        return _NEEDS_UNINITIALIZED_NODE
    pod = min(results.failures, key=lambda pod: pod.key)
    return f"not all pods would schedule, {pod.key} => {describe(results.failures[pod])}"
