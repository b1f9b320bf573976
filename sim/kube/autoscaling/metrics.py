"""What an HPA would measure of a workload whose ready pods share its load equally."""

import math
from collections import defaultdict
from functools import lru_cache

from sim.kube.autoscaling import replicas
from sim.kube.autoscaling.replicas import PodGroup, PodGroups
from sim.model.autoscalers import Autoscaler, Metric, ScalingBehavior
from sim.model.load import limit_of, request_of
from sim.model.pods import PodShape
from sim.model.resources import CPU
from sim.model.units import FOREVER, MINUTE, SECOND
from sim.state.records import LivePod, WorkloadState

SAMPLE_WINDOW_MS = 15 * SECOND
"""The time that one sample of metrics-server covers."""
_CPU_INITIALIZATION_MS = 5 * MINUTE


class MeasuredPods:
    """The pods of a workload as its HPA sorts them. It holds until a pod changes, or until `valid_until_ms`."""

    def __init__(self, workload: WorkloadState, autoscaler: Autoscaler, now_ms: int) -> None:
        pods = workload.serving_pods()
        self._autoscaler = autoscaler
        self.existing, self.ready, self.valid_until_ms = len(pods), 0, FOREVER
        self._counts: dict[tuple[PodShape, str, str], int] = defaultdict(int)
        """By shape, group, and group for CPU."""
        for pod in pods:
            group = for_cpu = "sampled" if pod.ready else "unready" if pod.phase_pending else "missing"
            if (trusted_ms := _cpu_trusted_from_ms(pod)) > now_ms:
                for_cpu, self.valid_until_ms = "unready", min(self.valid_until_ms, trusted_ms)
            self._counts[pod.shape, group, for_cpu] += 1
            self.ready += group == "sampled"
        self._sorted: dict[Metric, tuple[PodGroups | None, int | None]] = {}
        self._steps: dict[Metric, dict[int, range]] = {}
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

    def step(self, metric: Metric, amount: int, current: int) -> tuple[int, range] | None:
        """The replicas that the metric asks for, and amounts of load around this one at which it asks for the same.

        While all pods are alike and measured, more load never asks for fewer, so it is enough to try both ends.
        None at other times, and if the metric fails.
        """
        if (shape := self._only_shape) is None or self.existing != current:
            return None
        autoscaler = self._autoscaler
        if (known := self._steps.get(metric)) is None:
            request, limit = request_of(shape, autoscaler, metric), limit_of(autoscaler, metric)
            known = self._steps[metric] = _known_steps(metric, request, limit, current, autoscaler.rules)
        for step in known.items():
            if amount in step[1]:
                return step
        if (count := self.recommendation(metric, amount, current)) is None:
            return None
        if count not in known:
            firsts, lasts = _likely_ends(metric, shape, autoscaler, count, current)
            first = next((end for end in firsts if self.recommendation(metric, end, current) == count), FOREVER)
            last = next((end for end in lasts if self.recommendation(metric, end, current) == count), -1)
            known[count] = range(first, last + 1)
        return count, known[count] if amount in known[count] else range(amount, amount + 1)

    def _groups(self, metric: Metric) -> PodGroups | None:
        """None if the metric is a share of a request that some pod lacks."""
        groups: dict[str, PodGroup] = {}
        for (shape, group, cpu_group), count in self._counts.items():
            request = request_of(shape, self._autoscaler, metric)
            if not request and metric.target_type == "Utilization":
                return None
            name = cpu_group if metric.source == "Resource" and metric.name == CPU else group
            pods = PodGroup(count, count * request)
            groups[name] = groups[name].plus(pods) if name in groups else pods
        return PodGroups(**groups)


@lru_cache(maxsize=16384)
def _known_steps(
    metric: Metric, request: int, limit: int | None, pods: int, rules: ScalingBehavior
) -> dict[int, range]:
    """The amounts of load at which a metric asks for each count, which `step` fills in as it meets the counts.

    The arguments are all that decides them, so workloads share them and nothing invalidates them.
    """
    return {}


def _likely_ends(
    metric: Metric, shape: PodShape, autoscaler: Autoscaler, count: int, current: int
) -> tuple[list[int], list[int]]:
    """Two guesses each, the wider first, at the least and the most load at which the metric asks for this count."""
    least, most = current * (1 - autoscaler.rules.down.tolerance), current * (1 + autoscaler.rules.up.tolerance)
    if count == current:
        least = min(least, count - 1)
    else:
        least, most = (count - 1, min(count, least)) if count < current else (max(count - 1, most), count)
    # The controller compares a whole number with the target, such as a percentage. This load raises that by one.
    unit: float = current if metric.source in ("Resource", "Pods") else 1
    if metric.target_type == "Utilization":
        unit *= request_of(shape, autoscaler, metric) / 100
    is_total = metric.source in ("Object", "External") and metric.target_type == "AverageValue"
    low, high = (int(max(0, end) * metric.target / (1 if is_total else current)) for end in (least, most))
    firsts = [math.ceil(level * unit) for level in (low, low + 1)]
    return firsts, [math.ceil(level * unit) - 1 for level in (high + 1, high)]


def _cpu_trusted_from_ms(pod: LivePod) -> int:
    """The HPA ignores the CPU that a pod uses while it starts."""
    if pod.phase_pending or not (pod.ready or pod.ready_since_ms is not None):
        return FOREVER
    initialized_ms = -FOREVER if pod.bound_ms is None else pod.bound_ms + _CPU_INITIALIZATION_MS
    return min(initialized_ms, (pod.ready_since_ms or 0) + SAMPLE_WINDOW_MS) if pod.ready else initialized_ms
