"""Running a scenario from its first event to its verdict."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from sim.cloud.aws import MachineTable
from sim.cloud.provider import Provider
from sim.collector import collector_slowed
from sim.engine.controller import Controller
from sim.engine.controllers.cloud.instances import Cloud
from sim.engine.controllers.karpenter.buffers import CapacityBuffers
from sim.engine.controllers.karpenter.disruption import Disruption
from sim.engine.controllers.karpenter.disruption_queue import DisruptionQueue
from sim.engine.controllers.karpenter.interruption import Interruption
from sim.engine.controllers.karpenter.provisioning import Provisioning
from sim.engine.controllers.karpenter.repair import Repair
from sim.engine.controllers.karpenter.static_pools import StaticPools
from sim.engine.controllers.karpenter.termination import Termination
from sim.engine.controllers.kube.autoscaling.controller import Autoscalers
from sim.engine.controllers.kube.cron_jobs import CronJobs
from sim.engine.controllers.kube.daemon_sets import DaemonSets
from sim.engine.controllers.kube.kubelet import KubeletController
from sim.engine.controllers.kube.node_health import NodeHealth
from sim.engine.controllers.kube.scheduling import Scheduling
from sim.engine.controllers.kube.storage import Storage
from sim.engine.controllers.kube.workloads import Workloads
from sim.engine.controllers.node_lifecycle import NodeLifecycle
from sim.engine.controllers.timeline import Timeline
from sim.engine.core import Engine, Observer
from sim.engine.oscillation import OscillationDetector
from sim.engine.run_limits import RunLimits
from sim.engine.timers import TimerKind
from sim.engine.verdict import RunEnd, conclude
from sim.karpenter import Counters, initial_buffer_pods
from sim.model.scenario import Scenario
from sim.model.units import FOREVER, MINUTE
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.log import Sink

Progress = Callable[[int, int], None]
"""Gets the time now, and the time at which the run should end."""

_RETRY_PATIENCE_MS = 20 * MINUTE
"""Retries that have changed nothing for this long, more than any of Karpenter's own timers, are not waited for."""


@dataclass(frozen=True)
class Outcome:
    """All that a finished run leaves, apart from its events."""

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
    engine = Engine(scenario, sink, machines, observer)
    lifecycle = NodeLifecycle(engine)
    queue = DisruptionQueue(engine)
    disruption = Disruption(engine, queue)
    detector = OscillationDetector(engine)
    provisioning = Provisioning(engine)
    controllers = _start(  # Within an instant, they act in this order.
        Autoscalers(engine),
        Timeline(engine, lifecycle.startup),
        Cloud(engine),
        lifecycle,
        KubeletController(engine),
        NodeHealth(engine),
        Repair(engine),
        Termination(engine),
        CronJobs(engine),
        DaemonSets(engine),
        Workloads(engine),
        Storage(engine),
        Scheduling(engine),
        Interruption(engine),
        StaticPools(engine),
        CapacityBuffers(engine, provisioning),
        provisioning,
        queue,
        disruption,
    )
    with collector_slowed():
        engine.now = engine.cluster.now_ms = _run_clock(engine, detector, progress)
    counters = copy.deepcopy(engine.karpenter.counters)  # before the verdict's own solves add to them
    timers = [timer for one in controllers for timer in one.timers()]
    ending = conclude(engine, timers, detector.loop, disruption.methods)
    lifecycle.startup.warn_of_unused_orders()
    warnings = [f"{what} ({when})" for what, when in engine.warnings.items()]
    return Outcome(
        engine.cluster, engine.provider, engine.digest.hex(), counters, ending, [*engine.assumptions], warnings
    )


def expand(scenario: Scenario) -> Provider:
    """The cluster at time 0, with its workloads' pods made and its conditions brought up to date. Nothing is bound."""
    engine = Engine(scenario, lambda _: None)
    lifecycle = NodeLifecycle(engine)
    _start(
        Timeline(engine, lifecycle.startup, initial_only=True),
        lifecycle,
        DaemonSets(engine),
        Workloads(engine),
        Storage(engine),
    )
    limits = RunLimits(engine)
    while engine.env.peek() == 0:
        engine.env.step()
        limits.check_events()
    for pod in list(engine.cluster.unbound.values()):
        if not pod.unschedulable and not pod.shape.gated:
            engine.emit(events.PodUnschedulable(pod.key))
    if counts := initial_buffer_pods(engine.karpenter):
        engine.emit(events.BufferPodsPlaced(counts))
    return engine.provider


def _start(*controllers: Controller) -> tuple[Controller, ...]:
    for priority, controller in enumerate(controllers, start=2):  # simpy keeps 0 and 1 for itself
        controller.start(priority)
    return controllers


def _run_clock(engine: Engine, detector: OscillationDetector, progress: Progress | None) -> int:
    """Returns the time at which the run ends."""
    scenario = engine.scenario
    env = engine.env
    limits = RunLimits(engine)
    open_ended = scenario.duration_ms is None
    expected_ms = scenario.duration_ms or scenario.last_input_ms
    next_ms = env.peek()
    while (instant := next_ms) <= engine.end_ms:
        while next_ms == instant:
            env.step()
            limits.check_events()
            next_ms = env.peek()
        if progress:
            progress(engine.now, max(expected_ms, engine.now))
        if open_ended and not engine.timers_by_kind[TimerKind.INPUT]:
            end_ms = engine.now if detector.loop else _quiet_at_ms(engine)
            if end_ms < next_ms and end_ms <= engine.end_ms:
                return end_ms
    return engine.end_ms


def _quiet_at_ms(engine: Engine) -> int:
    """When nothing will be worth waiting for, if no timer fires before."""
    timers = engine.timers_by_kind
    if timers[TimerKind.WORK] or timers[TimerKind.WAIT]:
        return FOREVER
    return max(engine.now, engine.last_change_ms + _RETRY_PATIENCE_MS) if timers[TimerKind.RETRY] else engine.now
