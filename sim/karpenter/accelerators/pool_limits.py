"""What the NodePools' limits mean for a disruption simulation."""

from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.resources import Amounts
from sim.model.units import FOREVER


class PoolLimits:
    """Call `refresh` after any node changes. Make a new instance when the templates are rebuilt."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self._karpenter = karpenter
        self._largest = {template: _largest_type(template) for template in karpenter.templates}
        self._read_at = -1
        self.claims_allowed: dict[NodeClaimTemplate, int] = {}
        """How many NodeClaims of its largest instance type each template surely has room for."""
        self.nearly_reached: dict[NodeClaimTemplate, Amounts] = {}
        """What is left of the limits that could affect a consolidation. Those with room for two NodeClaims cannot."""
        self.refresh()

    def refresh(self) -> None:
        version = self._karpenter.cluster.nodes.version
        if self._read_at == version:
            return
        self._read_at, self.nearly_reached = version, {}
        for template, largest in self._largest.items():
            remaining = self._karpenter.limits[template].amounts
            claims = min([left // (largest[name] + 1) for name, left in remaining.items()], default=FOREVER)
            self.claims_allowed[template] = claims
            if claims < 2:
                self.nearly_reached[template] = remaining

    def have_eased_since(self, nearly_reached: dict[NodeClaimTemplate, Amounts]) -> bool:
        now = self.nearly_reached
        return any(
            template not in now or any(now[template][name] > left for name, left in before.items())
            for template, before in nearly_reached.items()
        )


def _largest_type(template: NodeClaimTemplate) -> Amounts:
    return {name: template.instance_types.capacity(name).largest(template.types) for name in template.pool.limits}
