"""Plays the load of the timeline and the traces."""

from typing import NamedTuple

from sim.engine.controller import Controller, Reconciler
from sim.engine.timers import Timer, TimerKind
from sim.model.load import PodCapacity
from sim.model.timeline import Load, LoadAmounts
from sim.model.units import SECOND, format_duration
from sim.state import events

_RAMP_STEP = Timer("a ramp of load takes its next step", TimerKind.INPUT)
_SHORTEST_STEP_MS = 5 * SECOND
_MOST_STEPS = 500


class _Ramp(NamedTuple):
    """A steady change of one amount of load."""

    start_ms: int
    length_ms: int
    first: int
    last: int
    cause: int
    """The event with which it began."""

    def amount_at(self, at_ms: int) -> int:
        return self.first + (self.last - self.first) * (at_ms - self.start_ms) // self.length_ms

    def step_after(self, at_ms: int) -> int:
        step_ms = max(_SHORTEST_STEP_MS, self.length_ms // _MOST_STEPS // SECOND * SECOND)
        return min(at_ms + step_ms, self.start_ms + self.length_ms)


class Loads(Reconciler):
    """Sets the load of workloads, at once or in the small steps of a ramp. A later action ends an earlier ramp."""

    def __init__(self, timeline: Controller) -> None:
        super().__init__(timeline)
        self._ramps: dict[tuple[str, str], _Ramp] = {}
        """By workload, and resource or metric."""

    def play(self, action: Load) -> None:
        loads = self._of_existing_workloads(action.loads)
        for subject in _subjects(loads) if self._ramps else ():
            self._ramps.pop(subject, None)
            self.cancel(_RAMP_STEP, subject)
        if loads and action.over_ms:
            self._begin_ramps(loads, action.over_ms)
        elif loads:
            self.emit(events.LoadChanged(loads))

    def _of_existing_workloads(self, loads: LoadAmounts) -> LoadAmounts:
        workloads = self.cluster.workloads
        if all(amounts.keys() <= workloads.keys() for amounts in loads.values()):
            return loads
        existing: LoadAmounts = {}
        for name, amounts in loads.items():
            for key, amount in amounts.items():
                if key in workloads:
                    existing.setdefault(name, {})[key] = amount
                else:
                    when = f"first at {format_duration(self.engine.now)}"
                    self.engine.warn(f"{key} did not exist, so its load had no effect", when)
        return existing

    def _begin_ramps(self, loads: LoadAmounts, length_ms: int) -> None:
        firsts = {name: {key: self._present_amount(key, name) for key in amounts} for name, amounts in loads.items()}
        cause, now_ms = self.emit(events.LoadChanged(firsts)), self.engine.now
        # They are sorted as a stored scenario has them, so that a run of that takes the steps in the same order.
        for key, name in sorted(_subjects(loads)):
            ramp = self._ramps[key, name] = _Ramp(now_ms, length_ms, firsts[name][key], loads[name][key], cause)
            self.at(ramp.step_after(now_ms), _RAMP_STEP, (key, name), self._step)

    def _present_amount(self, key: str, name: str) -> int:
        workload = self.cluster.workloads[key]
        if name in workload.load or workload.spec is None or workload.traits.is_batch:
            return workload.load.get(name, 0)
        self.engine.assume("a ramp with no earlier load starts from the load that keeps the replicas at their target")
        return PodCapacity(workload.spec).usual_load(name, workload.replicas)

    def _step(self, subject: tuple[str, str]) -> None:
        key, name = subject
        ramp = self._ramps[subject]
        now_ms = self.engine.now
        self.engine.last_input_ms = now_ms
        self.emit(events.LoadChanged({name: {key: ramp.amount_at(now_ms)}}), ramp.cause)
        if ramp.step_after(now_ms) > now_ms:
            self.at(ramp.step_after(now_ms), _RAMP_STEP, subject, self._step)
        else:
            del self._ramps[subject]


def _subjects(loads: LoadAmounts) -> list[tuple[str, str]]:
    return [(key, name) for name, amounts in loads.items() for key in amounts]
