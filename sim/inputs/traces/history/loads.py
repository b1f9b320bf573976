"""Matches recorded load to the workloads of the input, and turns it into actions."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import add, lt

from sim.inputs.files.tables import column_name
from sim.inputs.traces.facts import LoadSeen
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.inputs.traces.history.utilization import RecordedRequests
from sim.inputs.traces.samples import Samples, disagree, merged
from sim.model.resources import CPU, MEMORY
from sim.model.timeline import Load, LoadAmounts
from sim.model.workloads import Workload

_KEDA_METRIC = re.compile(r"(s[0-9]+)-")
_SOURCES = ("hpa", "scaledobject", "pod")
"""From worst to best. A series of the workload itself is better than all of them."""


class LoadReplay:
    """The load of each workload over the period that is replayed."""

    def __init__(self, seen: list[LoadSeen], base: BaseCluster, period: Period, dropped: Counter[str]) -> None:
        self._base = base
        self._period = period
        self._owners = {f"pod/{pod.key}": pod.owner for pod in base.initial.pods}
        self._by_name: dict[str, list[Workload]] = defaultdict(list)
        for given in base.workloads.values():
            self._by_name[given.name].append(given)
            if autoscaler := given.autoscaler:
                self._owners[autoscaler.key] = self._owners[_hpa_made_by_keda(autoscaler.key)] = given.key
        self._series: dict[tuple[str, str], list[LoadSeen]] = defaultdict(list)
        self.subjects: set[str] = set()
        """The recorded subjects that are replayed."""
        for fact in seen:
            workload = self._workload_of(fact.subject)
            if workload and (names := _names_for(workload, fact.name)):
                self._add(fact, workload.key, names)
            elif fact.subject.startswith("pod/"):
                dropped["usage of pods whose workload is not in the input, or has no replicas"] += 1
            elif workload:
                base.notes.assumptions.add("recorded load that no autoscaler reads", f"{fact.name} of {workload.key}")
            else:
                base.notes.warnings.add("there is load for workloads that the input lacks", fact.subject.lstrip("/"))
        self.names: dict[str, set[str]] = defaultdict(set)
        for key, name in self._series:
            self.names[key].add(name)

    def _add(self, fact: LoadSeen, key: str, names: list[str]) -> None:
        self.subjects.add(fact.subject.removeprefix("/"))
        if len(names) == 1:
            self._series[key, names[0]].append(fact)
        else:
            sentence = "recorded load is left out, because it could be that of several metrics"
            self._base.notes.warnings.add(sentence, f"{fact.name} of {key} ({' or '.join(names)})")

    def _workload_of(self, subject: str) -> Workload | None:
        kind, _, name = subject.partition("/")
        if found := self._base.workloads.get(self._owners.get(subject, subject)):
            return found if found.traits.has_replicas or found.autoscaler else None
        # A pod is named after its owner, with one part more, or with two if there is a ReplicaSet between them.
        stem = name.rpartition("-")[0]
        names = {"": [name], "pod": [stem, stem.rpartition("-")[0]]}.get(kind, [])
        fitting = [
            workload
            for parts, candidate in enumerate(names)
            for workload in self._by_name.get(candidate, ())
            if (workload.traits.has_replicas or workload.autoscaler)
            and (not kind or workload.traits.owns_replica_sets == bool(parts))
        ]
        # A Rollout may share its name with the Deployment that only holds its template.
        return max(fitting, key=lambda one: (bool(one.autoscaler), one.replicas != 0), default=None)

    def actions(self) -> Iterator[Load]:
        """One for each instant at which any load changes."""
        changes: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        """By resource or metric, time, and workload."""
        for (key, name), series in sorted(self._series.items()):
            by_time, last = changes[name], None
            for at_ms, amount in self._within_period(*self._totals(key, name, series)):
                if amount != last:
                    last = by_time[at_ms][key] = amount
        instants: dict[int, LoadAmounts] = defaultdict(dict)
        for name in sorted(changes):
            for at_ms, amounts in changes.pop(name).items():
                instants[at_ms][name] = amounts
        for at_ms in sorted(instants):
            yield Load(self._period.at(at_ms), instants.pop(at_ms))

    def _totals(self, key: str, name: str, series: list[LoadSeen]) -> tuple[list[int], Sequence[int]]:
        """The times in order, and the amounts, from the best source there is. The series of pods add up."""
        best, parts = max(map(_rank, series)), dict[str, Samples]()
        series = [fact for fact in series if _rank(fact) == best]
        absences_ms = {absence_ms for fact in series for absence_ms in fact.absences_ms}
        for fact in series:
            factor = self._period.window.scale * (self._requests.of(key, name) / 100 if fact.in_percent else 1)
            if factor == 1 and len(series) == 1 and not absences_ms and all(map(lt, fact.times_ms, fact.times_ms[1:])):
                return list(fact.times_ms), fact.amounts
            amounts: Iterable[float] = fact.amounts if factor == 1 else (amount * factor for amount in fact.amounts)
            samples = dict(zip(fact.times_ms, amounts, strict=True))
            part = fact.subject if fact.subject.startswith("pod/") else key
            if disagree(earlier := parts.get(part, {}), samples):
                sentence = "several series give one load for the same period, and the largest at each time counts"
                self._base.notes.warnings.add(sentence, f"{name} of {key}")
            parts[part] = merged([earlier, samples], max)
        totals = merged(parts.values(), add)
        totals |= dict.fromkeys(_idle_from_ms(sorted(totals), absences_ms), 0)
        times_ms = sorted(totals)
        return times_ms, [round(totals[at_ms]) for at_ms in times_ms]

    @cached_property
    def _requests(self) -> RecordedRequests:
        return RecordedRequests(self._base)

    def _within_period(self, times_ms: list[int], amounts: Sequence[int]) -> Iterable[tuple[int, int]]:
        """The last sample before the period holds at its start."""
        start_ms = self._period.start_ms
        part = slice(max(0, bisect_right(times_ms, start_ms) - 1), bisect_right(times_ms, self._period.window.to_ms))
        if times_ms := times_ms[part]:
            times_ms[0] = max(times_ms[0], start_ms)
        return zip(times_ms, amounts[part], strict=True)


def _idle_from_ms(times_ms: list[int], absences_ms: Iterable[tuple[int, int]]) -> list[int]:
    """The starts of the absences in which no other series has a sample, as one would if a pod were only replaced."""
    return [
        from_ms for from_ms, to_ms in absences_ms if bisect_left(times_ms, from_ms) == bisect_right(times_ms, to_ms)
    ]


def _hpa_made_by_keda(key: str) -> str:
    kind, namespace, name = key.split("/")
    return f"hpa/{namespace}/keda-hpa-{name}" if kind == "scaledobject" else key


def _rank(fact: LoadSeen) -> int:
    kind = fact.subject.partition("/")[0]
    return _SOURCES.index(kind) if kind in _SOURCES else len(_SOURCES)


def _names_for(workload: Workload, recorded: str) -> list[str]:
    """The names of the workload's loads that this could be. KEDA begins that of a metric with its trigger's number."""
    if recorded in (CPU, MEMORY):
        return [recorded]
    metrics = [metric for metric in (workload.autoscaler.metrics if workload.autoscaler else ()) if not metric.cron]
    number = numbered[1] if (numbered := _KEDA_METRIC.match(recorded)) else None
    fitting = (
        [one for one in metrics if recorded in one.names]
        or [one for one in metrics if column_name(recorded) in map(column_name, one.names)]
        or [one for one in metrics if number in one.names]
    )
    return sorted({one.name for one in fitting})
