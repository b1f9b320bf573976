"""The figures of a run's summary, as typed values. Their fields are the summary's JSON keys, in snake case."""

import msgspec

from sim.model.plain import Json


class WaitPercentiles(msgspec.Struct):
    """How many seconds pods waited for a node."""

    p50: int | float
    p99: int | float


class PodFigures(msgspec.Struct, rename="camel"):
    """Counts of a run's pods. Only `pending` and its reasons include the pods of DaemonSets."""

    created: int
    running: int
    pending: int
    evicted: int
    lost: int
    peak: int
    wait_seconds: WaitPercentiles
    pending_reasons: dict[str, int]


class NodeFigures(msgspec.Struct, rename="camel"):
    """Counts of Karpenter's nodes. `running`, `drifted` and `cpu` describe the end of the run."""

    launched: int
    running: int
    drifted: int
    peak: int
    cpu: int | float
    failed_launches: int
    peak_disrupting: int


class CostFigures(msgspec.Struct, rename="camel", omit_defaults=True):
    """What Karpenter's instances cost, in dollars after any discount."""

    total: float
    hourly: float
    """The rate at the end of the run."""
    by_node_pool: dict[str, float]
    over_history: float | None = None
    """The cost of the recorded period alone, if the run replays a history."""


class WorkloadFigures(msgspec.Struct, rename="camel"):
    """One workload's pods at the end of a run, and how it fared on the way."""

    desired: int = 0
    ready: int = 0
    lowest_ready: int | None = None
    """None if the workload was never fully ready."""
    evicted: int = 0
    short_seconds: int | float | msgspec.UnsetType = msgspec.UNSET
    """How long it had fewer ready pods than its load needed. This and the fields below need a load."""
    short_seconds_by_wait: dict[str, int | float] | msgspec.UnsetType = msgspec.UNSET
    overloaded_seconds: int | float | msgspec.UnsetType = msgspec.UNSET
    """How long its load was above the requests of its ready pods."""
    peak_needed: int | msgspec.UnsetType = msgspec.UNSET

    @property
    def is_short_of_pods(self) -> bool:
        return self.ready < self.desired


class Figures(msgspec.Struct):
    """The part of a summary that follows from the run's events alone."""

    events: int
    pods: PodFigures
    nodes: NodeFigures
    disruptions: dict[str, int]
    """How many nodes were deleted for each reason."""
    cost: CostFigures
    workloads: dict[str, WorkloadFigures]

    @classmethod
    def from_summary(cls, summary: Json) -> "Figures":
        return msgspec.convert(summary, cls)

    def to_dict(self) -> Json:
        return dict(msgspec.to_builtins(self))
