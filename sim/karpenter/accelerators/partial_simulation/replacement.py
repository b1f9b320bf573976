"""What a partial simulation knows of the one NodeClaim that a consolidation is allowed to create."""

from operator import and_

from msgspec import Struct

from sim.karpenter.accelerators.cost_bounds import CheaperTypes, CostBounds, Overflow
from sim.karpenter.accelerators.placement_bounds import TemplateSet
from sim.model.pods import PodShape
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.resources import add_into

_MOST_REMEMBERED = 60_000


class UnplacedPod(Struct, frozen=True):
    """A pod that is certain to get no existing node."""

    shape: PodShape
    volumes: Requirements
    may_fail: bool
    """It is pending, so the consolidation goes ahead even if it gets no NodeClaim."""
    opens: TemplateSet
    """If it is certain to get a NodeClaim at its first attempt, the templates from which it might open one. Else 0."""


class Replacement:
    """The least that the replacement must be, if the consolidation is to succeed with the unplaced pods so far.

    It never changes. The same few pods are left unplaced in one pass after another, so each step is remembered.
    """

    def __init__(self, steps: "Replacements", overflow: Overflow) -> None:
        self._steps = steps
        self._overflow = overflow
        self._volumes = NO_REQUIREMENTS
        self._templates: TemplateSet = 0
        """The templates from which the pods so far might have opened a NodeClaim."""
        self.certain_pods: dict[PodShape, int] = {}
        """The pods that are certain to be on it already. With any of them, it is certain to have been opened."""
        self.is_impossible = False
        self._next: dict[UnplacedPod, Replacement] = {}
        self._too_costly: dict[CheaperTypes, bool] = {}

    def plus(self, pod: UnplacedPod) -> "Replacement":
        found = self._next.get(pod)
        if found is None:
            found = self._next[pod] = self._with(pod)
            self._steps.count += 1
        return found

    def is_too_costly(self, cheaper: CheaperTypes) -> bool:
        answer = self._too_costly.get(cheaper)
        if answer is None:
            requests, types = self._overflow.requests, self._overflow.types
            if self.certain_pods:
                types = tuple([own if self._templates >> index & 1 else 0 for index, own in enumerate(types)])
            answer = bool(requests) and not self._steps.bounds.fits_cheaper_type(cheaper, Overflow(requests, types))
            self._too_costly[cheaper] = answer
            self._steps.count += 1
        return answer

    def _with(self, pod: UnplacedPod) -> "Replacement":
        types = self._steps.bounds.placements.types(pod.shape)
        after = Replacement(self._steps, self._overflow)
        after._volumes, after._templates, after.certain_pods = self._volumes, self._templates, self.certain_pods
        after.is_impossible = self.is_impossible
        if not self.certain_pods:
            after._templates |= pod.opens or sum(1 << index for index, own in enumerate(types) if own)
        if pod.opens:
            after.certain_pods = self.certain_pods | {pod.shape: self.certain_pods.get(pod.shape, 0) + 1}
        if pod.opens or not pod.may_fail:
            after._overflow = Overflow(dict(self._overflow.requests), tuple(map(and_, self._overflow.types, types)))
            add_into(after._overflow.requests, pod.shape.requests)
            after.is_impossible |= not self._volumes.intersects(pod.volumes)
            after._volumes &= pod.volumes
        return after


class Replacements:
    """Holds the first step, and forgets all later ones when there are too many."""

    def __init__(self, bounds: CostBounds) -> None:
        self.bounds = bounds
        self.count = 0
        self._empty = Replacement(self, bounds.no_overflow())

    def empty(self) -> Replacement:
        if self.count > _MOST_REMEMBERED:
            self.count, self._empty = 0, Replacement(self, self.bounds.no_overflow())
        return self._empty
