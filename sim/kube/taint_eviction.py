"""How long a pod stays on a node with NoExecute taints."""

from sim.model.pods import PodShape
from sim.model.taints import NO_EXECUTE, NOT_READY, UNREACHABLE, Taint, Taints
from sim.model.units import FOREVER, SECOND

DEFAULT_TOLERATION_MS = 300 * SECOND
"""Admission gives every pod this long under the not-ready and unreachable taints, unless it says otherwise."""


def tolerated_for_ms(shape: PodShape, taints: Taints) -> int:
    return min((_under(shape, taint) for taint in taints if taint.effect == NO_EXECUTE), default=FOREVER)


def _under(shape: PodShape, taint: Taint) -> int:
    toleration = next((toleration for toleration in shape.tolerations if toleration.tolerates(taint)), None)
    if toleration is None:
        return DEFAULT_TOLERATION_MS if taint in (*NOT_READY, *UNREACHABLE) else 0
    return FOREVER if toleration.for_ms is None else max(0, toleration.for_ms)
