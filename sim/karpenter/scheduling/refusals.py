"""Why a node, a NodeClaim or a NodePool would not take a pod."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.model.requirements import Requirements
from sim.model.resources import NODES

RefusalKind = Literal[
    "ignored",
    "no-pools",
    "devices",
    "limits",
    "taint",
    "requirements",
    "volume",
    "topology",
    "resources",
    "offering",
    "types",
    "ports",
    "min-values",
    "reservation",
    "uninitialized",
]


class Refusal(Struct, frozen=True):
    """One reason that a pod was not placed. Findings read its fields, and people read it in Karpenter's phrasing."""

    kind: RefusalKind
    key: str = ""
    """The label, taint, resource or node that caused it."""
    detail: str = ""
    pool: str = ""
    constraint: TopologyConstraint | None = None
    """For `topology`, the constraint that could not be met. For `offering` and `types`, one that chose the domain."""
    counts: Mapping[str, int] | None = None
    """That constraint's count in each known domain. None for hostnames."""

    def __str__(self) -> str:
        if self.kind == "topology" and self.constraint:
            return f"unsatisfiable topology constraint for {self.constraint.kind}, key={self.constraint.key}"
        return f"ignoring pod, {self.detail}" if self.kind == "ignored" else self.detail


Refusals = tuple[Refusal, ...]
"""The refusal of each NodePool that was tried."""

NO_POOLS = Refusal("no-pools", detail="no dynamic nodepools found")
NO_TEMPLATES = Refusal("no-pools", detail="nodepool requirements filtered out all available instance types")
USES_DEVICE_CLAIMS = Refusal(
    "devices", detail="pod has Dynamic Resource Allocation requirements, which Karpenter ignores"
)
NODE_LIMIT_REACHED = Refusal("limits", NODES, "node limits have been exhausted for nodepool")
EXCEEDS_LIMITS = Refusal("limits", detail="all available instance types exceed limits for nodepool")
NO_ROOM = Refusal("resources", detail="exceeds node resources")
NO_TYPE_LEFT = Refusal("types", detail="no instance type met all requirements")
PORT_TAKEN = Refusal("ports", detail="a host port is in use")
NO_RESERVATION = Refusal(
    "reservation",
    detail="one or more instance types with compatible reserved offerings are available, but could not be reserved",
)


def too_few_values(short: Mapping[str, int]) -> Refusal:
    return Refusal("min-values", min(short), f"minValues requirement is not met for label(s) {', '.join(short)}")


@lru_cache(maxsize=4096)
def mismatch(key: str, wanted: Requirements, own: Requirements) -> str:
    if key in own.by_key:
        return f"key {key}, {wanted[key]} not in {own[key]}"
    return f'label "{key}" does not have known values'


def describe(refusals: Iterable[Refusal]) -> str:
    return "; ".join(f"{refusal} (NodePool {refusal.pool})" if refusal.pool else str(refusal) for refusal in refusals)
