"""Collects the facts of every history in the input, and joins them to its cluster as one trace."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from sim.inputs.files.tables import CALENDAR_MS
from sim.inputs.kinds.owners import is_live
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.traces import facts
from sim.inputs.traces.context import ReadContext, date_of
from sim.inputs.traces.formats.objects import SCALED
from sim.inputs.traces.history import replicas, spot
from sim.inputs.traces.history.base_cluster import WARM_UP_MS, BaseCluster, Period, period_of, shared_options
from sim.inputs.traces.history.contents import RecordingContents
from sim.inputs.traces.history.deletions import Deletions
from sim.inputs.traces.history.loads import LoadReplay
from sim.inputs.traces.history.nodes import NodeRecords
from sim.inputs.traces.history.owners import InputOwners
from sim.inputs.traces.history.pods import PodRecords, RecordedPod
from sim.inputs.traces.history.tasks import Tasks, top_owner
from sim.inputs.traces.history.workloads import WorkloadReplay
from sim.model.scenario import SpotRate
from sim.model.timeline import AnyAction, Apply, ReadMeters, Trace
from sim.model.units import FOREVER, SECOND


@dataclass(frozen=True)
class Replay:
    """The parts of a Scenario that come from its recordings."""

    initial: Apply
    traces: tuple[Trace, ...] = ()
    start_ms: int | None = None
    warm_up_ms: int = 0
    real_node_ms: int | None = None
    spot_rates: tuple[SpotRate, ...] = ()
    load_names: dict[str, set[str]] = field(default_factory=dict)
    """For each workload, the resources and metrics of which it has a recorded load."""


class History:
    """The facts of all the recordings of one cluster."""

    def __init__(self, shapes: Shapes) -> None:
        self.workloads: dict[str, list[facts.WorkloadSeen]] = defaultdict(list)
        self.dropped = Counter[str]()
        self._shapes = shapes
        self._recordings: dict[int, RecordingContents] = {}
        self._deletions: list[facts.Deletion] = []
        self.loads: list[facts.LoadSeen] = []
        self._pods = PodRecords()
        self._nodes = NodeRecords()
        self._messages: list[facts.Message] = []
        self._prices: list[facts.PriceSeen] = []
        self._advice: list[facts.Advice] = []

    def __bool__(self) -> bool:
        return bool(self._recordings)

    @property
    def name(self) -> str:
        return ", ".join(one.context.name for one in self._recordings.values())

    def add(self, fact: facts.AnyFact, context: ReadContext) -> None:
        if id(context) not in self._recordings:
            self._recordings[id(context)] = RecordingContents(context)
        self._recordings[id(context)].add(fact)
        match fact:
            case facts.WorkloadSeen():
                self.workloads[fact.key].append(fact)
            case facts.LoadSeen():
                self.loads.append(fact)
            case facts.Deletion():
                self._deletions.append(fact)
            case facts.PodSeen():
                self._pods.add(fact)
            case facts.NodeSeen():
                self._nodes.add(fact)
            case facts.Message():
                self._messages.append(fact)
            case facts.PriceSeen():
                self._prices.append(fact)
            case facts.Advice():
                self._advice.append(fact)

    def set_load_aside(self) -> None:
        """For an import, which has no workloads that the load could belong to."""
        subjects = {fact.subject.removeprefix("/") for fact in self.loads}
        for recording in self._recordings.values():
            recording.workloads -= subjects - self.workloads.keys()
        self.loads.clear()

    def undescribed(self) -> list[str]:
        """The workloads of which it has only the replicas."""
        with_pods = {owner for owner, _ in self._pods.by_owner()}
        return [
            key for key, seen in self.workloads.items() if key not in with_pods and not any(s.workload for s in seen)
        ]

    def join(self, base: BaseCluster, run_shapes: Shapes) -> Replay:
        period = self._period(base)
        tasks = Tasks(base, period, self.name, self.dropped)
        deletions = Deletions(self._deletions, base, period)
        self._assign_pods(base, period, tasks, deletions)
        self._delete_workloads(base, deletions)
        replays = self._replays(base, period)
        loads = LoadReplay(self.loads, base, period, self.dropped)
        replayed = replays.keys() | tasks.owners | loads.names.keys()
        for recording in self._recordings.values():
            recording.require_replayed(base, replayed | loads.subjects)
        end_ms = min(period.at(period.last_ms), base.duration_ms or FOREVER)
        warm_up_ms = _warm_up_ms(base, period, end_ms, rewinds=period.is_rewound and bool(replayed))
        from_ms = max(warm_up_ms, period.at(period.first_ms))
        real_ms = self._real_node_ms(base, period, from_ms, end_ms)
        marks = [ReadMeters(min(from_ms, end_ms), "history-start"), ReadMeters(end_ms, "history-end")]
        actions = self._actions(base, period, replays.values(), tasks, deletions, marks if replayed or real_ms else [])
        actions = heapq.merge(loads.actions(), actions, key=lambda action: action.at_ms)
        trace = Trace.pack(self.name, run_shapes.interning(actions, self._shapes))
        _warn_of_autoscaled(base, replayed)
        initial = _with_workloads(tasks.without_replaced(base.initial), replays)
        for pod in (pod for pod in initial.pods if pod.shape not in run_shapes.by_id):
            run_shapes.intern(self._shapes.by_id[pod.shape])
        rates = spot.spot_rates(self._advice, base, self.dropped)
        start_ms = period.start_ms if period.start_ms >= CALENDAR_MS else None
        return Replay(initial, (trace,), start_ms, warm_up_ms, real_ms, rates, loads.names)

    def _period(self, base: BaseCluster) -> Period:
        """Prices say when the history is only if nothing else does."""
        contexts = [one.context for one in self._recordings.values()]
        of_cluster = [one.context for one in self._recordings.values() if one.kinds - {facts.PriceSeen, facts.Advice}]
        return period_of(of_cluster or contexts, shared_options(contexts), base)

    def _actions(
        self,
        base: BaseCluster,
        period: Period,
        replays: Iterable[WorkloadReplay],
        tasks: Tasks,
        deletions: Deletions,
        marks: list[ReadMeters],
    ) -> Iterable[AnyAction]:
        """The actions in order of time, and within an instant in the order here."""
        spans_ms = [one.context.span_ms for one in self._recordings.values() if one.names_instances]
        known = spot.KnownInstances.of(base, self._nodes.instances, list(filter(None, spans_ms)))
        parts: list[Iterable[AnyAction]] = [
            spot.price_changes(self._prices, base, period, self.dropped),
            *(replay.actions for replay in replays),
            tasks.actions(),
            deletions.actions(tasks),
            spot.interruptions(self._messages, known, base, period, self.dropped),
            marks,
        ]
        return heapq.merge(*parts, key=lambda action: action.at_ms)

    def _assign_pods(self, base: BaseCluster, period: Period, tasks: Tasks, deletions: Deletions) -> None:
        """Pods of workloads that have replicas become records of those workloads. All others become tasks."""
        if self._pods and period.dumped_ms > 0:
            for seen in _dumped_pods(base, period, self._shapes):
                self._pods.add(seen, recorded=False)
        owners = InputOwners(base, set(self.workloads), self._shapes)

        def corrected(pod: RecordedPod) -> RecordedPod:
            return deletions.ended(owners.matched(pod), self._shapes.by_id[pod.shape])

        for owner, pods in self._pods.by_owner(corrected):
            kind = owner.partition("/")[0]
            if kind == "daemonset" or not any(pod.recorded for pod in pods):
                continue
            if kind in replicas.KINDS:
                self._derive_workload(owner, pods, base, period)
            else:
                tasks.add(owner, pods)
        for key in owners.absent_replica_sets():
            self.workloads.setdefault(key, [facts.WorkloadSeen(period.first_ms, key, 0)])
        if self._pods.unknown:
            self.dropped["pods of which there is only a name"] += self._pods.unknown

    def _derive_workload(self, key: str, pods: list[RecordedPod], base: BaseCluster, period: Period) -> None:
        own = self.workloads[key]
        derived = replicas.derived(key, pods, self._shapes.by_id, period.first_ms)
        if not own:
            base.notes.assumptions.add("replicas and rollouts are worked out from the recorded pods of", key)
            own += derived
        elif not any(seen.workload for seen in own):
            own += [seen for seen in derived if seen.workload]

    def _delete_workloads(self, base: BaseCluster, deletions: Deletions) -> None:
        given = {key for key, workload in base.workloads.items() if workload.kind in SCALED}
        for key in given | self.workloads.keys():
            if gone := list(deletions.of_workload(key, self.workloads.get(key, []))):
                self.workloads[key] += gone

    def _replays(self, base: BaseCluster, period: Period) -> dict[str, WorkloadReplay]:
        replays = {}
        for key, seen in sorted(self.workloads.items()):
            if key in base.on_fargate:
                self.dropped["records of workloads on Fargate"] += len(seen)
            elif (replay := WorkloadReplay(key, seen, base, period, self._shapes)).lacks_template:
                self.dropped["records of workloads whose pods are described nowhere"] += len(seen)
                base.notes.warnings.add("the history scales workloads that the input lacks (add a dump)", key)
            else:
                replays[key] = replay
        return replays

    def _real_node_ms(self, base: BaseCluster, period: Period, from_ms: int, to_ms: int) -> int | None:
        if not self._nodes or period.window.scale != 1:
            return None
        return self._nodes.running_ms(base, period, period.start_ms + from_ms, period.start_ms + to_ms) or None


def _warm_up_ms(base: BaseCluster, period: Period, length_ms: int, *, rewinds: bool) -> int:
    if rewinds:
        base.notes.assumptions.add(
            f"the history begins at {date_of(period.start_ms)}, before the dump, so the run starts with the dump's "
            "nodes and the history's replicas"
        )
    elif base.dumped_ms is not None and period.start_ms > period.dumped_ms > 0:
        base.notes.assumptions.add(f"the cluster is still as dumped at {date_of(period.start_ms)}")
    if base.warm_up_ms is not None or not rewinds:
        return base.warm_up_ms or 0
    quarter_ms = length_ms // 4
    return min(WARM_UP_MS, quarter_ms - quarter_ms % SECOND)


def _warn_of_autoscaled(base: BaseCluster, replayed: set[str]) -> None:
    if not replayed:
        return
    autoscaled = {key for key, workload in base.workloads.items() if workload.autoscaler}
    for key in sorted(autoscaled - replayed):
        base.notes.warnings.add("autoscaled workloads have no history, so their replicas stay as given", key)


def _dumped_pods(base: BaseCluster, period: Period, shapes: Shapes) -> Iterator[facts.PodSeen]:
    """A log shows only the pods that change. The dump has the rest."""
    for pod in base.initial.pods:
        shape = base.shapes[pod.shape]
        if is_live(pod) and not shape.is_node_bound and pod.owner not in base.on_fargate:
            untimed = shapes.intern(replace(shape, run_ms=None) if shape.run_ms else shape)
            created_ms, owner = period.dumped_ms + pod.created_ms, top_owner(pod.owner)
            yield facts.PodSeen(period.dumped_ms, pod.key, "", created_ms, owner, pod.revision, untimed.id)


def _with_workloads(initial: Apply, replays: dict[str, WorkloadReplay]) -> Apply:
    objects = {found.key: found for found in initial.objects}
    objects |= {key: replay.initial for key, replay in replays.items() if replay.initial}
    return replace(initial, objects=tuple(objects.values()))
