"""What a recording says, whatever its format. Facts hold no secrets, and come in any order.

Times are the recording's own, in milliseconds: since 1970, or since it began.
"""

from typing import Annotated, Literal

import msgspec

from sim.model.timeline import MessageKind
from sim.model.workloads import Workload

Count = Annotated[int, msgspec.Meta(ge=0)]
Time = Annotated[int, msgspec.Meta(ge=-(10**15), le=10**15)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
PodState = Literal["", "disrupted", "deleting", "finished", "gone"]


class Fact(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel", tag_field="fact", tag=True):
    pass


class Life(Fact, frozen=True):
    """A pod is wanted from its start until just before its end. None is beyond the recording."""

    member: str
    owner: str
    shape: str
    start_ms: Time | None = None
    end_ms: Time | None = None
    line: int = 0


class WorkloadSeen(Fact, frozen=True):
    at_ms: Time
    key: str
    replicas: Count | None = None
    workload: Workload | None = None
    """If the recording has its template."""
    replicas_before: Count | None = None
    rolled: bool | None = None
    """Whether its template has just changed. None if only a comparison can tell."""
    gone: bool = False


class PodSeen(Fact, frozen=True):
    at_ms: Time
    key: str
    state: PodState = ""
    created_ms: Time = 0
    """Like the rest, it is left out if the record has only the pod's name."""
    owner: str = ""
    revision: str = ""
    shape: str = ""
    blur_ms: Count = 0
    """The time between samples, if the recording is sampled."""


class NodeSeen(Fact, frozen=True):
    at_ms: Time
    name: str
    created_ms: Time | None = None
    karpenters: bool | None = None
    """Whether it is Karpenter's. None if the record does not say."""
    leaving: bool = False


class Message(Fact, frozen=True):
    at_ms: Time
    kind: MessageKind
    instance: str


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


AnyFact = Life | WorkloadSeen | PodSeen | NodeSeen | Message | PriceSeen | Advice
