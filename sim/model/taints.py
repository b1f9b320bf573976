"""Taints and tolerations."""

import functools

from sim.model.selectors import Expression
from sim.model.values import Value

NO_SCHEDULE = "NoSchedule"
PREFER_NO_SCHEDULE = "PreferNoSchedule"
NO_EXECUTE = "NoExecute"


class Taint(Value, frozen=True):
    """A taint on a node."""

    key: str
    effect: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Value, frozen=True):
    """A pod's toleration of some taints."""

    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    for_ms: int | None = None
    """tolerationSeconds: how long the pod stays under a NoExecute taint."""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            bound = Expression(taint.key, "Gt" if self.operator == "Gt" else "Lt", (self.value,))
            return bound.matches({taint.key: taint.value})
        return self.operator == "Exists" or self.value == taint.value


Taints = tuple[Taint, ...]
Tolerations = tuple[Toleration, ...]

DISRUPTED = Taint("karpenter.sh/disrupted", NO_SCHEDULE)
UNREGISTERED = Taint("karpenter.sh/unregistered", NO_EXECUTE)
UNSCHEDULABLE = Taint("node.kubernetes.io/unschedulable", NO_SCHEDULE)
NOT_READY = tuple(Taint("node.kubernetes.io/not-ready", effect) for effect in (NO_SCHEDULE, NO_EXECUTE))
UNREACHABLE = tuple(Taint("node.kubernetes.io/unreachable", effect) for effect in (NO_SCHEDULE, NO_EXECUTE))
CLOUD_UNINITIALIZED = Taint("node.cloudprovider.kubernetes.io/uninitialized", NO_SCHEDULE)

_PRESSURES = [Taint(f"node.kubernetes.io/{what}-pressure", NO_SCHEDULE) for what in ("disk", "memory", "pid")]
DAEMON_TOLERATIONS = tuple(
    Toleration(taint.key, "Exists", effect=taint.effect)
    for taint in (NOT_READY[1], UNREACHABLE[1], *_PRESSURES, UNSCHEDULABLE)
)
"""Those that the DaemonSet controller gives its pods."""


@functools.lru_cache(maxsize=65536)
def untolerated(taints: Taints, tolerations: Tolerations) -> Taints:
    return tuple(taint for taint in taints if not any(toleration.tolerates(taint) for toleration in tolerations))


def without(taints: Taints, unwanted: Taints) -> Taints:
    """Taints are told apart by key and effect alone."""
    names = {(taint.key, taint.effect) for taint in unwanted}
    return tuple(taint for taint in taints if (taint.key, taint.effect) not in names)


def toggled(taints: Taints, taint: Taint, *, present: bool) -> Taints:
    others = without(taints, (taint,))
    return (*others, taint) if present else others


def lasting(taints: Taints, startup: Taints) -> Taints:
    """Those that Karpenter does not expect to go away while a node starts."""
    kept = without(taints, (*startup, *NOT_READY, UNREACHABLE[0], CLOUD_UNINITIALIZED, UNREGISTERED))
    return tuple(taint for taint in kept if not taint.key.startswith("readiness.k8s.io/"))


def passing(taints: Taints, startup: Taints) -> Taints:
    """Those that must go away before Karpenter initializes a node."""
    return without(taints, lasting(taints, startup))
