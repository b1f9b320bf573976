"""What a finding is, and the cause that it names."""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum

from sim.analysis.constraints.counts import Constraint
from sim.model.plain import Json
from sim.model.units import DOLLAR

CODES = (
    *("unreachable-domain", "phantom-domain", "skewed-spread", "unschedulable-pod", "daemonset-no-room"),
    *("blocked-drift", "blocked-drain", "missed-saving", "launch-loop", "churn", "budget-gap"),
    *("below-pdb", "workload-down", "work-lost", "controller-timeout", "missing-node-class", "no-interruption-queue"),
)

POOL_REQUIREMENTS = "spec.template.spec.requirements"
EXPIRE_AFTER = "spec.template.spec.expireAfter"
BUDGETS = "spec.disruption.budgets"
CONSOLIDATE_AFTER = "spec.disruption.consolidateAfter"
CONSOLIDATION_POLICY = "spec.disruption.consolidationPolicy"


@dataclass(frozen=True)
class Cause:
    """A root cause. Two are the same if they blame the same field of the same object in the same way."""

    kind: str
    object: str
    field: str
    text: str = dataclasses.field(compare=False)
    advice: str = dataclasses.field(compare=False)
    facts: Json = dataclasses.field(default_factory=dict, compare=False)
    """What `mend` needs to propose a cure, and what a reader needs to check the claim."""
    constraint: Constraint | None = dataclasses.field(default=None, compare=False)
    lasting: bool = dataclasses.field(default=True, compare=False)
    """False for what passes by itself, which explains a wait but is no finding."""

    def after(self, lead: str) -> "Cause":
        """The same cause, reached through one more link."""
        return dataclasses.replace(self, text=f"{lead}: {self.text}")


def transient(kind: str, subject: str, text: str) -> Cause:
    """A cause that passes by itself, and so has no field to blame and no advice."""
    return Cause(kind, subject, "", text, "", lasting=False)


class Impact(IntEnum):
    """The kind of harm that a finding does, the worst first. Findings are sorted by this, and then by dollars."""

    LOOP = 1
    PENDING = 2
    UNDRAINED = 3
    UNREPLACED = 4
    NO_DAEMON = 5
    UNBOUNDED = 6
    """A budget gap or a missed interruption warning, which is the likely cause of the outages that rank below it."""
    BELOW_PDB = 7
    DOWN = 8
    WORK_LOST = 9
    TIMED_OUT = 10
    LATENT = 11
    SKEW = 12
    CHURN = 13
    BRIEF_OUTAGE = 14
    """An outage of moments, in a planned eviction."""
    RISK = 15
    MONEY = 16
    SLIGHT = 17

    @property
    def severity(self) -> str:
        if self <= Impact.NO_DAEMON:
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
    """How much of it there is (pods, nodes, seconds, hours or dollars), for telling whether a change made it worse."""
    price: float = 0
    """What is at stake, in units of `DOLLAR` an hour."""
    affected: tuple[str, ...] = ()
    """Every workload or pool that suffers from it, if there is more than the subject."""
    evidence: Json = dataclasses.field(default_factory=dict)

    @property
    def order(self) -> tuple[Impact, float, float, str, str]:
        return self.impact, -self.price, -self.size, self.subject, self.cause.object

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
    """Where an object keeps its pods' metadata and spec, with a final dot unless it is a pod."""
    return {"pod": "", "cronjob": "spec.jobTemplate.spec.template."}.get(owner.partition("/")[0], "spec.template.")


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
