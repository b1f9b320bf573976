"""Compares two runs: their figures, their inputs, and the first event at which they diverge."""

import json
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sim.analysis.finding_groups import every_finding
from sim.analysis.history import StoredRun, event_to_dict, payload_of
from sim.analysis.phrases import dollars, duration
from sim.export import settings_of
from sim.model.deletion_reasons import DISRUPTIONS
from sim.model.plain import Json, leaves
from sim.model.scenario import Scenario
from sim.model.values import fingerprint
from sim.state.log import Record


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


class RunFigure(NamedTuple):
    """One figure of a summary, with its label and its format."""

    path: str
    """The figure's dotted path in a summary."""
    label: str
    form: Callable[[float], str] = _number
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
        """The difference between two runs in words, or an empty string if it is too small to show."""
        before, after = self.of(first), self.of(second)
        if before is None or after is None or self.form(before) == self.form(after):
            return ""
        share = f" ({(after - before) / before:+.0%})" if before else ""
        return f"{'+' if after > before else '-'}{self.form(abs(after - before))}{share}"


MEASURES = (
    RunFigure("simulatedSeconds", "Time simulated", duration, always=True),
    RunFigure("convergedAtSeconds", "Converged at", duration),
    RunFigure("cost.hourly", "Cost an hour at the end", dollars, always=True),
    RunFigure("cost.total", "Cost in all", dollars, always=True),
    RunFigure("pods.running", "Pods running at the end", always=True),
    RunFigure("pods.pending", "Pods pending at the end", always=True),
    RunFigure("pods.evicted", "Pods evicted", always=True),
    RunFigure("pods.lost", "Pods lost with their node"),
    RunFigure("pods.waitSeconds.p50", "Wait for a node, p50", duration),
    RunFigure("pods.waitSeconds.p99", "Wait for a node, p99", duration, always=True),
    RunFigure("nodes.running", "Nodes at the end", always=True),
    RunFigure("nodes.drifted", "Nodes still drifted"),
    RunFigure("nodes.peak", "Nodes at the peak"),
    RunFigure("nodes.launched", "Nodes launched", always=True),
    RunFigure("nodes.failedLaunches", "Launches that failed"),
    *(RunFigure(f"disruptions.{reason}", f"Removed as {reason}") for reason in DISRUPTIONS),
)


def measures_of(summaries: Sequence[Json]) -> list[RunFigure]:
    """The figures that are worth showing for these runs."""
    return [measure for measure in MEASURES if measure.always or any(map(measure.of, summaries))]


class Divergence(NamedTuple):
    """The first pair of events that differ between two runs. A run that had already ended has None."""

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
        fields = [{"cause": one.cause, **payload_of(one)} for one in (first, second)]
        return _differing(*map(_flat, fields))

    def to_dict(self) -> Json:
        events = [event_to_dict(record) if record else None for record in self]
        return {"seq": self.earliest.seq, "atMs": self.earliest.at_ms, "events": events, "fields": self.differences()}


class RunComparison(NamedTuple):
    """Two stored runs, and the ways in which they differ."""

    first: StoredRun
    second: StoredRun

    def divergence(self) -> Divergence | None:
        """Where the runs diverge, or None if they have the same events."""
        first, second = self
        if first.info.digest and first.info.digest == second.info.digest:
            return None
        pairs = zip_longest(first.records(), second.records())
        return next((Divergence(*pair) for pair in pairs if pair[0] != pair[1]), None)

    def inputs(self) -> dict[str, tuple[str, str]]:
        """Each setting that differs, with both values, then each object or other part of the input that does."""
        found = _differing(*(setting_texts(run.scenario) for run in self))
        before, after = (_parts(run.scenario) for run in self)
        for name in _differing(before, after):
            if name in before:
                found[name] = ("given", "changed" if name in after else "absent")
            else:
                found[name] = ("absent", "given")
        return found

    def findings(self) -> dict[str, tuple[bool, bool]]:
        """Whether each run has each code about each subject."""
        before, after = ([f"{f['code']} {f['subject']}" for f in every_finding(run.summary)] for run in self)
        return {name: (name in before, name in after) for name in (*before, *after)}

    def to_dict(self) -> Json:
        summaries, divergence = [run.summary for run in self], self.divergence()
        return {
            "runs": summaries,
            "figures": {measure.path: [measure.of(summary) for summary in summaries] for measure in MEASURES},
            "findings": self.findings(),
            "inputs": self.inputs(),
            "same": divergence is None,
            "parting": divergence.to_dict() if divergence else None,
        }


def setting_texts(scenario: Scenario) -> dict[str, str]:
    settings = settings_of(scenario)
    del settings["description"]
    return {path: ", ".join(value) if isinstance(value, list) else _text(value) for path, value in settings.items()}


def _parts(scenario: Scenario) -> dict[str, str]:
    initial = scenario.initial
    parts: dict[str, object] = {found.key: found for found in initial.objects}
    parts |= {"nodes": initial.nodes, "node claims": initial.claims, "pods": initial.pods}
    parts |= {"timeline": scenario.timeline, "traces": scenario.traces, "catalogs": scenario.catalogs}
    return {name: fingerprint(part) for name, part in parts.items() if part}


def _differing(first: dict[str, str], second: dict[str, str]) -> dict[str, tuple[str, str]]:
    pairs = {name: (first.get(name, "-"), second.get(name, "-")) for name in first | second}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _flat(tree: Json) -> dict[str, str]:
    return {".".join(steps): _text(value) for steps, value in leaves(tree) if value != {}}


def _text(value: Any) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else json.dumps(value)
