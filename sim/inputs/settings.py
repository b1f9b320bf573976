"""The plain settings of a Scenario: all but its includes, timeline and traces."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sim.inputs.fields import Field
from sim.inputs.notes import suggestion
from sim.inputs.releases import read_version
from sim.model.scenario import Expectation, Span
from sim.model.units import HOUR, MINUTE

VERDICTS = ("converged", "stuck", "oscillating", "unsettled")

_LISTS = ("include", "timeline", "traces", "expect")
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
    span = field.holding(least.strip()).duration_ms(), field.holding((most if dots else least).strip()).duration_ms()
    if span[0] > span[1]:
        raise field.error("a range gives its shorter end first, as in 20s..35s")
    return span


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


def read_factor(field: Field) -> float:
    if isinstance(field.value, bool) or not isinstance(field.value, int | float) or not 0.001 <= field.value <= 1000:
        raise field.error("must be a number from 0.001 to 1000")
    return float(field.value)


def read_seed(field: Field) -> int:
    return field.integer(least=-(2**63), most=2**63 - 1)


class OneOf:
    def __init__(self, *words: str) -> None:
        self.words = words

    def __call__(self, field: Field) -> str:
        return field.choice(self.words)


_SETTINGS: dict[str, tuple[str, str, Callable[[Field], object]]] = {
    # path: the part of the model, its field there, and how to read it
    "description": ("scenario", "description", Field.text),
    "seed": ("scenario", "seed", read_seed),
    "start": ("scenario", "start_ms", read_start),
    "duration": ("scenario", "duration_ms", Field.duration_ms),
    "warmUp": ("replay", "warm_up_ms", Field.duration_ms),
    "settle": ("scenario", "settle_ms", Field.duration_ms),
    "kubeScheduler.scoring": ("scenario", "scoring", OneOf("LeastAllocated", "MostAllocated")),
    "engine.shortcuts": ("scenario", "shortcuts", Field.flag),
    "karpenter.version": ("karpenter", "version", read_version),
    "karpenter.computeTime": ("karpenter", "compute_time", OneOf("none", "calibrated")),
    "karpenter.computeFactor": ("karpenter", "compute_factor", read_factor),
    "karpenter.topologyDomains": ("karpenter", "topology_domains", OneOf("all-pools", "reachable")),
    "karpenter.domainLookup": ("karpenter", "domain_lookup", OneOf("node-first", "scan")),
    "karpenter.interruptionLookup": ("karpenter", "interruption_lookup", OneOf("indexed", "list")),
    "karpenter.preferencePolicy": ("karpenter", "preference_policy", OneOf("Respect", "Ignore")),
    "karpenter.minValuesPolicy": ("karpenter", "min_values_policy", OneOf("Strict", "BestEffort")),
    "karpenter.batchIdleDuration": ("karpenter", "batch_idle_ms", Field.duration_ms),
    "karpenter.batchMaxDuration": ("karpenter", "batch_max_ms", Field.duration_ms),
    "karpenter.featureGates.SpotToSpotConsolidation": ("karpenter", "spot_to_spot", Field.flag),
    "karpenter.featureGates.ReservedCapacity": ("karpenter", "reserved_capacity", Field.flag),
    "karpenter.featureGates.NodeRepair": ("unmodelled", "node repair", Field.flag),
    "karpenter.featureGates.NodeOverlay": ("unmodelled", "NodeOverlay", Field.flag),
    "karpenter.featureGates.StaticCapacity": ("unmodelled", "static pools", Field.flag),
    "karpenter.featureGates.CapacityBuffer": ("unmodelled", "capacity buffers", Field.flag),
    "cloud.zones": ("cloud", "zones", read_zones),
    "cloud.discount": ("cloud", "discount", read_share),
    "cloud.spot.discount": ("cloud", "spot_discount", read_share),
    "cloud.spot.interruptionsPerMonth": ("cloud", "interruptions_per_month", read_share),
    "cloud.vmMemoryOverhead": ("cloud", "vm_memory_overhead", read_share),
    "cloud.reservedENIs": ("cloud", "reserved_enis", Field.integer),
    "timing.launch": ("timing", "launch", read_span),
    "timing.register": ("timing", "register", read_span),
    "timing.ready": ("timing", "ready", read_span),
    "timing.terminate": ("timing", "terminate", read_span),
    "timing.podStart": ("timing", "pod_start", read_span),
    "timing.podStop": ("timing", "pod_stop", read_span),
    "runTime.job": ("run_times", "job_ms", read_positive_duration),
    "runTime.operator": ("run_times", "operator_ms", read_positive_duration),
}


class Settings:
    """Settings by path. One that is put later replaces one put earlier."""

    def __init__(self) -> None:
        self._values: dict[str, tuple[Any, Field]] = {}

    def put(self, path: str, field: Field) -> None:
        if field.given:
            self._values[path] = _SETTINGS[path][2](field), field

    def read(self, section: Field, prefix: str = "") -> None:
        """Take every setting of a Scenario's spec."""
        known = dict.fromkeys(
            path.removeprefix(prefix).partition(".")[0] for path in _SETTINGS if path.startswith(prefix)
        )
        for name, field in section.entries():
            if prefix + name in _SETTINGS:
                self.put(prefix + name, field)
            elif name in known:
                self.read(field, f"{prefix}{name}.")
            elif prefix or name not in _LISTS:
                raise _unknown(field, [*known, *(() if prefix else _LISTS)])

    def part(self, name: str) -> dict[str, Any]:
        """What was given for one part of the model, as arguments for it."""
        return {_SETTINGS[path][1]: value for path, (value, _) in self._values.items() if _SETTINGS[path][0] == name}

    def report_unmodelled(self) -> None:
        for path, (value, field) in self._values.items():
            if value and _SETTINGS[path][0] == "unmodelled":
                field.notes.unmodelled.add(_SETTINGS[path][1], f"the feature gate {path.rpartition('.')[2]}")


def paths_of(part: str) -> dict[str, str]:
    """The field of that part of the model which each path sets."""
    return {path: name for path, (owner, name, _) in _SETTINGS.items() if owner == part}


def readers() -> dict[str, Callable[[Field], object]]:
    return {path: read for path, (_, _, read) in _SETTINGS.items()}


def is_setting(path: str) -> bool:
    return path in _SETTINGS


def _unknown(field: Field, known: list[str]) -> Exception:
    name = str(field.steps[-1])
    elsewhere = [path for path in _SETTINGS if path.endswith(f".{name}")]
    if elsewhere and not suggestion(name, known):
        return field.holding(None).error(f"unknown field; did you mean {elsewhere[0]}?")
    return field.unknown(known)


def read_expectations(sections: Iterable[Field]) -> tuple[Expectation, ...]:
    wanted: dict[str, str | tuple[str, ...]] = {}
    for section in sections:
        wanted |= _expected(section, "")
    return tuple(Expectation(path, value) for path, value in wanted.items())


def _expected(section: Field, prefix: str) -> dict[str, str | tuple[str, ...]]:
    wanted: dict[str, str | tuple[str, ...]] = {}
    for name, field in section.entries():
        if isinstance(field.value, dict):
            wanted |= _expected(field, f"{prefix}{name}.")
        elif isinstance(field.value, list) or prefix + name == "findings":
            wanted[prefix + name] = field.texts()
        elif prefix + name == "verdict":
            wanted["verdict"] = field.choice(VERDICTS)
        else:
            wanted[prefix + name] = {"None": "null", "True": "true", "False": "false"}.get(
                text := str(field.value), text
            )
    return wanted
