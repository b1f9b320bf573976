"""What a partial simulation knows of the one NodeClaim that a consolidation is allowed to create."""

from operator import and_

from msgspec import Struct

from sim.karpenter.accelerators.placement_bounds import PlacementBounds, TemplateSet
from sim.karpenter.accelerators.replacement_types import CheaperTypes, Overflow, ReplacementTypes
from sim.model.lazy_dict import LazyDict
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
        self._is_impossible = False
        self.plus = LazyDict(self._with)
        self.is_too_costly = LazyDict(self._find_too_costly)

    def _find_too_costly(self, cheaper: CheaperTypes) -> bool:
        self._steps.count += 1
        requests, types = self._overflow.requests, self._overflow.types
        if self.certain_pods:
            types = tuple([own if self._templates >> index & 1 else 0 for index, own in enumerate(types)])
        return self._is_impossible or (
            bool(requests) and not self._steps.types.can_hold(cheaper, Overflow(requests, types))
        )

    def _with(self, pod: UnplacedPod) -> "Replacement":
        self._steps.count += 1
        types = self._steps.placements.types(pod.shape)
        after = Replacement(self._steps, self._overflow)
        after._volumes, after._templates, after.certain_pods = self._volumes, self._templates, self.certain_pods
        after._is_impossible = self._is_impossible
        if not self.certain_pods:
            after._templates |= pod.opens or sum(1 << index for index, own in enumerate(types) if own)
        if pod.opens:
            after.certain_pods = self.certain_pods | {pod.shape: self.certain_pods.get(pod.shape, 0) + 1}
        if pod.opens or not pod.may_fail:
            after._overflow = Overflow(dict(self._overflow.requests), tuple(map(and_, self._overflow.types, types)))
            add_into(after._overflow.requests, pod.shape.requests)
            after._is_impossible |= not self._volumes.intersects(pod.volumes)
            after._volumes &= pod.volumes
        return after


class Replacements:
    """Holds the first step, and forgets all later ones when there are too many."""

    def __init__(self, placements: PlacementBounds, types: ReplacementTypes) -> None:
        self.placements = placements
        self.types = types
        self.count = 0
        self._empty = Replacement(self, types.no_overflow())

    def empty(self) -> Replacement:
        if self.count > _MOST_REMEMBERED:
            self.count, self._empty = 0, Replacement(self, self.types.no_overflow())
        return self._empty
