"""The plain settings of a Scenario: all but its includes, timeline, traces, expectations and accepted problems."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sim.inputs.diagnostics import suggestion
from sim.inputs.fields import Field
from sim.inputs.releases import read_version
from sim.model.behavior import Behavior
from sim.model.errors import InputError
from sim.model.scenario import Span
from sim.model.units import HOUR, MINUTE

_READ_ELSEWHERE = ("include", "timeline", "traces", "expect", "accept")
_SHARE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}|[0-9](?:\.[0-9]{1,20})?e-[0-9]{1,3}) ?(%?)")
_YEAR_9000_MS = 221_845_392_000_000


@dataclass(frozen=True)
class RunTimes:
    """How long a pod that runs to completion takes, if it has no annotation to say."""

    job_ms: int = 10 * MINUTE
    operator_ms: int = HOUR


def read_share(field: Field) -> float:
    match = _SHARE.fullmatch(str(field.value))
    share = float(match[1]) / (100 if match[2] else 1) if match else None
    if share is None or share > 1:
        raise field.error("must be a share from 0% to 100%, such as 60% or 0.6")
    return share


def read_span(field: Field) -> Span:
    least, dots, most = str(field.value).partition("..")
    least_ms = field.holding(least.strip()).duration_ms()
    most_ms = field.holding(most.strip()).duration_ms() if dots else least_ms
    if least_ms > most_ms:
        raise field.error("a range gives its shorter end first, as in 20s..35s")
    return least_ms, most_ms


def read_start(field: Field) -> int:
    if not 0 <= field.epoch_ms() < _YEAR_9000_MS:
        raise field.error("must be between the years 1970 and 9000")
    return field.epoch_ms()


def read_zones(field: Field) -> tuple[str, ...]:
    return tuple(dict.fromkeys(zone.required().filled() for zone in field.required()))


def read_positive_duration(field: Field) -> int:
    if not field.duration_ms():
        raise field.error("must be longer than 0s")
    return field.duration_ms()


def read_positive_count(field: Field) -> int:
    return field.integer(least=1)


def read_factor(field: Field) -> float:
    if isinstance(field.value, bool) or not isinstance(field.value, int | float) or not 0.001 <= field.value <= 1000:
        raise field.error("must be a number from 0.001 to 1000")
    return float(field.value)


def read_seed(field: Field) -> int:
    return field.integer(least=-(2**63), most=2**63 - 1)


class OneOf:
    """The reader of a setting that is one of a few words."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def __call__(self, field: Field) -> str:
        return field.choice(self.words)


class _Setting(NamedTuple):
    """The part of the model that a setting belongs to, the name of its field there, and its reader."""

    part: str
    name: str
    read: Callable[[Field], object]


def _behavior_settings() -> dict[str, _Setting]:
    readers: dict[str, Callable[[Field], object]] = {
        "max_instance_types": read_positive_count,
        "launch_timeout_ms": read_positive_duration,
    }
    found = {}
    for name in Behavior.__struct_fields__:
        first, *rest = name.removesuffix("_ms").split("_")
        path = f"karpenter.behavior.{first}{''.join(map(str.capitalize, rest))}"
        found[path] = _Setting("behavior", name, readers.get(name, Field.flag))
    return found


_SETTINGS = {
    "description": _Setting("scenario", "description", Field.text),
    "seed": _Setting("scenario", "seed", read_seed),
    "start": _Setting("scenario", "start_ms", read_start),
    "duration": _Setting("scenario", "duration_ms", Field.duration_ms),
    "warmUp": _Setting("replay", "warm_up_ms", Field.duration_ms),
    "settle": _Setting("scenario", "settle_ms", Field.duration_ms),
    "kubeScheduler.scoring": _Setting("scenario", "scoring", OneOf("LeastAllocated", "MostAllocated")),
    "engine.shortcuts": _Setting("scenario", "shortcuts", Field.flag),
    "karpenter.version": _Setting("karpenter", "version", read_version),
    "karpenter.computeTime": _Setting("karpenter", "compute_time", OneOf("none", "calibrated")),
    "karpenter.computeFactor": _Setting("karpenter", "compute_factor", read_factor),
    "karpenter.topologyDomains": _Setting(
        "karpenter", "topology_domains", OneOf("all-pools", "reachable", "launchable")
    ),
    "karpenter.domainLookup": _Setting("karpenter", "domain_lookup", OneOf("node-first", "scan")),
    "karpenter.interruptionLookup": _Setting("karpenter", "interruption_lookup", OneOf("indexed", "list")),
    "karpenter.interruptionQueue": _Setting("karpenter", "interruption_queue", Field.flag),
    "karpenter.preferencePolicy": _Setting("karpenter", "preference_policy", OneOf("Respect", "Ignore")),
    "karpenter.minValuesPolicy": _Setting("karpenter", "min_values_policy", OneOf("Strict", "BestEffort")),
    "karpenter.batchIdleDuration": _Setting("karpenter", "batch_idle_ms", Field.duration_ms),
    "karpenter.batchMaxDuration": _Setting("karpenter", "batch_max_ms", Field.duration_ms),
    "karpenter.featureGates.SpotToSpotConsolidation": _Setting("karpenter", "spot_to_spot", Field.flag),
    "karpenter.featureGates.ReservedCapacity": _Setting("karpenter", "reserved_capacity", Field.flag),
    "karpenter.featureGates.NodeRepair": _Setting("karpenter", "node_repair", Field.flag),
    "karpenter.featureGates.NodeOverlay": _Setting("karpenter", "node_overlay", Field.flag),
    "karpenter.featureGates.StaticCapacity": _Setting("karpenter", "static_capacity", Field.flag),
    "karpenter.featureGates.CapacityBuffer": _Setting("karpenter", "capacity_buffer", Field.flag),
    **_behavior_settings(),
    "cloud.zones": _Setting("cloud", "zones", read_zones),
    "cloud.discount": _Setting("cloud", "discount", read_share),
    "cloud.spot.discount": _Setting("cloud", "spot_discount", read_share),
    "cloud.spot.interruptionsPerMonth": _Setting("cloud", "interruptions_per_month", read_share),
    "cloud.vmMemoryOverhead": _Setting("cloud", "vm_memory_overhead", read_share),
    "cloud.reservedENIs": _Setting("cloud", "reserved_enis", Field.integer),
    "timing.launch": _Setting("timing", "launch", read_span),
    "timing.register": _Setting("timing", "register", read_span),
    "timing.ready": _Setting("timing", "ready", read_span),
    "timing.terminate": _Setting("timing", "terminate", read_span),
    "timing.podStart": _Setting("timing", "pod_start", read_span),
    "timing.podStop": _Setting("timing", "pod_stop", read_span),
    "timing.promotion": _Setting("timing", "promotion", read_span),
    "runTime.job": _Setting("run_times", "job_ms", read_positive_duration),
    "runTime.operator": _Setting("run_times", "operator_ms", read_positive_duration),
}


class Settings:
    """Settings by path. One that is put later replaces one put earlier."""

    def __init__(self) -> None:
        self._values: dict[str, tuple[Any, Field]] = {}

    def put(self, path: str, field: Field) -> None:
        if field.given:
            self._values[path] = _SETTINGS[path].read(field), field

    def read(self, section: Field, prefix: str = "") -> None:
        """Take every setting of a Scenario's spec."""
        known = _names_under(prefix)
        for name, field in section.entries():
            if prefix + name in _SETTINGS:
                self.put(prefix + name, field)
            elif name not in known:
                raise _unknown(field, known)
            elif name not in _READ_ELSEWHERE:
                self.read(field, f"{prefix}{name}.")

    def get(self, path: str) -> Any:
        """None if it was not given."""
        return self._values[path][0] if path in self._values else None

    def part(self, part: str) -> dict[str, Any]:
        """What was given for one part of the model, as arguments for it."""
        return {name: self.get(path) for path, name in paths_of(part).items() if path in self._values}


def paths_of(part: str) -> dict[str, str]:
    """The field of that part of the model which each path sets."""
    return {path: setting.name for path, setting in _SETTINGS.items() if setting.part == part}


def readers() -> dict[str, Callable[[Field], object]]:
    return {path: setting.read for path, setting in _SETTINGS.items()}


def is_setting(path: str) -> bool:
    return path in _SETTINGS


def _names_under(prefix: str) -> list[str]:
    rests = [path.removeprefix(prefix) for path in (*_SETTINGS, *_READ_ELSEWHERE) if path.startswith(prefix)]
    return list(dict.fromkeys(rest.partition(".")[0] for rest in rests))


def _unknown(field: Field, known: list[str]) -> InputError:
    name = str(field.steps[-1])
    elsewhere = [path for path in _SETTINGS if path.endswith(f".{name}")]
    if elsewhere and not suggestion(name, known):
        return field.holding(None).error(f"unknown field; did you mean {elsewhere[0]}?")
    return field.unknown(known)
