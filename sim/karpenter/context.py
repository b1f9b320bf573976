"""What every one of Karpenter's deciders is given."""

from collections.abc import Callable

from sim.karpenter.compute import TIME_LIMITS_MS, CalibratedClock, ComputeClock
from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.pruner import Pruner, StopRule
from sim.karpenter.scheduling.refusals import NO_POOLS
from sim.karpenter.scheduling.results import SchedulingResults
from sim.karpenter.scheduling.scheduler import Scheduler
from sim.karpenter.scheduling.topology import Topology


class KarpenterContext(SchedulingContext):
    """The cluster as Karpenter sees it, and the means to schedule on it. `wiring.new_context` makes one."""

    scheduler: type[Scheduler] = Scheduler
    topology: type[Topology] = Topology
    pruner: Callable[[SchedulingContext, SchedulingInput], Pruner] = Pruner
    stop_rule: type[StopRule] = StopRule

    def solve(self, given: SchedulingInput) -> SchedulingResults:
        self.refresh()
        if not self.templates.has_pools:
            return SchedulingResults(failures=dict.fromkeys(given.pods, (NO_POOLS,)))
        return self._schedule(given)

    def _schedule(self, given: SchedulingInput) -> SchedulingResults:
        return self.scheduler(self, given, self.pruner(self, given), self.stop_rule(given), self.topology).solve()

    def new_clock(self, work: str = "") -> ComputeClock:
        """A clock for one piece of work. It expires if Karpenter has a time limit for work of that name."""
        if self.settings.compute_time == "calibrated":
            is_unlimited = work == "provisioning" and not self.cluster.behavior.limits_solve_time
            return CalibratedClock(self, None if is_unlimited else TIME_LIMITS_MS.get(work))
        return ComputeClock()
