"""Runs side by side: their figures, how their inputs differ, and the first event at which they part."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sim.analysis.history import StoredRun
from sim.model.scenario import Scenario
from sim.model.units import SECOND, format_duration
from sim.model.values import encode, fingerprint
from sim.state.log import Record

Json = dict[str, Any]


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def duration(seconds: float) -> str:
    return format_duration(round(seconds * SECOND))


def dollars(amount: float) -> str:
    return f"${amount:,.3f}" if 0 < amount < 1 else f"${amount:,.2f}"


class Measure(NamedTuple):
    path: str
    """Into a summary."""
    label: str
    form: Callable[[float], str] = number
    always: bool = False
    """Worth showing even if it is zero in every run."""

    def of(self, summary: Json) -> float | None:
        found: Any = summary
        for name in self.path.split("."):
            found = found.get(name) if found else None
        return found if isinstance(found, int | float) else None

    def text(self, summary: Json) -> str:
        value = self.of(summary)
        return "-" if value is None else self.form(value)

    def change(self, first: Json, second: Json) -> str:
        """Empty if there is none to see."""
        before, after = self.of(first), self.of(second)
        if before is None or after is None or self.form(before) == self.form(after):
            return ""
        share = f" ({(after - before) / before:+.0%})" if before else ""
        return f"{'+' if after > before else '-'}{self.form(abs(after - before))}{share}"


MEASURES = (
    Measure("simulatedSeconds", "Time simulated", duration, always=True),
    Measure("convergedAtSeconds", "Converged at", duration),
    Measure("cost.hourly", "Cost an hour at the end", dollars, always=True),
    Measure("cost.total", "Cost in all", dollars, always=True),
    Measure("pods.running", "Pods running at the end", always=True),
    Measure("pods.pending", "Pods pending at the end", always=True),
    Measure("pods.evicted", "Pods evicted", always=True),
    Measure("pods.lost", "Pods lost with their node"),
    Measure("pods.waitSeconds.p50", "Wait for a node, p50", duration),
    Measure("pods.waitSeconds.p99", "Wait for a node, p99", duration, always=True),
    Measure("nodes.running", "Nodes at the end", always=True),
    Measure("nodes.drifted", "Nodes still drifted"),
    Measure("nodes.peak", "Nodes at the peak"),
    Measure("nodes.launched", "Nodes launched", always=True),
    Measure("nodes.failedLaunches", "Launches that failed"),
    *(
        Measure(f"disruptions.{reason}", f"Nodes removed as {reason}")
        for reason in ("drifted", "empty", "underutilized", "expired", "interrupted")
    ),
)


def measures_of(summaries: Sequence[Json]) -> list[Measure]:
    """Those that say something about these runs."""
    return [measure for measure in MEASURES if measure.always or any(map(measure.of, summaries))]


class Parting(NamedTuple):
    """The first events that differ. A run that had ended by then has None."""

    first: Record | None
    second: Record | None

    @property
    def earliest(self) -> Record:
        return min(filter(None, self), key=lambda record: record.at_ms)

    def differences(self) -> dict[str, tuple[str, str]]:
        """The fields that differ, if the two are the same kind of event about the same subject."""
        first, second = self
        if not (first and second) or (first.kind, first.subject) != (second.kind, second.subject):
            return {}
        fields = [{"cause": one.cause, **json.loads(one.payload)} for one in (first, second)]
        return _differing(*(dict(_leaves("", one)) for one in fields))


def parting_of(first: StoredRun, second: StoredRun) -> Parting | None:
    """None if they have the same events."""
    if first.info.digest and first.info.digest == second.info.digest:
        return None
    return next((Parting(*pair) for pair in zip_longest(first.records(), second.records()) if pair[0] != pair[1]), None)


def input_differences(first: Scenario, second: Scenario) -> dict[str, tuple[str, str]]:
    """Each setting that differs with both values, then each object or other part of the input that does."""
    found = _differing(settings_of(first), settings_of(second))
    before, after = _parts(first), _parts(second)
    for name in _differing(before, after):
        both = name in before and name in after
        found[name] = (
            "given" if name in before else "absent",
            "changed" if both else "given" if name in after else "absent",
        )
    return found


def settings_of(scenario: Scenario) -> dict[str, str]:
    """Under the paths that `--set` takes."""
    karpenter, cloud = scenario.karpenter, scenario.cloud
    spans = {name: getattr(scenario.timing, name) for name in scenario.timing.__struct_fields__}
    timing = zip(scenario.timing.__struct_encode_fields__, spans.values(), strict=True)
    return {
        "seed": str(scenario.seed),
        "duration": "-" if scenario.duration_ms is None else format_duration(scenario.duration_ms),
        "settle": format_duration(scenario.settle_ms),
        "karpenter.version": karpenter.version,
        "karpenter.computeTime": karpenter.compute_time,
        "karpenter.topologyDomains": karpenter.topology_domains,
        "karpenter.domainLookup": karpenter.domain_lookup,
        "karpenter.interruptionLookup": karpenter.interruption_lookup,
        "karpenter.preferencePolicy": karpenter.preference_policy,
        "karpenter.minValuesPolicy": karpenter.min_values_policy,
        "karpenter.batchIdleDuration": format_duration(karpenter.batch_idle_ms),
        "karpenter.batchMaxDuration": format_duration(karpenter.batch_max_ms),
        "karpenter.featureGates.SpotToSpotConsolidation": json.dumps(karpenter.spot_to_spot),
        "karpenter.featureGates.ReservedCapacity": json.dumps(karpenter.reserved_capacity),
        "kubeScheduler.scoring": scenario.scoring,
        "cloud.zones": ", ".join(cloud.zones),
        "cloud.spot.discount": f"{cloud.spot_discount * 100:g}%",
        "cloud.spot.interruptionsPerMonth": f"{cloud.interruptions_per_month * 100:g}%",
        **{f"timing.{name}": "..".join(dict.fromkeys(map(format_duration, span))) for name, span in timing},
        "engine.shortcuts": json.dumps(scenario.shortcuts),
    }


def _parts(scenario: Scenario) -> dict[str, str]:
    initial = scenario.initial
    parts: dict[str, object] = {found.key: found for found in initial.objects}
    parts |= {"nodes": initial.nodes, "node claims": initial.claims, "pods": initial.pods}
    parts |= {"timeline": scenario.timeline, "traces": scenario.traces, "catalogs": scenario.catalogs}
    parts |= {"start": scenario.start_ms}
    return {name: fingerprint(part) for name, part in parts.items() if part}


def _differing(first: dict[str, str], second: dict[str, str]) -> dict[str, tuple[str, str]]:
    pairs = {name: (first.get(name, "-"), second.get(name, "-")) for name in first | second}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(f"{path}.{name}" if path else name, item)
    else:
        yield path, value if isinstance(value, str) else encode(value).decode()
