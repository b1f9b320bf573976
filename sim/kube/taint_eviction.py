"""How long a pod stays on a node with NoExecute taints."""

from functools import lru_cache

from sim.model.taints import NO_EXECUTE, NOT_READY, UNREACHABLE, Taint, Taints, Tolerations
from sim.model.units import FOREVER, SECOND

DEFAULT_TOLERATION_MS = 300 * SECOND
"""Admission gives every pod this long under the not-ready and unreachable taints, unless it says otherwise."""


@lru_cache(maxsize=4096)
def tolerated_for_ms(tolerations: Tolerations, taints: Taints) -> int:
    return min((_under(tolerations, taint) for taint in taints if taint.effect == NO_EXECUTE), default=FOREVER)


def _under(tolerations: Tolerations, taint: Taint) -> int:
    toleration = next((toleration for toleration in tolerations if toleration.tolerates(taint)), None)
    if toleration is None:
        return DEFAULT_TOLERATION_MS if taint in (*NOT_READY, *UNREACHABLE) else 0
    return FOREVER if toleration.for_ms is None else max(0, toleration.for_ms)
