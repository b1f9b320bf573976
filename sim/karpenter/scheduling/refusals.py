"""Why a node or a pool would not take a pod. Findings read the fields; people read Karpenter's phrases."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from sim.karpenter.scheduling.pod_data import TopologyConstraint

Kind = Literal[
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


class Refusal(NamedTuple):
    kind: Kind
    key: str = ""
    """The label, taint, resource or node that it turns on."""
    detail: str = ""
    pool: str = ""
    rule: TopologyConstraint | None = None
    """For `topology`, the constraint that could not be met. For `offering` and `types`, one that chose the domain."""
    counts: Mapping[str, int] | None = None
    """That constraint's count in each known domain. None for hostnames."""

    def __str__(self) -> str:
        if self.kind == "topology" and self.rule:
            return f"unsatisfiable topology constraint for {self.rule.kind}, key={self.rule.key}"
        return f"ignoring pod, {self.detail}" if self.kind == "ignored" else self.detail


def describe(refusals: Iterable[Refusal]) -> str:
    return "; ".join(f"{refusal} (NodePool {refusal.pool})" if refusal.pool else str(refusal) for refusal in refusals)
