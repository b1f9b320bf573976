"""Running a scenario from its first event to its verdict."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from sim.cloud.aws import MachineTable
from sim.cloud.provider import Provider
from sim.collector import collector_slowed
from sim.engine.controller import Controller, TimerKind
from sim.engine.controllers.cloud.instances import Cloud
from sim.engine.controllers.karpenter.disruption import Disruption
from sim.engine.controllers.karpenter.disruption_queue import DisruptionQueue
from sim.engine.controllers.karpenter.interruption import Interruption
from sim.engine.controllers.karpenter.lifecycle import Lifecycle
from sim.engine.controllers.karpenter.provisioning import Provisioning
from sim.engine.controllers.karpenter.termination import Termination
from sim.engine.controllers.kube.cron_jobs import CronJobs
from sim.engine.controllers.kube.daemon_sets import DaemonSets
from sim.engine.controllers.kube.kubelet import KubeletController
from sim.engine.controllers.kube.node_health import NodeHealth
from sim.engine.controllers.kube.scheduling import Scheduling
from sim.engine.controllers.kube.storage import Storage
from sim.engine.controllers.kube.workloads import Workloads
from sim.engine.controllers.timeline import Timeline
from sim.engine.oscillation import OscillationDetector
from sim.engine.run_limits import RunLimits
from sim.engine.verdict import RunEnd, conclude
from sim.engine.world import Observer, World
from sim.karpenter import Counters
from sim.model.scenario import Scenario
from sim.model.units import FOREVER, MINUTE
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Sink

Progress = Callable[[int, int], None]
"""Gets the time now, and the time at which the run should end."""

_FRUITLESS_FOR_MS = 20 * MINUTE
"""Retries that have changed nothing for this long, more than any of Karpenter's own timers, are not waited for."""


@dataclass(frozen=True)
class Outcome:
    cluster: Cluster
    provider: Provider
    digest: str
    counters: Counters
    ending: RunEnd
    assumptions: list[str]
    warnings: list[str]


def simulate(
    scenario: Scenario,
    sink: Sink,
    *,
    machines: MachineTable | None = None,
    progress: Progress | None = None,
    observer: Observer | None = None,
) -> Outcome:
    world = World(scenario, sink, machines, observer)
    lifecycle, queue = Lifecycle(world), DisruptionQueue(world)
    disruption, watch = Disruption(world, queue), OscillationDetector(world)
    controllers = _start(
        Timeline(world, lifecycle),
        *(Cloud(world), lifecycle, KubeletController(world), NodeHealth(world), Termination(world)),
        *(CronJobs(world), DaemonSets(world), Workloads(world), Storage(world)),
        *(Scheduling(world), Interruption(world), Provisioning(world), queue, disruption),
    )
    with collector_slowed():
        world.now = world.cluster.now_ms = _run_clock(world, watch, progress)
    counters, timers = copy.deepcopy(world.karpenter.counters), [timer for one in controllers for timer in one.timers()]
    ending = conclude(world, timers, watch.loop, disruption.methods)
    warnings = [f"{what} ({when})" for what, when in world.warnings.items()]
    return Outcome(world.cluster, world.provider, world.digest.hex(), counters, ending, [*world.assumptions], warnings)


def expand(scenario: Scenario) -> Provider:
    """The cluster at time 0, with its workloads' pods made and its conditions brought up to date. Nothing is bound."""
    world = World(scenario, lambda _: None)
    lifecycle = Lifecycle(world)
    _start(
        Timeline(world, lifecycle, initial_only=True), lifecycle, DaemonSets(world), Workloads(world), Storage(world)
    )
    bounds = RunLimits(world)
    while world.env.peek() == 0:
        world.env.step()
        bounds.check_events()
    for pod in list(world.cluster.unbound.values()):
        if not pod.unschedulable and not pod.shape.gated:
            world.emit(events.PodUnschedulable(pod.key))
    return world.provider


def _start(*controllers: Controller) -> tuple[Controller, ...]:
    for priority, controller in enumerate(controllers, start=2):  # simpy keeps 0 and 1 for itself
        controller.start(priority)
    return controllers


def _run_clock(world: World, watch: OscillationDetector, progress: Progress | None) -> int:
    """Returns the time at which the run ends."""
    scenario, env, bounds = world.scenario, world.env, RunLimits(world)
    open_ended, expected_ms = scenario.duration_ms is None, scenario.duration_ms or scenario.last_input_ms
    while (instant := env.peek()) <= world.end_ms:
        while env.peek() == instant:
            env.step()
            bounds.check_events()
        if progress:
            progress(world.now, max(expected_ms, world.now))
        if open_ended and not world.timers_by_kind[TimerKind.INPUT]:
            end_ms = world.now if watch.loop else _quiet_at_ms(world)
            if end_ms < env.peek() and end_ms <= world.end_ms:
                return end_ms
    return world.end_ms


def _quiet_at_ms(world: World) -> int:
    """When nothing will be worth waiting for, if no timer fires before."""
    timers = world.timers_by_kind
    if timers[TimerKind.WORK] or timers[TimerKind.WAIT]:
        return FOREVER
    return max(world.now, world.last_change_ms + _FRUITLESS_FOR_MS) if timers[TimerKind.RETRY] else world.now
