"""The count of replicas that one metric of an HPA asks for."""

import math
from typing import NamedTuple

from sim.model.autoscalers import Metric, ScalingBehavior


class PodGroup(NamedTuple):
    """A number of pods, and the sum of their requests for the resource that is measured."""

    size: int = 0
    requests: int = 0

    def plus(self, other: "PodGroup") -> "PodGroup":
        return PodGroup(self.size + other.size, self.requests + other.requests)


class PodGroups(NamedTuple):
    """A workload's pods, sorted by what the HPA knows of them for one metric."""

    sampled: PodGroup = PodGroup()
    unready: PodGroup = PodGroup()
    missing: PodGroup = PodGroup()
    """These should have a sample, and have none."""


def for_pod_metric(metric: Metric, usage: int, pods: PodGroups, current: int, rules: ScalingBehavior) -> int | None:
    """For a metric that each pod reports, where `usage` is the sum of the samples. None if there are none."""
    sampled, unready, missing = pods
    if not sampled.size:
        return None
    ratio = _ratio(metric, usage, sampled)
    if not missing.size and not (unready.size and ratio > 1):
        return current if _is_tolerated(ratio, rules) else math.ceil(ratio * sampled.size)
    # Pods of which nothing is known are assumed to use whatever makes the change smallest.
    counted = sampled
    if ratio > 1:
        counted = sampled.plus(missing).plus(unready)
    elif ratio < 1:
        counted, usage = sampled.plus(missing), usage + _busy_usage(metric, missing)
    cautious = _ratio(metric, usage, counted)
    replicas = math.ceil(cautious * counted.size)
    reverses = (ratio - 1) * (cautious - 1) < 0 or (cautious - 1) * (replicas - current) < 0
    return current if reverses or _is_tolerated(cautious, rules) else replicas


def for_total_value(metric: Metric, value: int, ready: int, current: int, rules: ScalingBehavior) -> int:
    """For an Object or External metric with a target of the type Value."""
    ratio = value / metric.target
    return current if _is_tolerated(ratio, rules) else math.ceil(ratio * ready)


def for_average_value(metric: Metric, value: int, existing: int, rules: ScalingBehavior) -> int:
    """For an Object or External metric with a target of the type AverageValue. `existing` is `status.replicas`."""
    if existing and _is_tolerated(value / (metric.target * existing), rules):
        return existing
    return -(-value // metric.target)


def _ratio(metric: Metric, usage: int, pods: PodGroup) -> float:
    mean = usage * 100 // pods.requests if metric.target_type == "Utilization" else usage // pods.size
    return mean / metric.target


def _busy_usage(metric: Metric, pods: PodGroup) -> int:
    if metric.target_type == "Utilization":
        return pods.requests * max(100, metric.target) // 100
    return pods.size * metric.target


def _is_tolerated(ratio: float, rules: ScalingBehavior) -> bool:
    return 1 - rules.down.tolerance <= ratio <= 1 + rules.up.tolerance
