"""What a finding is, and the cause that it names."""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum, auto

from sim.analysis.constraints.counts import Constraint
from sim.model.labels import ARCH, OS, WINDOWS_BUILD
from sim.model.plain import Json
from sim.model.units import DOLLAR

POOL_REQUIREMENTS = "spec.template.spec.requirements"
POOL_TAINTS = "spec.template.spec.taints"
STARTUP_TAINTS = "spec.template.spec.startupTaints"
EXPIRE_AFTER = "spec.template.spec.expireAfter"
BUDGETS = "spec.disruption.budgets"
CONSOLIDATE_AFTER = "spec.disruption.consolidateAfter"
CONSOLIDATION_POLICY = "spec.disruption.consolidationPolicy"
MOST_EXAMPLES = 10
"""How many pods or nodes a finding names in its evidence."""
PLATFORM_LABELS = (OS, ARCH, WINDOWS_BUILD)
"""The labels that decide whether an image can run at all. No advice drops a requirement on one."""


@dataclass(frozen=True)
class Cause:
    """The root cause of a problem: the object and field responsible, an explanation, and advice.

    Two causes are equal if they have the same kind, object and field.
    """

    kind: str
    object: str
    field: str
    text: str = dataclasses.field(compare=False)
    advice: str = dataclasses.field(compare=False)
    facts: Json = dataclasses.field(default_factory=dict, compare=False)
    """The details that `mend` needs to propose a fix, and that a reader needs to check the explanation."""
    constraint: Constraint | None = dataclasses.field(default=None, compare=False)
    lasting: bool = dataclasses.field(default=True, compare=False)
    """False for a transient cause, which explains a wait but is not reported as a finding."""

    def after(self, lead: str) -> "Cause":
        """The same cause, with its explanation preceded by an effect that it has."""
        return dataclasses.replace(self, text=f"{lead}: {self.text}")


def transient(kind: str, subject: str, text: str) -> Cause:
    """A cause that ends by itself, and so has no field to change and no advice."""
    return Cause(kind, subject, "", text, "", lasting=False)


class Impact(IntEnum):
    """How a finding affects the cluster, the worst first. Findings are sorted by impact, and then by dollars."""

    LOOP = auto()
    REFUSED_POOL = auto()
    """A NodePool or node class that the API server refuses, which is the likely cause of any pending pods."""
    PENDING = auto()
    UNBOUNDED = auto()
    """A budget gap or a missed interruption warning, which is the likely cause of the outages that rank below it."""
    BELOW_PDB = auto()
    DOWN = auto()
    UNDRAINED = auto()
    UNREPLACED = auto()
    NO_DAEMON = auto()
    HELD_BACK = auto()
    WORK_LOST = auto()
    TIMED_OUT = auto()
    LATENT = auto()
    CHURN = auto()
    SKEW = auto()
    BRIEF_OUTAGE = auto()
    """An outage of moments, in a planned eviction."""
    RISK = auto()
    MONEY = auto()
    SLIGHT = auto()

    @property
    def severity(self) -> str:
        """It is high for what keeps the cluster from converging, which an outage that has passed does not."""
        if self <= Impact.PENDING or Impact.UNDRAINED <= self <= Impact.NO_DAEMON:
            return "high"
        return "medium" if self <= Impact.BRIEF_OUTAGE else "low"


@dataclass(frozen=True)
class Finding:
    """One problem of a cluster, with its root cause and how much it matters."""

    code: str
    subject: str
    impact: Impact
    cause: Cause
    message: str
    size: float
    """The extent of the problem, in pods, nodes, seconds, hours or dollars. It shows if a change made it worse."""
    price: float = 0
    """The money at stake, in units of `DOLLAR` an hour."""
    affected: tuple[str, ...] = ()
    """Every workload or pool that is affected, if there is more than the subject."""
    evidence: Json = dataclasses.field(default_factory=dict)
    longest_ms: int = 0
    """The length of its longest outage. One long outage ranks above many short ones."""

    @property
    def order(self) -> tuple[Impact, float, int, float, str, str]:
        return self.impact, -self.price, -self.longest_ms, -self.size, self.subject, self.cause.object

    def to_dict(self) -> Json:
        return {
            "code": self.code,
            "subject": self.subject,
            "severity": self.impact.severity,
            "message": self.message,
            "advice": self.cause.advice,
            "cause": self.cause.kind,
            "object": self.cause.object,
            "field": self.cause.field,
            "dollarsPerHour": round(self.price / DOLLAR, 4),
            "size": round(self.size, 4),
            "affected": list(self.affected or [self.subject]),
            "evidence": self.cause.facts | self.evidence,
        }


def template_path(owner: str) -> str:
    """The path to an object's pod template, with a final dot. It is empty for a bare pod."""
    return {
        "pod": "",
        "podtemplate": "template.",
        "cronjob": "spec.jobTemplate.spec.template.",
        "scaledjob": "spec.jobTargetRef.template.",
    }.get(owner.partition("/")[0], "spec.template.")


def pod_annotations(owner: str) -> str:
    return f"{template_path(owner)}metadata.annotations"


def pod_spec(owner: str) -> str:
    return f"{template_path(owner)}spec"


def pod_field(owner: str, name: str) -> str:
    return f"{pod_spec(owner)}.{name}"


def field_of(constraint: Constraint) -> str:
    name = {
        "spread": f"topologySpreadConstraints[{constraint.index}]",
        "affinity": "affinity.podAffinity",
        "anti-affinity": "affinity.podAntiAffinity",
    }[constraint.type]
    return pod_field(constraint.subject, name)
