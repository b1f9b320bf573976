"""A scenario with several times the pods."""

import zlib
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from sim.inputs.limits import REPLICAS
from sim.model.autoscalers import Autoscaler
from sim.model.errors import InputError
from sim.model.pods import Pod
from sim.model.pools import NodePool
from sim.model.quotas import ResourceQuota
from sim.model.resources import Amounts
from sim.model.scenario import Scenario
from sim.model.timeline import AnyAction, AnyObject, Apply, Arrive, Depart, Load, Scale, Trace
from sim.model.values import Resources
from sim.model.workloads import Workload


def enlarged(scenario: Scenario, factor: float, *, unraised: Collection[str] = ()) -> Scenario:
    """Replicas, load, traces, and quotas and pool limits but the `unraised` grow. Nodes, PDBs and budgets do not."""
    if factor == 1:
        return scenario
    enlarger = _Enlarger(scenario, factor, unraised)
    return replace(
        scenario,
        initial=enlarger.applied(scenario.initial),
        timeline=tuple(enlarger.actions(scenario.timeline)),
        traces=tuple(Trace.pack(trace.name, enlarger.actions(trace.actions())) for trace in scenario.traces),
        real_node_ms=None,
    )


class _Enlarger:
    """Multiplies the pods in a scenario's actions. Give it actions in time order, as it remembers workloads."""

    def __init__(self, scenario: Scenario, factor: float, unraised: Collection[str]) -> None:
        self._factor = factor
        self._unraised = unraised
        self._node_bound = {shape.id for shape in scenario.shapes if shape.is_node_bound}
        self._workloads: set[str] = set()

    def actions(self, actions: Iterable[AnyAction]) -> Iterator[AnyAction]:
        for action in actions:
            match action:
                case Apply():
                    yield self.applied(action)
                case Scale():
                    yield replace(action, replicas=self._replicas(action.replicas, action.target))
                case Load():
                    yield replace(action, loads={name: dict(self._more(some)) for name, some in action.loads.items()})
                case Arrive() | Depart():
                    yield action
                    yield from (
                        replace(action, member=action.member + suffix) for suffix in self._suffixes(action.member)
                    )
                case _:
                    yield action

    def applied(self, action: Apply) -> Apply:
        objects = tuple(map(self._object, action.objects))
        loose = [pod for pod in action.pods if pod.owner not in self._workloads and pod.shape not in self._node_bound]
        self._require_within_limit(len(loose))
        copies = (
            _copy(pod, suffix) for pod in loose if _is_live(pod) for suffix in self._suffixes(pod.member or pod.key)
        )
        return replace(action, objects=objects, pods=(*action.pods, *copies))

    def _object(self, given: AnyObject) -> AnyObject:
        if isinstance(given, ResourceQuota) and given.key not in self._unraised:
            return replace(given, hard=self._more(given.hard))
        if isinstance(given, NodePool) and given.key not in self._unraised:
            return replace(given, limits=self._more(given.limits))
        return self._workload(given) if isinstance(given, Workload) and not given.traits.per_node else given

    def _workload(self, workload: Workload) -> Workload:
        """Omitted replicas mean 1 in a new workload, and no change in one that was seen before."""
        replicas = 1 if workload.replicas is None and workload.key not in self._workloads else workload.replicas
        key = workload.key
        self._workloads.add(key)
        autoscaler = workload.autoscaler and self._autoscaler(workload.autoscaler, key)
        if autoscaler and workload.traits.job_path:  # a ScaledJob creates more Jobs, each of the same size
            return replace(workload, autoscaler=autoscaler)
        if batch := workload.batch:
            completions = batch.completions and self._times(batch.completions, key)
            batch = replace(batch, completions=completions, succeeded=self._times(batch.succeeded, key))
        return replace(
            workload, replicas=replicas and self._replicas(replicas, key), autoscaler=autoscaler, batch=batch
        )

    def _autoscaler(self, autoscaler: Autoscaler, key: str) -> Autoscaler:
        metrics = tuple(
            replace(one, cron=one.cron and replace(one.cron, replicas=self._replicas(one.cron.replicas, key)))
            for one in autoscaler.metrics
        )
        most = min(REPLICAS.most, self._times(autoscaler.max_replicas, key))
        return replace(
            autoscaler, min_replicas=self._replicas(autoscaler.min_replicas, key), max_replicas=most, metrics=metrics
        )

    def _more(self, amounts: Amounts) -> Resources:
        return Resources({name: round(amount * self._factor) for name, amount in amounts.items()})

    def _replicas(self, replicas: int, key: str) -> int:
        self._require_within_limit(replicas)
        return self._times(replicas, key)

    def _times(self, count: int, key: str) -> int:
        """Each object rounds up at a fraction of its own, so that many small ones grow by the factor in all."""
        return int(count * self._factor + zlib.crc32(key.encode()) / 2**32)

    def _require_within_limit(self, replicas: int) -> None:
        if replicas * self._factor > REPLICAS.most:
            raise InputError(f"{self._factor:,} times {replicas:,} is {REPLICAS.exceeded}", "--factors")

    def _suffixes(self, key: str) -> Iterator[str]:
        return (f"-copy{number}" for number in range(1, self._times(1, key)))


def _is_live(pod: Pod) -> bool:
    return pod.phase in ("Pending", "Running") and pod.deleting_ms is None


def _copy(pod: Pod, suffix: str) -> Pod:
    """A copy of a pod whose owner is not modelled. The copy is unbound and has no volumes."""
    return Pod(
        pod.key + suffix, pod.shape, pod.uid + suffix, owner=pod.owner, member=pod.member and pod.member + suffix
    )
