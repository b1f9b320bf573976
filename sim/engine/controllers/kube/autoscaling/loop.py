"""What the periodic loops of the HPA controller and of KEDA have in common."""

from sim.engine.core import Engine
from sim.kube.autoscaling.keda import CronState, cron_state
from sim.model.autoscalers import Autoscaler, CronWindow, Metric, load_unit
from sim.model.units import FOREVER, SECOND
from sim.state import events
from sim.state.records import WorkloadState


class ScalingLoop:
    """The loop that evaluates one workload on each of its ticks, and may sleep through those that change nothing."""

    offset_ms = 0
    """How long after a whole second its ticks come."""

    def __init__(self, engine: Engine, workload: WorkloadState, autoscaler: Autoscaler) -> None:
        self.engine = engine
        self.workload = workload
        self.autoscaler = autoscaler
        self.order = workload.key
        self.due_ms = FOREVER
        self._last_spec_event = engine.cluster.seq
        self.steady_load: dict[str, range] = {}
        """For each name in the load, amounts at which it has nothing new to notice."""
        self._draw = engine.random.draw("autoscaler", workload.key)
        self._crons: dict[CronWindow, CronState] = {}
        self._held_at: int | None = None
        """The maximum that keeps it from what its metrics ask for, if one does."""
        self._set_ticks()

    @property
    def cause(self) -> int:
        """The event that last changed its load or its spec."""
        return max(self.workload.last_load_event, self._last_spec_event)

    def configure(self, autoscaler: Autoscaler) -> None:
        self.autoscaler, self._last_spec_event = autoscaler, self.engine.cluster.seq
        self._crons.clear()
        self._set_ticks()

    def _set_ticks(self) -> None:
        self.period_ms = self.period_of(self.autoscaler)
        self._phase_ms = self._draw % (self.period_ms // SECOND) * SECOND + self.offset_ms

    def period_of(self, autoscaler: Autoscaler) -> int:
        raise NotImplementedError

    def evaluate(self) -> int:
        """Act on one tick. Returns the earliest time at which another could act, if no event comes in between."""
        raise NotImplementedError

    def notice_pods(self) -> None:
        """The workload's pods have changed."""

    def notice_load(self) -> int:
        """The load has changed while it sleeps. Returns the earliest time at which a tick could now act."""
        return self.engine.now

    def fall_asleep(self) -> None:
        """Called after a tick for which it was woken, so that it can work out `steady_load`."""

    def tick_from(self, earliest_ms: int) -> int:
        return earliest_ms + (self._phase_ms - earliest_ms) % self.period_ms

    def is_driven(self) -> bool:
        """Whether it has anything to go by. If not, the workload keeps the replicas that it is given."""
        autoscaler = self.autoscaler
        if autoscaler.is_paused:
            return False
        has_schedule = not autoscaler.replayed and any(metric.cron for metric in autoscaler.metrics)
        return has_schedule or autoscaler.reads(self.workload.load)

    def amount_of(self, metric: Metric) -> int | None:
        """The present value of a metric. None if no load gives one."""
        if metric.cron is None:
            return metric.amount_in(self.workload.load)
        state, epoch_ms = self._crons.get(metric.cron), self._calendar_ms(self.engine.now)
        if state is None or state.until_ms <= epoch_ms:
            state = self._crons[metric.cron] = cron_state(metric.cron, epoch_ms)
        return metric.cron.replicas * load_unit(metric.name) if state.is_on else 0

    def next_cron_change_ms(self) -> int:
        if not self._crons:
            return FOREVER
        until_ms = min(state.until_ms for state in self._crons.values())
        now_ms = self.engine.now
        at_ms = max(now_ms + 1, until_ms - self.engine.cluster.start_ms)
        return at_ms if self._calendar_ms(at_ms) >= until_ms else FOREVER

    def _calendar_ms(self, at_ms: int) -> int:
        """With no duration, schedules stop with the last input, as those of CronJobs do."""
        scenario = self.engine.scenario
        return scenario.start_ms + (min(at_ms, scenario.last_input_ms) if scenario.duration_ms is None else at_ms)

    def note_limit(self, is_limited: bool) -> None:
        held_at = self.autoscaler.max_replicas if is_limited else None
        if held_at != self._held_at:
            self._held_at = held_at
            self.engine.emit(events.AutoscalerLimited(self.workload.key, is_limited), self.cause)

    def scale(self, replicas: int, reason: str) -> None:
        self.engine.emit(events.WorkloadScaled(self.workload.key, replicas, self.autoscaler.key, reason), self.cause)
