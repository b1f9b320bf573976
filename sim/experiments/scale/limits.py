"""Which of a cluster's own limits hold pods back at some multiple of its load."""

import contextlib

from sim.analysis.findings.causes.pools import pools_at_their_limits
from sim.engine import simulate
from sim.experiments.scale.enlarging import enlarged
from sim.model.pools import NodePool
from sim.model.quotas import ResourceQuota
from sim.model.scenario import Scenario
from sim.model.workloads import Workload
from sim.state import events
from sim.state.cluster import Cluster

_ANY_AUTOSCALER = "autoscalers"


def limits_of(scenario: Scenario) -> set[str]:
    """The key of each ResourceQuota and of each NodePool with limits, and one name for all the autoscalers."""
    objects = scenario.initial.objects
    keys = {one.key for one in objects if isinstance(one, ResourceQuota) or (isinstance(one, NodePool) and one.limits)}
    return keys | {_ANY_AUTOSCALER} if _maximums(scenario) else keys


def _maximums(scenario: Scenario) -> dict[str, int]:
    workloads = (one for one in scenario.initial.objects if isinstance(one, Workload) and one.traits.has_replicas)
    return {one.key: one.autoscaler.max_replicas for one in workloads if one.autoscaler}


class _AllReached(Exception):
    """Ends a run that has nothing more to tell."""


def limits_reached(scenario: Scenario, factor: float, asked: set[str]) -> dict[str, str]:
    """Those of the asked limits that are reached, each with the key of the object that sets it."""
    maximums, reached = _maximums(scenario), dict[str, str]()

    def observe(cluster: Cluster, event: events.Event, _: object) -> None:
        if isinstance(event, events.PodsRefused):
            reached[event.by] = event.by
        elif isinstance(event, events.ProvisioningFailed):
            reached.update({key: key for key in pools_at_their_limits(event)})
        elif event.subject in maximums and (autoscaler := _outgrown_autoscaler(cluster, event.subject, maximums)):
            reached.setdefault(_ANY_AUTOSCALER, autoscaler)
        if asked <= reached.keys():
            raise _AllReached

    with contextlib.suppress(_AllReached):
        simulate(enlarged(scenario, factor, with_limits=False), lambda _: None, observer=observe)
    return {name: key for name, key in reached.items() if name in asked}


def _outgrown_autoscaler(cluster: Cluster, key: str, maximums: dict[str, int]) -> str | None:
    """Replicas that only the enlarged minimum asks for say nothing of the need."""
    workload = cluster.workloads[key]
    autoscaler = workload.spec and workload.spec.autoscaler
    return autoscaler.key if autoscaler and workload.replicas > max(maximums[key], autoscaler.min_replicas) else None
