"""The series that show a workload's load: what its containers use, or what its autoscaler measured."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import add
from typing import NamedTuple

from msgspec.structs import replace

from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import LoadSeen
from sim.inputs.traces.formats.prometheus.gaps import Coverage, long_silence_ms
from sim.inputs.traces.formats.prometheus.replies import Curve, Reply, Series
from sim.inputs.traces.samples import Samples, merged
from sim.model.autoscalers import load_unit
from sim.model.resources import CPU, MEMORY
from sim.model.units import MIB, SECOND, format_duration

_CPU_COUNTER = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"
_HPA_METRIC = "kube_horizontalpodautoscaler_status_target_metric"
_HPA_REPLICAS = "kube_horizontalpodautoscaler_status_current_replicas"
_KEDA_METRIC = "keda_scaler_metrics_value"
_HPA = "horizontalpodautoscaler"
_CADVISOR_LABELS = frozenset({"image", "id", "cpu", "metrics_path"})
_MOST_CORES = 100_000

_Key = tuple[str, str, str]
"""A subject, a resource or metric, and a container or a type of target."""


class _Usage(NamedTuple):
    """One series of usage."""

    curve: Curve
    reply: Reply
    is_counter: bool


class LoadMetrics:
    """Collects the series of load. Those that describe the same thing, as after a restart, are merged."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._usage: dict[_Key, list[_Usage]] = defaultdict(list)
        self._replies: dict[str, set[Reply]] = defaultdict(set)
        """Those that hold the usage of each resource or metric."""
        self._coverages: dict[tuple[str, frozenset[Reply]], Coverage] = {}
        self._measured: dict[_Key, list[Curve]] = defaultdict(list)
        self._replicas: dict[str, Samples] = defaultdict(Samples)

    def add(self, series: Series) -> bool:
        """Takes a series whose name or `load` label says what it is. Returns whether it did."""
        labels, metric = series.labels, series.metric
        if metric == _HPA_REPLICAS and _HPA in labels:
            self._replicas[f"hpa/{series.key_of(_HPA)}"] |= series.samples
        elif metric == _HPA_METRIC and _HPA in labels:
            key = f"hpa/{series.key_of(_HPA)}", labels.get("metric_name", ""), labels.get("metric_target_type", "")
            self._measured[key].append(series.curve)
        elif metric == _KEDA_METRIC and "scaledObject" in labels:
            subject = f"{labels.get('type', 'scaledobject')}/{series.key_of('scaledObject')}"
            self._measured[subject, labels.get("metric", ""), "value"].append(series.curve)
        elif "load" in labels:
            return self._add_usage(series, labels["load"])
        elif _CPU_COUNTER in metric:  # a recording rule that has this in its name holds a rate
            return self._add_usage(series, CPU, is_counter=metric == _CPU_COUNTER)
        else:
            return _MEMORY in metric and self._add_usage(series, MEMORY)
        return True

    def add_unnamed(self, series: Series) -> bool:
        """Takes the result of a `rate` or a `sum` of usage. Cores and bytes are too far apart to be confused."""
        values = set(series.curve.amounts)
        if series.metric or values <= {0, 1} or (len(values) == 1 and _CADVISOR_LABELS.isdisjoint(series.labels)):
            return False
        resource = CPU if max(values) < _MOST_CORES else MEMORY if max(values) >= MIB else None
        if resource is None or not self._add_usage(series, resource):
            return False
        self._context.assume(f"series with no name, and with values like those of {resource}, are its usage")
        return True

    def _add_usage(self, series: Series, name: str, *, is_counter: bool = False) -> bool:
        subject, container = _subject_of(series), series.name_in("container")
        if subject and container != "POD":  # that is the sandbox, which the HPA leaves out
            curve = _rates(series.curve) if is_counter else series.curve
            self._usage[subject, name, container].append(_Usage(curve, series.reply, is_counter))
            self._replies[name].add(series.reply)
        return bool(subject)

    def facts(self) -> Iterator[LoadSeen]:
        if silence_ms := max((long_silence_ms(one) for some in self._replies.values() for one in some), default=0):
            self._context.assume(f"load keeps its last value while a reply is silent ({format_duration(silence_ms)})")
        by_container = {(subject, name) for subject, name, container in self._usage if container}
        parts: dict[tuple[str, str], list[list[_Usage]]] = defaultdict(list)
        for subject, name, container in list(self._usage):
            found = self._usage.pop((subject, name, container))
            if container or (subject, name) not in by_container:  # cAdvisor also reports each pod's total
                parts[subject, name].append(found)
        for subject, name in list(parts):
            yield self._usage_fact(subject, name, parts.pop((subject, name)))
        for (subject, name, target_type), curves in self._measured.items():
            curve = self._largest(subject, name, curves)
            if target_type == "value":
                yield _fact(subject, name, curve, load_unit(name))
            elif target_type == "average":
                yield _fact(subject, name, self._totals(subject, curve.samples()), load_unit(name))
            elif (subject, name, "average") not in self._measured:
                yield _fact(subject, name, self._totals(subject, curve.samples()), 1, in_percent=True)

    def _usage_fact(self, subject: str, name: str, containers: list[list[_Usage]]) -> LoadSeen:
        coverage = self._coverage(name, frozenset(one.reply for found in containers for one in found))
        parts = []
        for found in containers:
            # A counter goes on counting while it is not scraped, so its rate is known throughout.
            curves = [coverage.bridged(one.curve, however_long=True) if one.is_counter else one.curve for one in found]
            parts.append(coverage.bridged(self._largest(subject, name, curves)))
        curve = _merged(parts, add)
        fact = _fact(subject, name, curve, load_unit(name))
        # What is not measured in pods, such as a queue, may well go on without its exporter.
        ends_with_pods = subject.startswith("pod/") or name in (CPU, MEMORY)
        return replace(fact, absences_ms=coverage.absences_ms(curve)) if ends_with_pods else fact

    def _coverage(self, name: str, own: frozenset[Reply]) -> Coverage:
        if (name, own) not in self._coverages:
            self._coverages[name, own] = Coverage(own, self._replies[name])
        return self._coverages[name, own]

    def _largest(self, subject: str, name: str, curves: list[Curve]) -> Curve:
        """The series of a container overlap whenever it restarts, so only other disagreements are worth a word."""
        largest = _merged(curves, max)
        is_usage_of_pod = subject.startswith("pod/") and name in (CPU, MEMORY)
        if not is_usage_of_pod and largest != _merged(curves, min):
            sentence = f"several series give {name} of {subject.lstrip('/')} at the same time, and the largest counts"
            self._context.assume(sentence)
        return largest

    def _totals(self, hpa: str, means: Samples) -> Curve:
        replicas = self._replicas.get(hpa, {})
        if replicas.keys().isdisjoint(means):
            cause = f"{_HPA_METRIC} is a mean over the pods of {hpa}: add {_HPA_REPLICAS} for the same times"
            raise self._context.streams[0].error(cause)
        # With no pods there is no mean, and no load either.
        known = ((at_ms, count) for at_ms, count in replicas.items() if at_ms in means or not count)
        return Curve.of({at_ms: count and count * means[at_ms] for at_ms, count in known})


def _subject_of(series: Series) -> str:
    """Empty if its labels name neither a workload nor a pod. The kind is empty if they do not give it."""
    if "workload" in series.labels and "pod" not in series.labels:
        return f"{series.name_in('workload_type').lower()}/{series.key_of('workload')}"
    kinds = (kind for kind in ("deployment", "statefulset", "rollout", "pod") if kind in series.labels)
    return next((f"{kind}/{series.key_of(kind)}" for kind in kinds), "")


def _merged(curves: list[Curve], combine: Callable[[float, float], float]) -> Curve:
    return curves[0] if len(curves) == 1 else Curve.of(merged(map(Curve.samples, curves), combine))


def _rates(counter: Curve) -> Curve:
    """Each rate holds from the earlier of its two samples. A counter that falls has been reset."""
    rates = [
        (after - before if after >= before else after) * SECOND / (after_ms - before_ms)
        for (before_ms, before), (after_ms, after) in pairwise(zip(*counter, strict=True))
    ]
    return Curve(counter.times_ms[:-1], rates)


def _fact(subject: str, name: str, curve: Curve, unit: int, *, in_percent: bool = False) -> LoadSeen:
    amounts = tuple([round(amount * unit) for amount in curve.amounts])
    return LoadSeen(subject, name, curve.times_ms, amounts, in_percent)
