"""The ways to disrupt nodes. A pass tries them in order, and ends at the first that has a command."""

from collections.abc import Iterator

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidate_order import CandidateOrder
from sim.karpenter.disruption.methods.drift import Drift, DriftOrder
from sim.karpenter.disruption.methods.emptiness import Emptiness
from sim.karpenter.disruption.methods.method import Method
from sim.karpenter.disruption.methods.multi_node import MultiNodeConsolidation
from sim.karpenter.disruption.methods.single_node import SingleNodeConsolidation
from sim.karpenter.disruption.methods.static_drift import RandomOrder, StaticDrift
from sim.karpenter.disruption.pruner import CandidatePruner


class DisruptionMethods:
    """The methods, and the index of candidates that they share. Call `index.refresh()` before asking them."""

    order_class: type[CandidateOrder] = CandidateOrder
    drift_class: type[Drift] = Drift
    single_node_class: type[SingleNodeConsolidation] = SingleNodeConsolidation

    def __init__(self, index: CandidateIndex, pruner: CandidatePruner) -> None:
        self.index, order = index, self.order_class(index)
        self.emptiness = Emptiness(index, pruner, order)
        self.static_drift = StaticDrift(index, pruner, RandomOrder(index))
        self.drift = self.drift_class(index, pruner, DriftOrder(index))
        self.multi_node = MultiNodeConsolidation(index, pruner, order)
        self.single_node = self.single_node_class(index, pruner, order)

    @property
    def in_order(self) -> list[Method]:
        return [self.emptiness, self.static_drift, self.drift, self.multi_node, self.single_node]

    def __iter__(self) -> Iterator[Method]:
        return iter(self.in_order)
