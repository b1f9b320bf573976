"""What scales a workload: a HorizontalPodAutoscaler, or KEDA's ScaledObject or ScaledJob.

An amount of load is in bytes for memory, and in thousandths for CPU and for every named metric.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from sim.model.resources import MEMORY
from sim.model.units import MINUTE, SECOND
from sim.model.values import NO_RESOURCES, Resources, Value

SYNC_PERIOD_MS = 15 * SECOND
"""How often Kubernetes evaluates each HPA."""
TOLERANCE = 0.1
ON_SCHEDULE = "cron"
"""The reason that is logged when a cron trigger scales a workload."""

MetricSource = Literal["Resource", "Pods", "Object", "External"]
TargetType = Literal["Utilization", "AverageValue", "Value"]
JobStrategy = Literal["default", "custom", "accurate", "eager"]
Combination = Literal["max", "min", "avg", "sum"]


def load_unit(name: str) -> int:
    """The amount of load that stands for 1 of this resource or metric."""
    return 1 if name == MEMORY else 1000


class CronWindow(Value, frozen=True):
    """The schedule of a KEDA cron trigger, and the replicas that it asks for from each start until the next end."""

    start: str
    end: str
    time_zone: str
    replicas: int


class Metric(Value, frozen=True):
    """One metric of an HPA, or one trigger of KEDA, with its target."""

    source: MetricSource
    name: str
    target_type: TargetType
    target: int
    """A percentage for Utilization, and otherwise an amount of load."""
    container: str = ""
    """The one container whose request counts, for a ContainerResource metric."""
    aliases: tuple[str, ...] = ()
    """Other names under which its load may be given."""
    activation: int = 0
    """KEDA counts the trigger as active while its load is above this."""
    cron: CronWindow | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.aliases

    def name_in(self, load: Mapping[str, int]) -> str | None:
        return next((name for name in self.names if name in load), None)

    def amount_in(self, load: Mapping[str, int]) -> int | None:
        amount = load.get(self.name)
        if amount is None and self.aliases:
            return next((load[alias] for alias in self.aliases if alias in load), None)
        return amount


class ScalingPolicy(Value, frozen=True):
    """The largest change of replicas that is allowed within a period."""

    unit: Literal["Pods", "Percent"]
    value: int
    period_ms: int


class ScalingRules(Value, frozen=True):
    """An HPA's `behavior` in one direction."""

    window_ms: int
    policies: tuple[ScalingPolicy, ...]
    select: Literal["Max", "Min", "Disabled"] = "Max"
    tolerance: float = TOLERANCE


SCALE_UP = ScalingRules(0, (ScalingPolicy("Pods", 4, 15 * SECOND), ScalingPolicy("Percent", 100, 15 * SECOND)))
SCALE_DOWN = ScalingRules(5 * MINUTE, (ScalingPolicy("Percent", 100, 15 * SECOND),))


class ScalingBehavior(Value, frozen=True):
    """How quickly an HPA may scale in each direction."""

    up: ScalingRules = SCALE_UP
    down: ScalingRules = SCALE_DOWN


class Keda(Value, frozen=True):
    """What a ScaledObject or a ScaledJob has beyond an HPA's fields."""

    polling_ms: int = 30 * SECOND
    cooldown_ms: int = 5 * MINUTE
    initial_cooldown_ms: int = 0
    idle_replicas: int | None = None
    last_active_ms: int | None = None
    """From the status of a dumped object."""
    paused: bool = False
    paused_replicas: int | None = None
    strategy: JobStrategy = "default"
    """This and the fields below are a ScaledJob's `scalingStrategy`."""
    queue_deduction: int = 0
    running_share: float = 0.0
    combination: Combination = "max"


class Container(Value, frozen=True):
    """The CPU and memory of one container or sidecar of a pod template."""

    name: str
    requests: Resources = NO_RESOURCES
    limits: Resources = NO_RESOURCES


class Autoscaler(Value, frozen=True):
    """The autoscaler of one workload."""

    key: str
    """Of its own object, such as hpa/shop/web."""
    min_replicas: int
    max_replicas: int
    metrics: tuple[Metric, ...] = ()
    behavior: ScalingBehavior | None = None
    """Kubernetes limits an HPA without `behavior` by an older rule, and not by the defaults of `behavior`."""
    keda: Keda | None = None
    containers: tuple[Container, ...] = ()
    uncounted: Resources = NO_RESOURCES
    """The part of a pod's requests that utilization leaves out: its overhead, and what only init containers need."""
    as_dumped: bool = False
    """It comes from a cluster and no input has changed it, so that cluster's history already shows what it did."""
    replayed: bool = False
    """A history gives the workload's replicas, for as long as it has no load."""
    outgrown: int = 0
    """The replicas that the workload had grown to, if a later input has lowered the maximum below them."""

    @cached_property
    def rules(self) -> ScalingBehavior:
        return self.behavior or ScalingBehavior()

    @property
    def is_paused(self) -> bool:
        return self.keda is not None and self.keda.paused

    def reads(self, load: Mapping[str, int]) -> bool:
        """Whether the load gives a value for any of its metrics."""
        return any(metric.amount_in(load) is not None for metric in self.metrics)

    def bounded(self, replicas: int) -> int:
        """An HPA leaves a workload of 0 replicas alone."""
        if self.keda and self.keda.paused:
            return replicas if self.keda.paused_replicas is None else self.keda.paused_replicas
        if not (self.replayed and self.as_dumped):
            replicas = min(replicas, self.max_replicas)
        return replicas and max(replicas, self.min_replicas)
