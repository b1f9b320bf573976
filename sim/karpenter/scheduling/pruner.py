"""The two places where the scheduler lets an accelerator skip work. These base classes skip nothing."""

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_constraints import PodConstraints
from sim.karpenter.scheduling.refusals import Refusal, Refusals
from sim.state.masks import NodeSet, TypeSet
from sim.state.records import LivePod


class Pruner:
    """May leave out the targets that are certain to refuse a pod. One is made for each solve."""

    def __init__(self, context: SchedulingContext, given: SchedulingInput) -> None:
        self.context = context

    def worth_trying(self, constraints: PodConstraints, nodes: NodeSet, claims: NodeSet) -> tuple[NodeSet, NodeSet]:
        return nodes, claims

    def known_failure(self, pod: LivePod, nodes: NodeSet) -> Refusals:
        """The refusals that the pod is certain to get if these nodes are open to it. Empty if it must be tried."""
        return ()

    def known_refusal(self, constraints: PodConstraints, template: NodeClaimTemplate, types: TypeSet) -> Refusal | None:
        """The refusal that a new NodeClaim with these instance types is certain to give, if that is known."""
        return None

    def note_refusal(self, constraints: PodConstraints, target: PlacementTarget, refusal: Refusal) -> None:
        pass

    def note_placement(self, constraints: PodConstraints, target: PlacementTarget) -> None:
        pass

    def note_failure(self, pod: LivePod, nodes: NodeSet, refusals: Refusals) -> None:
        pass


class StopRule:
    """May end a solve whose caller is certain to reject the result. One is made for each solve."""

    is_met = False

    def __init__(self, given: SchedulingInput) -> None:
        self.given = given

    def note_placement(self, pod: LivePod, target: PlacementTarget) -> None:
        pass
