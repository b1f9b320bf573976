"""The load that a trace asks for, whatever cluster runs it. DaemonSets are left out, as nodes decide theirs."""

import heapq
from collections.abc import Mapping
from itertools import groupby

from sim.inputs.traces.history.joining import Replay
from sim.model.pods import PodShape
from sim.model.resources import CPU
from sim.model.timeline import AnyAction, Apply, Arrive, Delete, Depart, Scale
from sim.model.units import HOUR
from sim.model.workload_kinds import traits_of
from sim.model.workloads import Workload


def load_of(
    replay: Replay, shapes: Mapping[str, PodShape], own_cpu: Mapping[str, float], span_ms: int
) -> dict[str, float]:
    load = _Load({key: own_cpu.get(key, _cores(shape)) for key, shape in shapes.items()})
    actions = heapq.merge([replay.initial], *(trace.actions() for trace in replay.traces), key=_time_of)
    peak_pods, peak_cpu, cpu_ms, last_ms = 0, 0.0, 0.0, 0
    for at_ms, at_once in groupby(actions, key=_time_of):
        cpu_ms, last_ms = cpu_ms + load.cpu * (at_ms - last_ms), at_ms
        for action in at_once:
            load.follow(action)
        peak_pods, peak_cpu = max(peak_pods, load.pods), max(peak_cpu, load.cpu)
    cpu_ms += load.cpu * max(0, span_ms - last_ms)
    return {
        "pods": load.pods_added,
        "peakPods": peak_pods,
        "peakCpu": round(peak_cpu, 3),
        "sumCpu": round(load.cpu_added, 3),
        "cpuHours": round(cpu_ms / HOUR, 3),
    }


def _time_of(action: AnyAction) -> int:
    return action.at_ms


def _cores(shape: PodShape) -> float:
    return shape.requests.get(CPU, 0) / 1000


class _Load:
    """The pods and CPU that are wanted at one moment of a trace."""

    def __init__(self, cpu_of_shape: Mapping[str, float]) -> None:
        self.pods = self.pods_added = 0
        self.cpu = self.cpu_added = 0.0
        self._cpu_of_shape = cpu_of_shape
        self._wanted: dict[str, tuple[int, float]] = {}
        """For each pod or workload: how many, and the CPU of each."""

    def follow(self, action: AnyAction) -> None:
        match action:
            case Arrive():
                self._want(action.member, 1, self._cpu_of_shape[action.shape])
            case Depart(member=key) | Delete(target=key):
                self._want(key, 0, 0)
                del self._wanted[key]
            case Scale() if action.target in self._wanted:
                self._want(action.target, action.replicas, self._wanted[action.target][1])
            case Apply():
                for found in (o for o in action.objects if isinstance(o, Workload) and not traits_of(o.kind).per_node):
                    kept, _ = self._wanted.get(found.key, (1, 0))
                    self._want(found.key, kept if found.replicas is None else found.replicas, _cores(found.template))

    def _want(self, key: str, count: int, cpu: float) -> None:
        count_before, cpu_before = self._wanted.get(key, (0, 0))
        self._wanted[key] = count, cpu
        self.pods += count - count_before
        self.cpu += count * cpu - count_before * cpu_before
        self.pods_added += max(0, count - count_before)
        self.cpu_added += max(0, count - count_before) * cpu
