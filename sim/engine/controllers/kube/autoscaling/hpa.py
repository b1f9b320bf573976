"""The HorizontalPodAutoscaler controller's loop for one workload. KEDA's ScaledObjects have one too."""

from sim.engine.controllers.kube.autoscaling.loop import ScalingLoop
from sim.engine.core import Engine
from sim.kube.autoscaling.behavior import ScalingHistory, held_until_ms, next_replicas, within_bounds
from sim.kube.autoscaling.metrics import MeasuredPods
from sim.model.autoscalers import ON_SCHEDULE, SYNC_PERIOD_MS, Autoscaler
from sim.model.units import FOREVER
from sim.state.records import WorkloadState

_ANY_AMOUNT = range(FOREVER)


class HpaLoop(ScalingLoop):
    """Sets a workload's replicas from its metrics."""

    def __init__(self, engine: Engine, workload: WorkloadState, autoscaler: Autoscaler) -> None:
        super().__init__(engine, workload, autoscaler)
        self._history = ScalingHistory()
        self._standing: int | None = None
        """What each tick that it sleeps through would recommend, from `_standing_from_ms` on."""
        self._standing_from_ms = 0
        self._pods: MeasuredPods | None = None
        self._was_driven = False
        """Whether it has had a load or a schedule. A load is never taken away, so only a new spec resets this."""
        self._unexplained: int | None = None
        """The replicas that the workload had at first and that no schedule accounts for."""
        self._reason = ""

    def period_of(self, autoscaler: Autoscaler) -> int:
        return SYNC_PERIOD_MS

    def configure(self, autoscaler: Autoscaler) -> None:
        super().configure(autoscaler)
        self._was_driven = False
        self.notice_pods()

    def notice_pods(self) -> None:
        self._pods = None

    def evaluate(self) -> int:
        autoscaler = self.autoscaler
        history = self._history
        current = self.workload.replicas
        now_ms = self.engine.now
        self._stand_by(None, now_ms)
        self._was_driven = self._was_driven or self.is_driven()
        if not current or not self._was_driven:
            self.note_limit(False)
            return FOREVER
        if not history.recommended:
            history.recommended[current] = now_ms
        if (bounded := within_bounds(autoscaler, current)) != current:
            return self._change(bounded, "outside its bounds")
        if self._pods is None or self._pods.valid_until_ms <= now_ms:
            self._pods = MeasuredPods(self.workload, autoscaler, now_ms)
        inputs_change_ms = self._pods.valid_until_ms
        recommended = self._standing = self._recommend(self._pods, current)
        if recommended is None:
            return min(inputs_change_ms, self.next_cron_change_ms())
        history.recommended[recommended] = now_ms
        if (replicas := next_replicas(autoscaler, history, recommended, current, now_ms)) != current:
            self._change(replicas, self._reason)
        self.note_limit(replicas == autoscaler.max_replicas < recommended)
        held_ms = (
            FOREVER if recommended == current else held_until_ms(autoscaler, history, recommended, current, now_ms)
        )
        return min(inputs_change_ms, held_ms, self.next_cron_change_ms())

    def _recommend(self, pods: MeasuredPods, current: int) -> int | None:
        """The most that any metric asks for. None if a metric fails and the others would scale down."""
        most, has_failed, lacks_load = None, False, False
        for metric in self.autoscaler.metrics:
            if (amount := self.amount_of(metric)) is None:
                lacks_load = True
            elif (count := pods.recommendation(metric, amount, current)) is None:
                has_failed = True
            elif most is None or count > most:
                most, self._reason = count, metric.name if metric.cron is None else ON_SCHEDULE
        if most is None or (has_failed and most < current):
            return None
        if lacks_load and not self.autoscaler.reads(self.workload.load):
            # Only a schedule is known, so the other triggers are taken to go on asking for what they did.
            if self._unexplained is None:
                self._unexplained = current if current > most else 0
            return max(most, self._unexplained)
        return most

    def _stand_by(self, recommended: int | None, tick_ms: int) -> None:
        """From this tick on, the recommendation is another. The history gets that of the ticks before."""
        if self._standing is not None and self._standing_from_ms < tick_ms:
            self._history.recommended[self._standing] = tick_ms - SYNC_PERIOD_MS
        self._standing, self._standing_from_ms = recommended, tick_ms

    def notice_load(self) -> int:
        """A tick that asks for no more replicas, and may not yet remove any, would only add to the history."""
        current, now_ms = self.workload.replicas, self.engine.now
        recommended = self._find_steady_load()
        if recommended is None or recommended > current or self._held_at is not None or self._crons:
            return now_ms
        self._stand_by(recommended, self.tick_from(now_ms + 1))
        if recommended == current or current == self.autoscaler.min_replicas:
            return FOREVER
        return self._history.last_at_least_ms(current) + self.autoscaler.rules.down.window_ms

    def fall_asleep(self) -> None:
        self._find_steady_load()

    def _find_steady_load(self) -> int | None:
        """Returns the most that a metric asks for throughout the new `steady_load`. None if that is not certain."""
        load, pods, current = self.workload.load, self._pods, self.workload.replicas
        self.steady_load = {}
        if pods is None or self._standing is None:
            return None
        steady, most = dict.fromkeys(load, _ANY_AMOUNT), None
        for metric in self.autoscaler.metrics:
            if metric.cron is None and (name := metric.name if metric.name in load else metric.name_in(load)):
                if (step := pods.step(metric, load[name], current)) is None:
                    return None
                count, own = step
                other = steady[name]
                steady[name] = (
                    own if other is _ANY_AMOUNT else range(max(own.start, other.start), min(own.stop, other.stop))
                )
                if most is None or count > most:
                    most = count
        self.steady_load = steady
        return most

    def _change(self, replicas: int, reason: str) -> int:
        self._history.note_change(self.engine.now, replicas - self.workload.replicas)
        self.scale(replicas, reason)
        return self.engine.now
