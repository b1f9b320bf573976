"""The task_events table of Google's clusterdata-2011: a row an event, with no header."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import Layout, Row, find_first_row, rows
from sim.inputs.traces.context import ReadContext, plain_shape, requests_of
from sim.inputs.traces.facts import Life
from sim.inputs.traces.sorting import Sorter
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm
from sim.model.resources import CPU, MEMORY
from sim.model.selectors import Selector
from sim.model.units import GIB, format_amount
from sim.model.values import Labels

OPTIONS = ("machine", "priorities")

_COLUMNS = "time missing job task machine event user class priority cpu memory disk different_machines".split()  # noqa: SIM905
_FIRST_ROW = re.compile(r"\d+\|\d?\|\d+\|\d+\|\d*\|[0-8]\|[^|]*\|\d?\|\d+(\|[\d.,eE+-]*){3}\|[01]?\|*")
_SUBMIT = 0
_ENDS = range(2, 7)
"""Evict, fail, finish, kill and lost."""
_UNUSED = {1: "placements by Google's scheduler", 7: "updates of a task", 8: "updates of a task"}
_AFTER_THE_TRACE = 2**62
_MACHINE = {CPU: 32_000, MEMORY: 128 * GIB}


class _Event(NamedTuple):
    """The submission or the end of a task."""

    at_us: int
    row: int
    job: int
    task: int
    shape: str
    """Empty for an end."""


def recognises(stream: Stream) -> bool:
    return _layout(stream) is not None


def _layout(stream: Stream) -> Layout | None:
    found = find_first_row(stream, lambda cells: bool(_FIRST_ROW.fullmatch("|".join(cells))))
    return Layout(found.lines_before, found.separator, _COLUMNS) if found else None


def read(context: ReadContext) -> Iterator[Life]:
    """Each submit starts a pod, and the task's next eviction, failure, finish, kill or loss ends it."""
    submitted: dict[tuple[int, int], _Event] = {}
    for event in _events(context):
        task = event.job, event.task
        if task in submitted:
            yield _lifetime(submitted.pop(task), event.at_us // 1000)
        elif not event.shape:
            context.dropped["ends of tasks that were not submitted"] += 1
        if event.shape:
            submitted[task] = event
    yield from (_lifetime(submit, None) for submit in submitted.values())


def _lifetime(submit: _Event, end_ms: int | None) -> Life:
    member = f"default/job-{submit.job}-{submit.task}"
    owner = f"app/default/job-{submit.job}"
    return Life(member, owner, submit.shape, submit.at_us // 1000, end_ms)


def _events(context: ReadContext) -> Sorter[_Event]:
    events, shapes = Sorter(_Event), _Shapes(context)
    for row in (row for stream in context.streams for row in _rows(stream)):
        context.rows += 1
        at_us, kind = row.whole("time"), row.whole("event")
        if at_us >= _AFTER_THE_TRACE:
            context.dropped["events after the trace"] += 1
            continue
        context.covers(at_us // 1000)
        if kind in _UNUSED:
            context.dropped[_UNUSED[kind]] += 1
        elif kind == _SUBMIT or kind in _ENDS:
            shape = shapes.of(row) if kind == _SUBMIT else ""
            events.add(_Event(at_us, context.rows, row.whole("job"), row.whole("task"), shape))
        else:
            raise row.error("event", "must be from 0 to 8")
    return events


def _rows(stream: Stream) -> Iterator[Row]:
    layout = _layout(stream)
    assert layout is not None
    return rows(stream, layout)


class _Shapes:
    """Makes the shapes of tasks. Requests are fractions of the largest machine, whose size Google does not give."""

    def __init__(self, context: ReadContext) -> None:
        given = context.options["machine"].only(*_MACHINE)
        self._machine = _MACHINE | given.resources()
        self._priorities = context.options["priorities"].flag(True)
        self._context = context
        self._known: dict[tuple[str, ...], str] = {}
        size = " cores and ".join(format_amount(*amount) for amount in self._machine.items())
        context.assume(f"requests are fractions of a machine of {size} (machine), and an empty one is 0")
        context.notes.unmodelled.add("disk requests, which are dropped", context.name)

    def of(self, row: Row) -> str:
        cells = tuple([row.cells[name] for name in ("job", "priority", CPU, MEMORY, "different_machines")])
        if cells not in self._known:
            self._known[cells] = self._read(row)
        return self._known[cells]

    def _read(self, row: Row) -> str:
        for name in self._machine:
            row.refuse_unknown(name)
        requests = requests_of({name: (row.number(name) or 0) * size for name, size in self._machine.items()})
        # Only a job that keeps its tasks apart needs a label, and without one far more pods share a shape.
        app = f"job-{row.whole('job')}" if row.number("different_machines") else ""
        apart = (
            (PodAffinityTerm(HOSTNAME, Selector(Labels(app=app)), anti=True, namespaces=("default",)),) if app else ()
        )
        priority = row.whole("priority") if self._priorities else 0
        shape = self._context.shapes.intern(plain_shape("default", app, requests, pod_terms=apart, priority=priority))
        self._context.own_cpu.setdefault(shape.id, row.number(CPU) or 0)
        return shape.id
