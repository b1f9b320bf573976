"""Everything that a run depends on. It holds no secrets, and is stored with the run."""

from fnmatch import fnmatchcase
from functools import cached_property
from itertools import accumulate
from typing import Literal, get_args

from msgspec.structs import replace

from sim.model.behavior import Behavior
from sim.model.catalog import Catalog
from sim.model.pods import PodShape
from sim.model.timeline import AnyAction, Apply, Load, Trace, Upgrade
from sim.model.units import HOUR, MINUTE, SECOND
from sim.model.values import Value
from sim.model.workloads import Workload

Span = tuple[int, int]
"""The least and the most milliseconds that a step takes."""

Verdict = Literal["converged", "unsettled", "stuck", "oscillating"]
VERDICTS: tuple[str, ...] = get_args(Verdict)
"""From best to worst."""

FINDING_CODES = (
    "not-in-release",
    *("autoscaler-held", "autoscaler-flapping", "pods-refused"),
    *("unreachable-domain", "phantom-domain", "skewed-spread", "unschedulable-pod", "daemonset-no-room"),
    *("blocked-drift", "blocked-drain", "missed-saving", "launch-loop", "churn", "budget-gap"),
    *("never-initialized", "no-pod-address", "attach-limit", "misjudged-size", "blocked-repair"),
    *("below-pdb", "workload-down", "work-lost", "controller-timeout", "missing-node-class", "no-interruption-queue"),
    "workload-short",
    "feature-gate-off",
    "ignored-overlay",
    "failing-launch",
    "missing-capacity",
    "needless-drift",
)


class KarpenterSettings(Value, frozen=True):
    """The release of Karpenter that is simulated, and its options."""

    version: str = "1.14"
    """For people to read. Deciders read `behavior`, which the loader fills in from it."""
    behavior: Behavior = Behavior()
    compute_time: Literal["none", "calibrated"] = "none"
    compute_factor: float = 1.0
    """How many times slower the controller's hardware is than the one that the model was fitted on."""
    topology_domains: Literal["all-pools", "reachable", "launchable"] = "all-pools"
    domain_lookup: Literal["node-first", "scan"] = "node-first"
    interruption_lookup: Literal["indexed", "list"] = "indexed"
    preference_policy: Literal["Respect", "Ignore"] = "Respect"
    min_values_policy: Literal["Strict", "BestEffort"] = "Strict"
    batch_idle_ms: int = SECOND
    batch_max_ms: int = 10 * SECOND
    spot_to_spot: bool = False
    node_repair: bool = False
    reserved_capacity: bool = True
    static_capacity: bool = False
    capacity_buffer: bool = False
    node_overlay: bool = False
    interruption_queue: bool = True
    """Whether Karpenter has a queue from which it hears of interruptions."""

    def after(self, upgrade: Upgrade) -> "KarpenterSettings":
        return replace(self, version=upgrade.version, behavior=upgrade.behavior, **dict(upgrade.options))

    def upgrade_to(self, other: "KarpenterSettings", at_ms: int) -> Upgrade:
        names = (name for name in self.__struct_fields__ if name not in ("version", "behavior"))
        options = tuple((name, getattr(other, name)) for name in names if getattr(other, name) != getattr(self, name))
        return Upgrade(at_ms, other.version, other.behavior, options)


class Unsupported(Value, frozen=True):
    """A field, a value or an option in the input that the release of Karpenter does not have."""

    object: str
    field: str
    what: str
    version: str
    since: str
    """The first release that has it."""
    rejected: bool = False
    """The API server refuses the whole object. Otherwise the field is ignored."""


class SpotRate(Value, frozen=True):
    """One instance type's figures, in place of the general ones."""

    instance_type: str
    discount: float
    interruptions_per_month: float


class CloudSettings(Value, frozen=True):
    """The cloud's zones, discounts and rates of interruption, and the AWS provider's options."""

    zones: tuple[str, ...] = ("us-east-1a", "us-east-1b", "us-east-1c")
    spot_discount: float = 0.6
    interruptions_per_month: float = 0.0
    """The share of spot instances reclaimed in 30 days."""
    vm_memory_overhead: float = 0.075
    reserved_enis: int = 0
    discount: float = 0.0
    """Off the whole bill. Karpenter does not know of it."""
    spot_rates: tuple[SpotRate, ...] = ()


class Timing(Value, frozen=True):
    """How long each step in the life of a node or a pod takes."""

    launch: Span = (2 * SECOND, 2 * SECOND)
    register: Span = (20 * SECOND, 35 * SECOND)
    ready: Span = (10 * SECOND, 20 * SECOND)
    terminate: Span = (30 * SECOND, 30 * SECOND)
    pod_start: Span = (5 * SECOND, 5 * SECOND)
    pod_stop: Span = (2 * SECOND, 2 * SECOND)
    promotion: Span = (10 * MINUTE, 10 * MINUTE)
    """How long a Rollout waits in a pause that has no end."""


class Expectation(Value, frozen=True):
    """What one value of a run's summary must be."""

    path: str
    """Into the summary."""
    wanted: str | tuple[str, ...]
    """A value, a bound ("<= 12.5") or a range ("4..6"); for `findings`, a list of codes."""


class Acceptance(Value, frozen=True):
    """A known problem, which is reported apart from the findings and does not decide the verdict."""

    code: str
    subject: str = ""
    """The object that suffers from it or causes it, where `*` stands for any text. Empty for every object."""
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.code}:{self.subject}" if self.subject else self.code

    def covers(self, code: str, *keys: str) -> bool:
        """Whether it accepts a finding with this code about any of these objects."""
        return code == self.code and self.names(*keys)

    def names(self, *keys: str) -> bool:
        return any(fnmatchcase(form, self.subject.lower() or "*") for key in keys for form in _spellings(key))


def _spellings(key: str) -> tuple[str, ...]:
    """A user may leave out the kind of an object, its namespace or both."""
    kind, _, name = key.partition("/")
    short = name.rpartition("/")[2]
    return key, name, short, f"{kind}/{short}"


class Scenario(Value, frozen=True, eq=False):
    """A cluster, its settings, and what happens to it during a run."""

    name: str
    start_ms: int
    """Calendar time at 0, since the Unix epoch."""
    initial: Apply
    """The cluster at time 0."""
    description: str = ""
    seed: int = 1
    duration_ms: int | None = None
    settle_ms: int = 24 * HOUR
    karpenter: KarpenterSettings = KarpenterSettings()
    scoring: Literal["LeastAllocated", "MostAllocated"] = "LeastAllocated"
    cloud: CloudSettings = CloudSettings()
    timing: Timing = Timing()
    shortcuts: bool = True
    accelerators_off: tuple[str, ...] = ()
    catalogs: tuple[Catalog, ...] = ()
    shapes: tuple[PodShape, ...] = ()
    """Every shape that a pod of the input, the timeline or a trace names."""
    timeline: tuple[AnyAction, ...] = ()
    """In order of time, with repeats spelled out."""
    traces: tuple[Trace, ...] = ()
    real_node_ms: int | None = None
    """How long the real cluster's nodes ran in all, between the marks history-start and history-end."""
    expect: tuple[Expectation, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    assumptions: tuple[str, ...] = ()
    """Each default that stood in for a missing fact."""
    unmodelled: tuple[str, ...] = ()
    """Each field or kind that would change the outcome and is not modelled, with the object that uses it."""
    warnings: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()
    """Each sign that an input holds only a part of what was asked for."""

    unsupported: tuple[Unsupported, ...] = ()

    @cached_property
    def karpenter_settings(self) -> list[KarpenterSettings]:
        """Those at the start, and those after each upgrade on the timeline."""
        upgrades = (action for action in self.timeline if isinstance(action, Upgrade))
        return list(accumulate(upgrades, KarpenterSettings.after, initial=self.karpenter))

    def accepting(self, more: tuple[Acceptance, ...]) -> "Scenario":
        return replace(self, accept=(*self.accept, *more))

    @cached_property
    def last_input_ms(self) -> int:
        ends_ms = (action.at_ms + (action.over_ms if isinstance(action, Load) else 0) for action in self.timeline)
        return max([0, *ends_ms, *(trace.end_ms for trace in self.traces)])

    @property
    def follows_a_schedule(self) -> bool:
        """Whether CronJobs or KEDA keep changing what runs. With no duration, they stop with the last input."""
        workloads = [one for one in self.initial.objects if isinstance(one, Workload)]
        triggers = [metric for one in workloads if one.autoscaler for metric in one.autoscaler.metrics]
        has_schedule = any(one.traits.job_path for one in workloads) or any(metric.cron for metric in triggers)
        return has_schedule and self.duration_ms is not None
