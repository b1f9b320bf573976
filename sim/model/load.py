"""What a workload's load asks of its pods."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from sim.model.autoscalers import Autoscaler, Metric
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY
from sim.model.units import format_amount
from sim.model.workloads import Workload


def format_load(name: str, amount: int) -> str:
    return format_amount(MEMORY if name == MEMORY else CPU, amount)


def describe_load(load: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={format_load(name, amount)}" for name, amount in load.items())


@lru_cache(maxsize=16384)
def request_of(shape: PodShape, autoscaler: Autoscaler, metric: Metric) -> int:
    """The request that a pod's utilization is measured against. It is 0 if a container lacks one."""
    name = metric.name
    if metric.container:
        return sum(one.requests.get(name, 0) for one in autoscaler.containers if one.name == metric.container)
    stated = [container.requests.get(name) for container in autoscaler.containers]
    request = shape.requests.get(name, 0) - autoscaler.uncounted.get(name, 0)
    was_filled_in = request > sum(filter(None, stated))  # by a webhook, as the dumped pods show
    return request if was_filled_in or None not in stated else 0


@lru_cache(maxsize=16384)
def limit_of(autoscaler: Autoscaler, metric: Metric) -> int | None:
    """The most of a resource that one pod can use. None if any container has no limit."""
    limits = [one.limits.get(metric.name, 0) for one in autoscaler.containers if metric.container in ("", one.name)]
    return sum(limits) if limits and all(limits) else None


class _Share(NamedTuple):
    """The load of one metric that a pod carries at its target, and the most that its autoscaler tolerates."""

    metric: Metric
    target: float
    tolerated: float
    ignored: int = 0
    """The most load for which KEDA runs no pod."""


class PodCapacity:
    """How much load one pod of a workload carries."""

    def __init__(self, workload: Workload) -> None:
        requests, autoscaler = workload.template.requests, workload.autoscaler
        self._requests = {name: requests[name] for name in (CPU, MEMORY) if name in requests}
        self._shares: list[_Share] = []
        if autoscaler:
            shares = (_share(workload.template, autoscaler, metric) for metric in autoscaler.metrics)
            self._shares = [share for share in shares if share]

    def needed(self, load: Mapping[str, int]) -> int | None:
        """The fewest ready pods at which the autoscaler would ask for no more, had it no bounds.

        If it reads none of the load, or there is none, they are the fewest whose requests cover the load.
        """
        most = None
        for metric, _, tolerated, ignored in self._shares:
            if (amount := metric.amount_in(load)) is not None:
                count = math.ceil(amount / tolerated) if amount > ignored else 0
                most = count if most is None or count > most else most
        return self.covering(load) if most is None else most

    def covering(self, load: Mapping[str, int]) -> int | None:
        """The fewest pods whose requests add up to the load. None if it names no resource that they request."""
        most = None
        for name, request in self._requests.items():
            if name in load:
                count = -(-load[name] // request)
                most = count if most is None or count > most else most
        return most

    def ceilings(self, load: Mapping[str, int], needed: int, covering: int) -> dict[str, float]:
        """For each name in the load, the most at which `needed` and `covering` stay within these counts."""
        shares = [(name, share) for share in self._shares if (name := share.metric.name_in(load))]
        pods = covering if shares else min(needed, covering)
        most = {name: pods * self._requests[name] if name in self._requests else math.inf for name in load}
        for name, share in shares:
            most[name] = min(most[name], needed * share.tolerated - 1)
        return most

    def usual_load(self, name: str, replicas: int) -> int:
        """The load that keeps this many replicas at their target, or at their requests if they have no target."""
        targets = [share.target for share in self._shares if name in share.metric.names]
        return round(replicas * min(targets, default=self._requests.get(name, 0)))


def _share(shape: PodShape, autoscaler: Autoscaler, metric: Metric) -> _Share | None:
    """A target of the type Value is not a share of each pod, so it says nothing about how many are needed."""
    factor = 1 + autoscaler.rules.up.tolerance
    if metric.cron or metric.target_type == "Value":
        return None
    if metric.target_type == "AverageValue":
        # The mean over the pods is rounded down before it is compared, unlike a total from outside.
        is_mean = metric.source in ("Resource", "Pods")
        tolerated = _below_next(metric.target * factor) if is_mean else metric.target * factor
        may_idle = autoscaler.keda and (autoscaler.keda.idle_replicas is not None or not autoscaler.min_replicas)
        return _Share(metric, metric.target, tolerated, metric.activation if may_idle else 0)
    percent = request_of(shape, autoscaler, metric) / 100
    return _Share(metric, percent * metric.target, percent * _below_next(metric.target * factor)) if percent else None


def _below_next(limit: float) -> float:
    """Nearly the largest number that does not exceed the limit once it is rounded down."""
    return math.floor(limit + 1e-9) + 1 - 1e-6
