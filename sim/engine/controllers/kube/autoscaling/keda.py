"""KEDA's polling loops."""

import itertools

from msgspec.structs import replace

from sim.engine.controllers.kube.autoscaling.loop import ScalingLoop
from sim.engine.core import Engine
from sim.kube.autoscaling.keda import activated_replicas, deactivated_replicas, jobs_to_create, wants_more_jobs
from sim.model.autoscalers import ON_SCHEDULE, Autoscaler, Keda
from sim.model.units import FOREVER, SECOND
from sim.state import events
from sim.state.records import WorkloadState


class _PollingLoop(ScalingLoop):
    """A loop that runs every `pollingInterval`."""

    offset_ms = SECOND // 2  # so that it never acts in the same instant as the workload's HPA

    @property
    def keda(self) -> Keda:
        assert self.autoscaler.keda
        return self.autoscaler.keda

    def period_of(self, autoscaler: Autoscaler) -> int:
        return self.keda.polling_ms


class ScaledObjectLoop(_PollingLoop):
    """Takes a workload to zero replicas and back. Its HPA does all other scaling."""

    def __init__(self, engine: Engine, workload: WorkloadState, autoscaler: Autoscaler) -> None:
        super().__init__(engine, workload, autoscaler)
        self._is_active = False
        self._ran_unexplained: bool | None = None
        """Whether the workload had pods at first although no known trigger was active."""
        last_ms = self.keda.last_active_ms
        self._cooled_ms = (
            engine.now + self.keda.initial_cooldown_ms if last_ms is None else last_ms + self.keda.cooldown_ms
        )
        """When the cool-down ends, unless a trigger is active again before."""

    def configure(self, autoscaler: Autoscaler) -> None:
        self._note_polls_before(self.engine.now + 1)
        self._is_active = False
        super().configure(autoscaler)

    def _note_polls_before(self, end_ms: int) -> None:
        """Each poll that it slept through found what the last one did."""
        if self._is_active:
            self._cooled_ms = self.tick_from(end_ms) - self.period_ms + self.keda.cooldown_ms

    def evaluate(self) -> int:
        autoscaler = self.autoscaler
        keda = self.keda
        current = self.workload.replicas
        now_ms = self.engine.now
        self._note_polls_before(now_ms)
        self._is_active = False
        if not self.is_driven():
            keeps_minimum = not (keda.paused or autoscaler.replayed) and keda.idle_replicas is None
            if keeps_minimum and current < autoscaler.min_replicas:
                self.scale(autoscaler.min_replicas, "outside its bounds")
            return FOREVER
        self._is_active = self._any_trigger_active()
        if self._is_active:
            replicas = activated_replicas(autoscaler, keda, current)
        else:
            replicas = deactivated_replicas(autoscaler, keda, current)
        if replicas < current and now_ms < self._cooled_ms:
            return min(self._cooled_ms, self.next_cron_change_ms())
        if replicas != current:
            self.scale(replicas, self._reason())
        return self.next_cron_change_ms()

    def _any_trigger_active(self) -> bool:
        """CPU and memory cannot be measured without pods, so they count only if there is no other trigger."""
        amounts = [(one, self.amount_of(one)) for one in self.autoscaler.metrics if one.source != "Resource"]
        is_active = not amounts or any(amount is not None and amount > one.activation for one, amount in amounts)
        if self._ran_unexplained is None:
            self._ran_unexplained = self.workload.replicas > 0 and not is_active
        # If only a schedule is known, the other triggers are taken to stay as they were.
        is_unknown = any(amount is None for _, amount in amounts) and not self.autoscaler.reads(self.workload.load)
        return is_active or (is_unknown and self._ran_unexplained)

    def _reason(self) -> str:
        if any(metric.cron and self.amount_of(metric) for metric in self.autoscaler.metrics):
            return ON_SCHEDULE
        return "a trigger is active" if self._is_active else "no trigger is active"


class ScaledJobLoop(_PollingLoop):
    """Creates Jobs for the length of a ScaledJob's queues."""

    def __init__(self, engine: Engine, workload: WorkloadState, autoscaler: Autoscaler) -> None:
        super().__init__(engine, workload, autoscaler)
        self._jobs = [one for one in engine.cluster.workloads.values() if one.spec and one.spec.parent == workload.key]
        self._numbers = itertools.count(1)

    def adopt(self, job: WorkloadState) -> None:
        if job not in self._jobs:
            self._jobs.append(job)

    def is_driven(self) -> bool:
        return not self.keda.paused and (self.autoscaler.min_replicas > 0 or super().is_driven())

    def evaluate(self) -> int:
        scenario, spec = self.engine.scenario, self.workload.spec
        # The queue is as long as the load says, whatever the Jobs do, so with no duration they would never stop.
        is_over = scenario.duration_ms is None and self.engine.now > scenario.last_input_ms + self.period_ms
        if is_over or spec is None:
            return FOREVER
        if not self.is_driven():
            self.note_limit(False)
            return FOREVER
        self._jobs = [job for job in self._jobs if job.spec and not job.finished]
        pending = sum(not job.ready and not job.succeeded for job in self._jobs)
        amounts = [(metric, self.amount_of(metric) or 0) for metric in self.autoscaler.metrics]
        for _ in range(jobs_to_create(self.autoscaler, self.keda, amounts, len(self._jobs), pending)):
            job = replace(spec, name=self._unused_name(spec.name), kind="Job", parent=spec.key, autoscaler=None)
            self.engine.emit(events.ObjectApplied(job), self.cause)
        self.note_limit(wants_more_jobs(self.autoscaler, self.keda, amounts))
        return self.next_cron_change_ms()

    def _unused_name(self, stem: str) -> str:
        names = (f"{stem}-{number}" for number in self._numbers)
        return next(name for name in names if f"job/{name}" not in self.engine.cluster.workloads)
