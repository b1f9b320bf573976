"""What an HPA would measure of a workload whose ready pods share its load equally."""

from collections import defaultdict

from sim.kube.autoscaling import replicas
from sim.kube.autoscaling.replicas import PodGroup, PodGroups
from sim.model.autoscalers import Autoscaler, Metric
from sim.model.load import limit_of, request_of
from sim.model.pods import PodShape
from sim.model.resources import CPU
from sim.model.units import FOREVER, MINUTE, SECOND
from sim.state.records import LivePod, WorkloadState

SAMPLE_WINDOW_MS = 15 * SECOND
"""The time that one sample of metrics-server covers."""
_CPU_INITIALIZATION_MS = 5 * MINUTE

SteadyRanges = dict[tuple[Metric, PodShape, int], dict[int, range]]
"""For a metric and so many measured pods of one shape, the amounts of load at which it asks for each count."""


class MeasuredPods:
    """The pods of a workload as its HPA sorts them. It holds until a pod changes, or until `valid_until_ms`."""

    def __init__(self, workload: WorkloadState, autoscaler: Autoscaler, now_ms: int) -> None:
        pods = workload.serving_pods()
        self._autoscaler = autoscaler
        self.existing, self.ready, self.valid_until_ms = len(pods), 0, FOREVER
        self._counts: dict[tuple[PodShape, str, str], int] = defaultdict(int)
        """By shape, group, and group for CPU."""
        for pod in pods:
            group = "sampled" if pod.ready else "unready" if pod.phase_pending else "missing"
            trusted_ms = _cpu_trusted_from_ms(pod)
            if trusted_ms > now_ms:
                self.valid_until_ms = min(self.valid_until_ms, trusted_ms)
            self._counts[pod.shape, group, "unready" if trusted_ms > now_ms else group] += 1
            self.ready += bool(pod.ready)
        self._sorted: dict[Metric, tuple[PodGroups | None, int | None]] = {}
        (shape, _, group), *others = self._counts or [(None, "", "")]
        self._only_shape = shape if group == "sampled" and not others else None
        """None unless all pods are alike and measured."""

    def recommendation(self, metric: Metric, amount: int, current: int) -> int | None:
        """The replicas that one metric asks for at this amount of load. None if the metric fails."""
        rules = self._autoscaler.rules
        if metric.source in ("Object", "External"):
            if metric.target_type == "AverageValue":
                return replicas.for_average_value(metric, amount, self.existing, rules)
            return replicas.for_total_value(metric, amount, self.ready, current, rules) if self.existing else None
        found = self._sorted.get(metric)
        if found is None:
            limit = limit_of(self._autoscaler, metric) if metric.source == "Resource" else None
            found = self._sorted[metric] = self._groups(metric), limit
        groups, limit = found
        if groups is None or not self.ready:
            return None
        usable = amount if limit is None else min(amount, limit * self.ready)
        return replicas.for_pod_metric(metric, usable * groups.sampled.size // self.ready, groups, current, rules)

    def steady_range(self, metric: Metric, amount: int, current: int, ranges: SteadyRanges) -> range:
        """Amounts of load, with this one among them, for which the metric surely asks for the same replicas.

        While all pods are alike and measured, more load never asks for fewer, so it is enough to try both ends.
        """
        if (shape := self._only_shape) is None or self.existing != current:
            return range(amount, amount + 1)
        known = ranges.setdefault((metric, shape, current), {})
        for found in known.values():
            if found.start <= amount < found.stop:
                return found
        if (count := self.recommendation(metric, amount, current)) and count not in known:
            found = _likely_range(metric, request_of(shape, self._autoscaler, metric), count, current, self._autoscaler)
            holds = all(self.recommendation(metric, end, current) == count for end in (found.start, found.stop - 1))
            known[count] = found if holds else range(0)
            if amount in known[count]:
                return found
        return range(amount, amount + 1)

    def _groups(self, metric: Metric) -> PodGroups | None:
        """None if the metric is a share of a request that some pod lacks."""
        groups = dict.fromkeys(PodGroups._fields, PodGroup())
        for (shape, group, cpu_group), count in self._counts.items():
            request = request_of(shape, self._autoscaler, metric)
            if not request and metric.target_type == "Utilization":
                return None
            name = cpu_group if metric.source == "Resource" and metric.name == CPU else group
            groups[name] = groups[name].plus(PodGroup(count, count * request))
        return PodGroups(**groups)


def _likely_range(metric: Metric, request: int, count: int, current: int, autoscaler: Autoscaler) -> range:
    """The amounts that should give this count, less a margin for the controller's rounding."""
    share = request * metric.target / 100 if metric.target_type == "Utilization" else metric.target
    margin = current * request / 100 + current
    least, most = current * (1 - autoscaler.rules.down.tolerance), current * (1 + autoscaler.rules.up.tolerance)
    if count == current:
        least = min(least, count - 1)
    else:
        least, most = (count - 1, min(count, least)) if count < current else (max(count - 1, most), count)
    return range(int(least * share + margin) + 1, int(most * share))


def _cpu_trusted_from_ms(pod: LivePod) -> int:
    """The HPA ignores the CPU that a pod uses while it starts."""
    if pod.phase_pending or not (pod.ready or pod.ready_since_ms is not None):
        return FOREVER
    initialized_ms = -FOREVER if pod.bound_ms is None else pod.bound_ms + _CPU_INITIALIZATION_MS
    return min(initialized_ms, (pod.ready_since_ms or 0) + SAMPLE_WINDOW_MS) if pod.ready else initialized_ms
