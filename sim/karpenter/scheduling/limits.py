"""What a NodePool's limits leave for new NodeClaims."""

from msgspec import Struct

from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.refusals import EXCEEDS_LIMITS, NODE_LIMIT_REACHED, Refusal
from sim.model.resources import NODES, Amounts
from sim.state.masks import TypeSet


class RemainingLimits(Struct, frozen=True):
    """What is left of one NodePool's limits, and the instance types that stay within that."""

    template: NodeClaimTemplate
    amounts: Amounts
    types: TypeSet
    refusal: Refusal | None
    """Why no NodeClaim can be opened, if that is so."""

    @classmethod
    def of(cls, template: NodeClaimTemplate, amounts: Amounts) -> "RemainingLimits":
        types = template.types & template.instance_types.within_limits(amounts)
        refusal = NODE_LIMIT_REACHED if amounts.get(NODES) == 0 else None if types else EXCEEDS_LIMITS
        return cls(template, amounts, types, refusal)

    def after_claim(self, types: TypeSet) -> "RemainingLimits":
        """The limits pay for the largest type that a new NodeClaim could be, with no refund as it narrows."""
        capacity = self.template.instance_types.capacity
        left = {name: amount - capacity(name).largest(types) for name, amount in self.amounts.items()}
        return self.of(self.template, left) if left else self
