"""The ways to disrupt nodes. A pass tries them in order, and ends at the first that has a command."""

from collections.abc import Iterator

from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.methods.drift import Drift
from sim.karpenter.disruption.methods.emptiness import Emptiness
from sim.karpenter.disruption.methods.method import Method
from sim.karpenter.disruption.methods.multi_node import MultiNodeConsolidation
from sim.karpenter.disruption.methods.single_node import SingleNodeConsolidation
from sim.karpenter.disruption.methods.static_drift import StaticDrift
from sim.karpenter.disruption.pruner import CandidatePruner


class DisruptionMethods:
    """The methods, and the index of candidates that they share. Call `index.refresh()` before asking them."""

    kinds: tuple[type[Emptiness], type[Drift], type[MultiNodeConsolidation], type[SingleNodeConsolidation]]
    kinds = (Emptiness, Drift, MultiNodeConsolidation, SingleNodeConsolidation)

    def __init__(self, index: CandidateIndex, pruner: CandidatePruner) -> None:
        self.index = index
        emptiness, drift, multi_node, single_node = self.kinds
        self.emptiness = emptiness(index, pruner)
        self.static_drift = StaticDrift(index, pruner)
        self.drift = drift(index, pruner)
        self.multi_node = multi_node(index, pruner)
        self.single_node = single_node(index, pruner)
        self._in_order: list[Method] = [
            self.emptiness,
            self.static_drift,
            self.drift,
            self.multi_node,
            self.single_node,
        ]

    @property
    def in_order(self) -> list[Method]:
        return self._in_order

    def __iter__(self) -> Iterator[Method]:
        return iter(self.in_order)
