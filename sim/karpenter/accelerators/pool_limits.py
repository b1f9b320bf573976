"""What the NodePools' limits mean for a disruption simulation."""

from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.model.resources import Amounts
from sim.model.units import FOREVER


class PoolLimits:
    """Call `refresh` after any node changes. Make a new instance when the templates are rebuilt."""

    def __init__(self, karpenter: KarpenterContext) -> None:
        self._nodes = karpenter.nodes
        self._templates = karpenter.templates
        self._read_at = -1
        self.claims_allowed: dict[NodeClaimTemplate, int] = {}
        """How many NodeClaims of its largest instance type each template surely has room for."""
        self.nearly_reached: dict[NodeClaimTemplate, Amounts] = {}
        """What is left of the limits that could affect a consolidation. Those with room for two NodeClaims cannot."""
        self.refresh()

    def refresh(self) -> None:
        if self._read_at == self._nodes.cluster.nodes.version:
            return
        self._read_at, self.nearly_reached = self._nodes.cluster.nodes.version, {}
        for template in self._templates:
            remaining = self._nodes.remaining_resources(template.pool)
            claims = min([left // (template.largest[name] + 1) for name, left in remaining.items()], default=FOREVER)
            self.claims_allowed[template] = claims
            if claims < 2:
                self.nearly_reached[template] = remaining

    def have_eased_since(self, nearly_reached: dict[NodeClaimTemplate, Amounts]) -> bool:
        now = self.nearly_reached
        return any(
            template not in now or any(now[template][name] > left for name, left in before.items())
            for template, before in nearly_reached.items()
        )
