"""NodeOverlays: corrections to what Karpenter believes an instance type costs and holds."""

from fractions import Fraction

from sim.model.objects import Object
from sim.model.selectors import Expression
from sim.model.units import DOLLAR
from sim.model.values import NO_RESOURCES, Resources


class NodeOverlay(Object, frozen=True):
    """A NodeOverlay. It changes Karpenter's decisions, and never the bill."""

    requirements: tuple[Expression, ...] = ()
    weight: int = 0
    price: str = ""
    """As written: dollars an hour or, with a sign, an adjustment in dollars or percent. Empty if it sets none."""
    capacity: Resources = NO_RESOURCES

    @property
    def is_adjustment(self) -> bool:
        return self.price.startswith(("+", "-"))

    def priced(self, listed: int) -> int:
        """What Karpenter believes of an offering with this list price."""
        number = Fraction(self.price.removesuffix("%"))
        change = listed * number / 100 if self.price.endswith("%") else number * DOLLAR
        return max(0, round(listed + change if self.is_adjustment else change))
