"""The Argo Rollouts controller."""

from collections.abc import Callable

from sim.engine.controller import Controller, Reconciler
from sim.engine.timers import Timer, TimerKind
from sim.kube import rollouts
from sim.kube.deployments import Sizes, surge_and_unavailable
from sim.model.rollouts import Deadlines, RolloutPlan
from sim.model.units import format_duration
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import Revision, WorkloadState

_PAUSE = Timer("the pause of {} ends", TimerKind.WORK)
_SCALE_DOWN = Timer("the old pods of {} are scaled down", TimerKind.WORK)

Resize = Callable[[WorkloadState, Workload, Sizes], None]


class Rollouts(Reconciler):
    """Takes each Rollout through its steps, and then makes the new revision the stable one."""

    def __init__(self, workloads: Controller, resize: Resize, sync_again: Callable[[WorkloadState], None]) -> None:
        super().__init__(workloads)
        self._resize = resize
        self._sync_again = sync_again
        self._revisions: dict[WorkloadState, str] = {}
        """The revision that each Rollout's step belongs to."""
        self._paused_until_ms: dict[WorkloadState, int] = {}

    def sync(self, workload: WorkloadState, spec: Workload) -> None:
        plan = spec.plan or RolloutPlan()
        if self._revisions.get(workload) != workload.revision:
            self._begin(workload, plan)
        while self._move(workload, spec, plan) and workload.stable_revision != workload.revision:
            if workload.rollout_step >= len(plan.steps):
                self._promote(workload, plan)
            elif self._is_paused(workload, plan):
                break
            else:
                self._go_to(workload, workload.stable_revision, workload.rollout_step + 1)
        self._scale_down_referenced(workload, plan)

    def _begin(self, workload: WorkloadState, plan: RolloutPlan) -> None:
        """A Rollout's first revision is stable at once, and one of a dump goes on from where it was."""
        self._revisions[workload] = workload.revision
        if workload.stable_revision:
            self._go_to(workload, workload.stable_revision, 0)
            return
        largest = max(reversed(workload.revisions.values()), key=lambda revision: revision.replicas)
        stable = plan.given_stable if plan.given_stable in workload.revisions else largest.name
        old = workload.revisions.keys() - {stable, workload.revision}
        deadlines = tuple((name, at_ms) for name, at_ms in plan.given_deadlines if name in old)
        self.emit(events.RolloutProgressed(workload.key, stable, plan.given_step, plan.given_pause_ms, deadlines))

    def _go_to(self, workload: WorkloadState, stable: str, step: int, deadlines: Deadlines = ()) -> None:
        self._paused_until_ms.pop(workload, None)
        self.cancel(_PAUSE, workload)
        self.emit(events.RolloutProgressed(workload.key, stable, step, deadlines=deadlines))

    def _promote(self, workload: WorkloadState, plan: RolloutPlan) -> None:
        keeps_old = plan.routes_traffic and not plan.dynamic_stable_scale
        deadline = workload.stable_revision, self.engine.now + plan.scale_down_delay_ms
        self._go_to(workload, workload.revision, workload.rollout_step, (deadline,) if keeps_old else ())

    def _move(self, workload: WorkloadState, spec: Workload, plan: RolloutPlan) -> bool:
        """Resize the revisions as far as the present step allows. Returns whether they have reached its sizes."""
        wanted, now_ms = self._wanted(workload, spec, plan), self.engine.now
        if plan.routes_traffic:
            sizes = {one: wanted.get(one, self._kept_size(workload, one)) for one in workload.revisions.values()}
            self._resize(workload, spec, {one: size for one, size in sizes.items() if size != one.replicas})
        while not plan.routes_traffic and (sizes := rollouts.next_sizes(workload, wanted, spec.rollout, now_ms)):
            self._resize(workload, spec, sizes)
        self._resize(workload, spec, {})
        awaited = [workload.revisions[workload.revision]] if plan.routes_traffic else wanted
        return all(wanted[one] == one.replicas == rollouts.available(one, spec.rollout, now_ms) for one in awaited)

    def _wanted(self, workload: WorkloadState, spec: Workload, plan: RolloutPlan) -> Sizes:
        new = workload.revisions[workload.revision]
        stable = workload.revisions[workload.stable_revision]
        step, replicas = workload.rollout_step, workload.replicas
        if new is stable:
            return {new: replicas}
        if plan.routes_traffic:
            split = rollouts.routed_split(plan, step, replicas, rollouts.available(new, spec.rollout, self.engine.now))
        else:
            may_surge = surge_and_unavailable(spec.rollout, replicas)[0] > 0
            split = rollouts.split_by_weight(replicas, rollouts.weight_at(plan, step), may_surge)
        return {stable: split.stable, new: split.new}

    def _kept_size(self, workload: WorkloadState, revision: Revision) -> int:
        if revision.scale_down_ms <= self.engine.now:
            return 0
        self.by(revision.scale_down_ms, _SCALE_DOWN, workload, self._sync_again)
        return revision.replicas

    def _is_paused(self, workload: WorkloadState, plan: RolloutPlan) -> bool:
        step, now = plan.steps[workload.rollout_step], self.engine.now
        if step.kind != "pause":
            return False
        if workload not in self._paused_until_ms:
            # The time that a dumped Rollout has already waited for a person says nothing of when one comes.
            left_ms = self._promotion_ms(workload) if step.value is None else workload.step_since_ms + step.value - now
            self._paused_until_ms[workload] = now + left_ms
            self.at(now + max(0, left_ms), _PAUSE, workload, self._sync_again)
        return now < self._paused_until_ms[workload]

    def _promotion_ms(self, workload: WorkloadState) -> int:
        span = "..".join(dict.fromkeys(map(format_duration, self.timing.promotion)))
        self.engine.assume(f"a Rollout that waits for a person is promoted after {span} (timing.promotion)")
        return self.engine.random.between(self.timing.promotion, "promotion", (workload.key, self.engine.now))

    def _scale_down_referenced(self, workload: WorkloadState, plan: RolloutPlan) -> None:
        """`workloadRef.scaleDown` hands the pods of a Deployment over to the Rollout."""
        referenced = self.cluster.workloads.get(plan.referenced)
        if referenced is None or referenced.spec is None or plan.scale_down == "never":
            return
        missing = max(0, workload.replicas - workload.ready)
        if missing < referenced.replicas and (not missing or plan.scale_down == "progressively"):
            self.emit(events.WorkloadScaled(referenced.key, missing))
