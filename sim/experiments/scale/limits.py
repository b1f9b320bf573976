"""Which of a cluster's own limits hold pods back at some multiple of its load."""

import contextlib
from collections.abc import Iterable
from functools import lru_cache

from sim.analysis.findings.causes.pools import pools_at_their_limits
from sim.engine import simulate
from sim.experiments.scale.enlarging import enlarged
from sim.model.load import PodCapacity
from sim.model.pools import NodePool
from sim.model.quotas import ResourceQuota
from sim.model.scenario import Scenario
from sim.model.workloads import Workload
from sim.state import events
from sim.state.cluster import Cluster

_ANY_AUTOSCALER = "autoscalers"
_capacity_of = lru_cache(maxsize=4096)(PodCapacity)


def limits_by_kind(scenario: Scenario) -> list[set[str]]:
    """One name for all the autoscalers, the keys of the quotas, and those of the pools with limits.

    A limit hides those of the later kinds, as the pods that it holds back never reach them.
    """
    objects = scenario.initial.objects
    quotas = {one.key for one in objects if isinstance(one, ResourceQuota)}
    pools = {one.key for one in objects if isinstance(one, NodePool) and one.limits}
    return [limits for limits in ({_ANY_AUTOSCALER} if _maximums(scenario) else None, quotas, pools) if limits]


def _maximums(scenario: Scenario) -> dict[str, int]:
    workloads = (one for one in scenario.initial.objects if isinstance(one, Workload) and one.traits.has_replicas)
    return {one.key: one.autoscaler.max_replicas for one in workloads if one.autoscaler}


class _AllReached(Exception):
    """Ends a run that has nothing more to tell."""


def limits_reached(scenario: Scenario, factor: float, unraised: set[str], asked: set[str]) -> dict[str, str]:
    """Those of the asked limits that are reached, each with the key of the object that sets it."""
    reached = dict[str, str]()
    maximums = _Maximums(_maximums(scenario) if _ANY_AUTOSCALER in asked else {})

    def observe(cluster: Cluster, event: events.Event, _: object) -> None:
        if isinstance(event, events.PodsRefused):
            reached[event.by] = event.by
        elif isinstance(event, events.ProvisioningFailed):
            reached.update({key: key for key in pools_at_their_limits(event)})
        if autoscaler := maximums.outgrown(cluster, event):
            reached[_ANY_AUTOSCALER] = autoscaler
        if asked <= reached.keys():
            raise _AllReached

    with contextlib.suppress(_AllReached):
        simulate(enlarged(scenario, factor, unraised=unraised), lambda _: None, observer=observe)
    return {name: key for name, key in reached.items() if name in asked}


class _Maximums:
    """Holds the workloads of an enlarged run against the maximums that their autoscalers have today."""

    def __init__(self, by_workload: dict[str, int]) -> None:
        self._by_workload = by_workload
        self._has_started = False

    def outgrown(self, cluster: Cluster, event: events.Event) -> str | None:
        """The key of an autoscaler whose workload now needs more."""
        for key in self._changed(cluster, event):
            workload = cluster.workloads[key]
            if (spec := workload.spec) and (autoscaler := spec.autoscaler):
                needed = _capacity_of(spec).needed(workload.load) if autoscaler.reads(workload.load) else None
                if needed is None:  # replicas that only the enlarged minimum asks for say nothing of the need
                    needed = workload.replicas if workload.replicas > autoscaler.min_replicas else 0
                if needed > self._by_workload[key]:
                    return autoscaler.key
        return None

    def _changed(self, cluster: Cluster, event: events.Event) -> Iterable[str]:
        """At time 0, a workload is there before its load is."""
        if not self._has_started:
            self._has_started = cluster.now_ms > 0
            return self._by_workload if self._has_started else ()
        if isinstance(event, events.LoadChanged):
            return [key for amounts in event.loads.values() for key in amounts if key in self._by_workload]
        return [event.subject] if event.subject in self._by_workload else ()
