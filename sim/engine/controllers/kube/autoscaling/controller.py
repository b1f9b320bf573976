"""Runs the loop of every autoscaler on its ticks."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from sim.engine.controller import Controller
from sim.engine.controllers.kube.autoscaling.hpa import HpaLoop
from sim.engine.controllers.kube.autoscaling.keda import ScaledJobLoop, ScaledObjectLoop
from sim.engine.controllers.kube.autoscaling.loop import ScalingLoop
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.model.accelerators import is_on
from sim.model.autoscalers import Autoscaler
from sim.model.units import FOREVER
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import LivePod, WorkloadState

_POD_CHANGES = (
    *(events.PodCreated, events.PodReady, events.PodNotReady, events.PodDeleting),
    *(events.PodEvicted, events.PodLost, events.PodSucceeded, events.PodRemoved),
)
_EVALUATION = Timer("an autoscaler looks at its metrics again", TimerKind.WAIT)
_IDLE_PASS = Timer("every autoscaler looks at its metrics", TimerKind.IDLE)
_NO_AMOUNT = range(0)


class Autoscalers(Controller):
    """Wakes a loop for its next tick after anything that it reads has changed, and lets it sleep otherwise.

    It acts first within an instant, so that a tick sees the same cluster whether or not the loop has slept.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._loops: dict[str, list[ScalingLoop]] = {}
        self._due: dict[int, set[ScalingLoop]] = {}
        self._steady: dict[str, dict[str, range]] = defaultdict(lambda: defaultdict(lambda: _NO_AMOUNT))
        """The `steady_load` of the loops, arranged as an event has its amounts, so that a sample takes one look-up.

        Whatever else could change it makes the loop due at its next tick, after which it is noted again.
        """
        self._evaluated_ms = -1
        self._is_listening = False
        self._sleeps = is_on(engine.scenario, "idle_passes")
        engine.on(self._notice_object, events.ObjectApplied, events.ObjectDeleted)

    def _listen(self) -> None:
        """Only once there is an autoscaler, so that other runs pay nothing."""
        self._is_listening = True
        self.engine.on(self._notice_load, events.LoadChanged)
        self.engine.on(self._notice_workload, events.WorkloadScaled, events.RolloutProgressed, events.JobFinished)
        self.engine.on_pod(self._notice_pod, *_POD_CHANGES)

    def _notice_object(self, event: events.Event) -> None:
        workload = self.cluster.workloads.get(event.subject)
        if workload is None:
            return
        spec = workload.spec
        self._configure(workload, spec.autoscaler if spec else None)
        if spec and spec.parent:
            self._adopt(workload, spec)
        if self._loops:
            self._changed(workload)

    def _configure(self, workload: WorkloadState, autoscaler: Autoscaler | None) -> None:
        loops = self._loops.pop(workload.key, [])
        for loop in loops:
            self._unplan(loop)
        if autoscaler is None:
            return
        if not self._is_listening:
            self._listen()
        if loops and loops[0].autoscaler.key == autoscaler.key:
            for loop in loops:
                loop.configure(autoscaler)
        else:
            loops = [kind(self.engine, workload, autoscaler) for kind in _loop_kinds(workload, autoscaler)]
        self._loops[workload.key] = loops
        if not self._sleeps:
            self._plan_idle_pass(loops)

    def _adopt(self, job: WorkloadState, spec: Workload) -> None:
        for loop in self._loops.get(spec.parent, ()):
            if isinstance(loop, ScaledJobLoop):
                loop.adopt(job)

    def _notice_load(self, event: events.LoadChanged) -> None:
        for name, amounts in event.loads.items():
            ranges = self._steady[name]
            for key, amount in amounts.items():
                steady = ranges[key]
                if not steady.start <= amount < steady.stop:  # `in` takes twice as long
                    self._plan_for_load(key, name, amount)

    def _plan_for_load(self, key: str, name: str, amount: int) -> None:
        for loop in self._loops.get(key, ()):
            is_due = loop.due_ms - self.engine.now <= loop.period_ms
            if not is_due and amount not in loop.steady_load.get(name, _NO_AMOUNT):
                self._unplan(loop)
                self._plan(loop, loop.notice_load())
                self._note_steady_load(loop)

    def _note_steady_load(self, loop: ScalingLoop) -> None:
        steady = {} if loop.autoscaler.keda else loop.steady_load  # KEDA's own loop looks at every sample
        for name in loop.workload.load:
            self._steady[name][loop.workload.key] = steady.get(name, _NO_AMOUNT)

    def _notice_workload(self, event: events.WorkloadEvent) -> None:
        self._changed(self.cluster.workloads[event.workload])

    def _notice_pod(self, pod: LivePod) -> None:
        if pod.workload:
            self._changed(pod.workload)

    def _changed(self, workload: WorkloadState) -> None:
        owner = (workload.spec and workload.spec.parent) or workload.key
        for loop in self._loops.get(owner, ()):
            loop.notice_pods()
            if loop.due_ms - self.engine.now > loop.period_ms and self._has_work(loop):
                self._plan(loop, self.engine.now)

    def _has_work(self, loop: ScalingLoop) -> bool:
        return bool(loop.workload.load) or loop.autoscaler.keda is not None

    def _plan(self, loop: ScalingLoop, earliest_ms: int) -> None:
        """Plans the first tick from that time on that is still to come, unless the loop is already due by then."""
        if earliest_ms > FOREVER // 2:
            return
        at_ms = loop.tick_from(max(earliest_ms, self.engine.now + 1))
        if at_ms < loop.due_ms:
            self._unplan(loop)
            loop.due_ms = at_ms
            if at_ms not in self._due:
                self._due[at_ms] = set()
                self.at(at_ms, _EVALUATION, at_ms, self._evaluate)
            self._due[at_ms].add(loop)

    def _unplan(self, loop: ScalingLoop) -> None:
        if waiting := self._due.get(loop.due_ms):
            waiting.remove(loop)
            if not waiting:
                del self._due[loop.due_ms]
                self.cancel(_EVALUATION, loop.due_ms)
        loop.due_ms = FOREVER

    def _evaluate(self, now_ms: int) -> None:
        due, self._evaluated_ms = self._due.pop(now_ms, set()), now_ms
        for loop in due:
            loop.due_ms = FOREVER
        for loop in sorted(due if self._sleeps else self._ticking(now_ms), key=attrgetter("order")):
            again_ms = loop.evaluate()
            # An idle pass plans nothing, so that the run waits for the same timers with and without them.
            if loop in due:
                loop.fall_asleep()
                self._note_steady_load(loop)
                self._plan(loop, again_ms)

    def _ticking(self, now_ms: int) -> list[ScalingLoop]:
        return [loop for loops in self._loops.values() for loop in loops if loop.tick_from(now_ms) == now_ms]

    def _plan_idle_pass(self, loops: Iterable[ScalingLoop]) -> None:
        if ticks_ms := [loop.tick_from(self.engine.now + 1) for loop in loops]:
            self.by(min(ticks_ms), _IDLE_PASS, None, self._idle_pass)

    def _idle_pass(self, _: None) -> None:
        if self._evaluated_ms != self.engine.now:
            self.cancel(_EVALUATION, self.engine.now)
            self._evaluate(self.engine.now)
        self._plan_idle_pass(loop for loops in self._loops.values() for loop in loops)


def _loop_kinds(workload: WorkloadState, autoscaler: Autoscaler) -> tuple[type[ScalingLoop], ...]:
    if workload.traits.is_batch:
        return (ScaledJobLoop,)
    return (HpaLoop, ScaledObjectLoop) if autoscaler.keda else (HpaLoop,)
