"""Turns what was seen of one workload into its state at the start, and the actions that follow."""

from collections.abc import Iterator

from msgspec.structs import replace

from sim.inputs.kinds.shapes import Shapes
from sim.inputs.kinds.siblings import with_injected
from sim.inputs.traces.facts import WorkloadSeen
from sim.inputs.traces.formats.objects import recorded_workload
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.model.timeline import AnyAction, Apply, Delete, Restart, Scale
from sim.model.workloads import Workload


class WorkloadReplay:
    """One workload's state at the start, and the actions that replay its history.

    The input's template wins over the history's, except for a change made after the dump and left alone since.
    """

    def __init__(self, key: str, seen: list[WorkloadSeen], base: BaseCluster, period: Period, shapes: Shapes) -> None:
        self._key = key
        self._base = base
        self._period = period
        self._shapes = shapes
        self._is_given = key in base.workloads
        templates = (_standalone(one.workload) for one in seen if one.workload)
        self._spec = base.workloads.get(key) or next(templates, None)
        if self._spec and self._spec.autoscaler and any(one.replicas is not None for one in seen):
            self._spec = replace(self._spec, autoscaler=replace(self._spec.autoscaler, replayed=True))
        self._recorded: Workload | None = None
        self._exists = self._is_given
        self._replicas: int | None = None
        ordered = sorted((one for one in seen if one.at_ms <= period.window.to_ms), key=lambda one: one.at_ms)
        later = [one for one in ordered if one.at_ms > period.start_ms]
        for one in ordered[: len(ordered) - len(later)]:
            list(self._follow(one))  # only for the state that it leaves
        self._rewind(later)
        self.initial = self._initial()
        self.actions = [action for one in later for action in self._follow(one)]

    @property
    def lacks_template(self) -> bool:
        return self._spec is None

    def _rewind(self, later: list[WorkloadSeen]) -> None:
        """With no record from before the start, the first one after it tells what the count was."""
        first = next((one for one in later if one.replicas is not None), None)
        if first and self._replicas is None and (self._period.is_rewound or not self._is_given):
            self._replicas = first.replicas if first.replicas_before is None else first.replicas_before
            self._exists = self._exists or self._replicas != 0

    def _initial(self) -> Workload | None:
        if self._is_given and not self._exists:  # kept, so that its volumes and PDB still mean something
            self._exists = True
            self._replicas = 0
        if self._spec is None or not self._exists:
            return None
        return self._spec if self._replicas is None else replace(self._spec, replicas=self._wanted())

    def _wanted(self) -> int | None:
        return None if self._replicas is None else self._period.window.scaled(self._replicas)

    def _follow(self, seen: WorkloadSeen) -> Iterator[AnyAction]:
        at_ms = self._period.at(seen.at_ms)
        existed = self._exists
        count = self._replicas
        if self._spec is None:
            return
        self._exists = not seen.gone
        if seen.gone:
            if existed:
                yield Delete(at_ms, self._key)
            return
        self._replicas = count if seen.replicas is None else seen.replicas
        rollout = self._roll(seen, at_ms)
        if not existed:
            yield Apply(at_ms, (replace(self._spec, replicas=self._wanted()),))
            return
        if rollout:
            yield rollout
        if self._replicas != count:
            yield Scale(at_ms, self._key, self._wanted() or 0, recorded=True)

    def _roll(self, seen: WorkloadSeen, at_ms: int) -> AnyAction | None:
        if seen.workload is None or self._spec is None:
            return None
        is_after_dump = seen.at_ms > self._period.dumped_ms
        before = self._recorded or (self._as_dumped() if is_after_dump and seen.rolled is not False else None)
        after = self._recorded = seen.workload
        has_rolled = before.revision != after.revision if before else seen.rolled
        if not has_rolled:
            return None
        if not self._is_given:
            self._spec = _standalone(after)
        elif before and before.template.id != after.template.id:
            if not is_after_dump or self._key in self._base.edited:
                sentence = "a rollout in the history restarts the input's template, and does not bring back its own"
                self._base.notes.assumptions.add(sentence, self._key)
                return Restart(at_ms, self._key)
            template = with_injected(after.template, before.template, [self._spec.template])
            self._spec = replace(self._spec, template=template, revision=after.revision)
        else:
            return Restart(at_ms, self._key)
        return Apply(at_ms, (replace(self._spec, replicas=None),))

    def _as_dumped(self) -> Workload | None:
        document = self._base.original.get(self._key)
        return recorded_workload(document, self._shapes) if document and document.stored else None


def _standalone(workload: Workload) -> Workload:
    """A history has no volumes, and pods would wait for them for ever."""
    return replace(workload, volumes=(), volume_templates=())
