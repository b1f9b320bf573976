"""The disruption methods of earlier releases: which runs first, and the order of their candidates."""

from collections.abc import Iterable

from msgspec.structs import replace

from sim.karpenter.disruption.candidate_order import CandidateOrder, SortKey
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.methods import DisruptionMethods
from sim.karpenter.disruption.methods.drift import Drift
from sim.karpenter.disruption.methods.method import Method, MethodInput, MethodResult
from sim.karpenter.disruption.methods.single_node import SingleNodeConsolidation
from sim.model.units import MINUTE
from sim.state.masks import NodeSet
from sim.state.records import StateNode

LEFT_TO_EMPTINESS = "it is empty, and this release of Karpenter leaves empty nodes to emptiness"


class LowestCostFirst(CandidateOrder):
    """Before 1.14, candidates went by the eviction cost of all their pods, times the share of their lifetime left.

    Lifetimes are read as of the cluster's last change, so an idle cluster keeps its order. That time is rounded down
    by at most a minute or a thousandth of a lifetime, since the order seldom changes and is costly to make.
    """

    _as_of_ms = 0
    _read_from: object = None

    def sort_key(self, candidate: Candidate) -> SortKey:
        if self.index.cluster.behavior.orders_by_saving:
            return super().sort_key(candidate)
        claim, cost = candidate.node.claim, sum([pod.shape.eviction_cost for pod in candidate.node.pods.values()])
        if claim and claim.expire_after_ms:
            cost *= max(0, 1 - (self._as_of_ms - claim.created_ms) / claim.expire_after_ms)
        return cost, candidate.tie_break

    def _sort(self, nodes: NodeSet) -> None:
        cluster = self.index.cluster
        if self._read_from != (sources := (cluster.consolidation_state, cluster.versions.pools)):
            self._read_from = sources
            lifetime_ms = min(filter(None, [pool.expire_after_ms for pool in cluster.pools.values()]), default=0)
            step_ms = max(MINUTE, lifetime_ms // 1000)
            as_of_ms = cluster.consolidation_state[1] // step_ms * step_ms
            if as_of_ms != self._as_of_ms and not cluster.behavior.orders_by_saving:
                self._as_of_ms = as_of_ms
                self.forget(self._sorted)
        super()._sort(nodes)


class EarlierSingleNode(SingleNodeConsolidation):
    """Before 1.4, the NodePools did not take turns."""

    def in_order(self, nodes: NodeSet) -> Iterable[StateNode]:
        return super().in_order(nodes) if self.index.cluster.behavior.pools_take_turns else self.order.of(nodes)


class EarlierDrift(Drift):
    """Until 1.4, drift took all empty nodes in one command. In the first patches of 1.5 and 1.6 it took none."""

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        behavior, candidates = self.index.cluster.behavior, self.index.candidates
        if behavior.drift_takes_empty_nodes and behavior.emptiness_before_drift:
            super()._compute(given, result)
            return
        empty = [node for node in self.in_order(given.nodes) if not candidates[node].pods.reschedulable]
        if empty and behavior.drift_takes_empty_nodes:
            result.command = Command(self.reason, list(self.within_budget(empty, given.budgets)))
            return
        result.why_not_replaced.update(dict.fromkeys(empty, LEFT_TO_EMPTINESS))
        super()._compute(replace(given, nodes=given.nodes & ~sum(node.bit for node in empty)), result)


class EarlierMethods(DisruptionMethods):
    """The methods with their earlier rules. Until 1.4, drift ran before emptiness."""

    order_class = LowestCostFirst
    drift_class = EarlierDrift
    single_node_class = EarlierSingleNode

    @property
    def in_order(self) -> list[Method]:
        if self.index.cluster.behavior.emptiness_before_drift:
            return super().in_order
        return sorted(super().in_order, key=lambda method: method is not self.drift)
