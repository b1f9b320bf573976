"""The CronJob controller."""

from msgspec.structs import replace

from sim.engine.controller import Controller
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.model.cron import parse_cron, time_zone
from sim.model.units import MINUTE
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import WorkloadState

_MISSED_RUN = Timer("{} starts its missed run", TimerKind.WORK)
_NEXT_RUN = Timer("{} starts its next run", TimerKind.IDLE)


class CronJobs(Controller):
    """Creates a Job each time that a CronJob's schedule fires, as its concurrencyPolicy allows."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._children: dict[str, list[WorkloadState]] = {}
        self._held: dict[str, int] = {}
        """For each CronJob that Forbid holds back, the run that it missed."""
        engine.on(self._notice_object, events.ObjectApplied)
        engine.on(self._notice_finished, events.JobFinished)

    def _notice_object(self, event: events.ObjectApplied) -> None:
        applied = event.object
        if isinstance(applied, Workload) and applied.traits.scheduled:
            self._plan(self.cluster.workloads[applied.key], self.engine.now - 1)
        elif isinstance(applied, Workload) and applied.parent:
            self._children.setdefault(applied.parent, []).append(self.cluster.workloads[applied.key])

    def _notice_finished(self, event: events.JobFinished) -> None:
        spec = self.cluster.workloads[event.workload].spec
        if spec and spec.parent in self._held:
            self.soon(_MISSED_RUN, self.cluster.workloads[spec.parent], self._catch_up)

    def _plan(self, cron_job: WorkloadState, after_ms: int) -> None:
        batch, start_ms = cron_job.spec and cron_job.spec.batch, self.cluster.start_ms
        self.cancel(_NEXT_RUN, cron_job)
        if batch and not batch.suspended:
            firing_ms = parse_cron(batch.schedule).next_after(start_ms + after_ms, time_zone(batch.time_zone))
            if firing_ms is not None:
                self.at(firing_ms - start_ms, _NEXT_RUN, cron_job, self._fire)

    def _fire(self, cron_job: WorkloadState) -> None:
        if self.engine.inputs_go_on():
            self._start(cron_job, self.engine.now)
            self._plan(cron_job, self.engine.now)

    def _catch_up(self, cron_job: WorkloadState) -> None:
        if self.engine.inputs_go_on() and cron_job.key in self._held:
            self._start(cron_job, self._held[cron_job.key])

    def _start(self, cron_job: WorkloadState, due_ms: int) -> None:
        spec = cron_job.spec
        if spec is None or spec.batch is None:
            return
        running = self._children[spec.key] = [j for j in self._children.get(spec.key, []) if j.spec and not j.finished]
        if running and spec.batch.concurrency == "Forbid":
            self._held[spec.key] = due_ms
            return
        self._held.pop(spec.key, None)
        for job in list(running) if spec.batch.concurrency == "Replace" else ():
            self.emit(events.ObjectDeleted(job.key))
        name = f"{spec.name}-{(self.cluster.start_ms + due_ms) // MINUTE}"
        job_spec = replace(spec, name=name, kind="Job", parent=spec.key, batch=replace(spec.batch, schedule=""))
        if job_spec.key not in self.cluster.objects:
            self.emit(events.ObjectApplied(job_spec), cron_job.last_event)
