"""What a recording says, whatever its format. Facts hold no secrets, and come in any order.

Times are the recording's own, in milliseconds: since 1970, or since it began.
"""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from sim.model.selectors import Selector
from sim.model.timeline import MessageKind
from sim.model.values import NO_LABELS, Labels
from sim.model.workloads import Workload

Count = Annotated[int, msgspec.Meta(ge=0)]
Time = Annotated[int, msgspec.Meta(ge=-(10**15), le=10**15)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
PodState = Literal["", "disrupted", "deleting", "finished", "gone"]


class Fact(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel", tag_field="fact", tag=True):
    """One thing that a recording says. Imported traces store the names of the subclasses and of their fields."""


class Life(Fact, frozen=True):
    """A pod's lifetime, from its start until just before its end. None is a time outside the recording."""

    member: str
    owner: str
    shape: str
    start_ms: Time | None = None
    end_ms: Time | None = None
    line: int = 0


class WorkloadSeen(Fact, frozen=True):
    """The state of a workload at one time."""

    at_ms: Time
    key: str
    replicas: Count | None = None
    workload: Workload | None = None
    """None if the recording lacks its template."""
    replicas_before: Count | None = None
    rolled: bool | None = None
    """Whether its template has just changed. None if only a comparison can tell."""
    gone: bool = False
    labels: Labels = NO_LABELS


class LoadSeen(Fact, frozen=True):
    """Samples of one resource or metric of a load, in the units that `autoscalers.load_unit` gives."""

    subject: str
    """The key of a workload, a pod or an autoscaler. Its kind is empty if the recording does not say."""
    name: str
    times_ms: tuple[Time, ...]
    amounts: tuple[Count, ...]
    in_percent: bool = False
    """The amounts are percentages of one pod's request."""
    absences_ms: tuple[tuple[Time, Time], ...] = ()
    """Each time from which the recording goes on without it, and the time by which that is more than a gap."""


class Deletion(Fact, frozen=True):
    """The deletion of objects that the record does not show: a whole namespace, a collection, or a Job by name."""

    at_ms: Time
    namespace: str
    kind: str = ""
    """Empty for every kind, as when the namespace itself is deleted."""
    name: str = ""
    selector: Selector = Selector()

    def covers(self, kind: str, name: str, labels: Mapping[str, str]) -> bool:
        """Whether it deletes this object of its namespace. The kind is in lower case, as in a key."""
        return self.kind.lower() in ("", kind) and self.name in ("", name) and self.selector.matches(labels)


class PodSeen(Fact, frozen=True):
    """The state of a pod at one time."""

    at_ms: Time
    key: str
    state: PodState = ""
    created_ms: Time = 0
    """This and the fields below are left out if the record has only the pod's name."""
    owner: str = ""
    revision: str = ""
    shape: str = ""
    blur_ms: Count = 0
    """The time between samples, if the pod is known from metrics. Its shape then holds only its requests."""


class NodeSeen(Fact, frozen=True):
    """The state of a node at one time."""

    at_ms: Time
    name: str
    created_ms: Time | None = None
    karpenters: bool | None = None
    """Whether it is Karpenter's. None if the record does not say."""
    leaving: bool = False
    instance: str = ""
    """The ID of its EC2 instance, if the record has it."""


class Message(Fact, frozen=True):
    """An EventBridge message about an instance, of a kind that Karpenter handles."""

    at_ms: Time
    kind: MessageKind
    instance: str
    region: str = ""


class PriceSeen(Fact, frozen=True):
    """A spot price."""

    at_ms: Time
    instance_type: str
    zone: str
    price: Count


class Advice(Fact, frozen=True):
    """What AWS says of a spot instance type."""

    region: str
    instance_type: str
    discount: Share
    interruptions_per_month: Share


AnyFact = Life | WorkloadSeen | LoadSeen | Deletion | PodSeen | NodeSeen | Message | PriceSeen | Advice
