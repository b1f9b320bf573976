"""The header of karpsim's own CSV: which column is which, and in what unit."""

import re
from functools import cached_property

from sim.inputs.fields import Field
from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import Layout, column_name, find_first_row, find_header
from sim.inputs.traces.context import ReadContext
from sim.model.errors import InputError
from sim.model.resources import CPU, MEMORY
from sim.model.units import HOUR, MINUTE, SECOND

OPTIONS = ("columns", "units")

_NAMES = {
    "name": ("pod", "pod_name"),
    "namespace": (),
    "workload": ("owner", "app", "deployment", "target"),
    "start": ("start_time", "started", "started_at", "begin", "created", "created_at", "creation_time", "arrival"),
    "end": ("end_time", "ended", "ended_at", "finished_at", "deleted", "deleted_at", "deletion_time", "departure"),
    "duration": (),
    "time": ("timestamp",),
    "replicas": (),
    "cpu": ("cpus", "vcpu", "vcpus", "cores", "cpu_request", "cpu_requests", "requested_cpu"),
    "memory": ("mem", "ram", "memory_request", "memory_requests", "mem_request", "requested_memory"),
    "gpu": ("gpus", "gpu_request", "gpu_requests", "gpu_count", "nvidia_com_gpu"),
}
"""What else a header may call each column."""
_MEASURES = dict.fromkeys(("start", "end", "duration", "time"), "time") | {CPU: CPU, MEMORY: MEMORY}
_UNITS: dict[str, dict[str, float]] = {
    "time": {"us": 0.001, "ms": 1, "milliseconds": 1}
    | dict.fromkeys(("s", "sec", "seconds"), SECOND)
    | dict.fromkeys(("min", "minutes"), MINUTE)
    | dict.fromkeys(("h", "hours"), HOUR),
    CPU: {"m": 1, "milli": 1, "millicores": 1, "cores": 1000, "vcpu": 1000},
    MEMORY: {"bytes": 1}
    | {prefix + end: 1024**power for power, prefix in enumerate("kmgt", start=1) for end in ("i", "ib")}
    | {f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", start=1)},
}
_LOOKALIKES = {
    CPU: re.compile(r"cpu|(^|_)(milli)?cores?(_|$)"),
    MEMORY: re.compile(r"memory|(^|_)(req|max)?(mem|ram)([kmgt]i?b?|bytes|req[a-z]*)?(_|$)"),
    "gpu": re.compile(r"gpu|accelerator"),
}
"""Matches the name of a column that seems to hold this resource."""
_DESCRIPTION = re.compile(r"(^|_)(model|type|arch(itecture)?|vendor|manufacturer|brand|family|name|platform|gen)(_|$)")
"""A column such as `cpu_model` describes hardware, and holds no amount."""
_START_LOOKALIKE = re.compile(r"(^|_)(start|begin|submi|arriv)")
_COUNT = re.compile(r"((pod|replica|task)_)?count|(num_)?(pods|replicas)|quantity")
_END_LOOKALIKE = re.compile(r"(^|_)(end(ed|s|time)?(_|$)|finish|stop|complet|terminat|duration|run_?time|elapsed|life)")
_OTHER_RESOURCE = re.compile(r"ephemeral_?storage|hugepages|(^|_)(disk|storage|neuron|tpu|efa)s?(_[kmgt]i?b?|_bytes)?$")
_SIZE = re.compile(r"_[kmgt]i?b$")
"""In a table of pods that has no memory, a column in bytes is likely to be memory under another name."""
_CHANGE_COLUMNS = frozenset({"time", "workload", "replicas"})
_NEEDED = "start and cpu for a row a pod, or time and workload, with replicas or with a load such as cpu"


def recognises(stream: Stream) -> bool:
    return find_header(stream, lambda columns: _is_enough(_candidates(columns)) or _has_metrics(columns)) is not None


def _candidates(columns: list[str]) -> dict[str, str]:
    """Columns that only look right count too, so that a table of pods is refused with a cause and never skipped."""
    found = _by_name(columns)
    if CPU in found and (start := next(filter(_START_LOOKALIKE.search, columns), None)):
        found.setdefault("start", start)
    return _lookalikes([name for name in columns if not _DESCRIPTION.search(name)]) | found


def _is_enough(found: dict[str, str]) -> bool:
    has_load = _is_load(found) and (CPU in found or MEMORY in found)
    return {"start", CPU} <= found.keys() or found.keys() >= _CHANGE_COLUMNS or has_load


def _is_load(found: dict[str, str]) -> bool:
    return {"time", "workload"} <= found.keys() and found.keys().isdisjoint(("start", "end", "duration", "replicas"))


def _has_metrics(columns: list[str]) -> bool:
    """A table of named metrics alone is told from an unrelated one by a column called workload."""
    return "workload" in columns and len(columns) > 2 and _is_load(_by_name(columns))


def _by_name(columns: list[str]) -> dict[str, str]:
    """The column for each of ours, by its name with or without a unit."""
    found = {}
    for ours, others in _NAMES.items():
        suffixes = ["", *(f"_{unit}" for unit in _UNITS.get(_MEASURES.get(ours, ""), ()))]
        spellings = (name + suffix for name in (ours, *others) for suffix in suffixes)
        if column := next((spelling for spelling in spellings if spelling in columns), None):
            found[ours] = column
    return found


def _lookalikes(columns: list[str]) -> dict[str, str]:
    """For each resource, a column whose name suggests it."""
    return {ours: name for ours, pattern in _LOOKALIKES.items() for name in columns if pattern.search(name)}


class Header:
    """The columns and units of one table. It refuses a table with a column that seems to matter and is not read."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        mapping = context.options["columns"].only(*_NAMES)
        given = mapping.value or {}
        ignored = [ours for ours, column in given.items() if column is False]
        mapping = mapping.holding({ours: column for ours, column in given.items() if ours not in ignored})
        mapped = {ours: _column(field) for ours, field in mapping.entries()}
        self.layout = _layout(context.streams[0], mapping, mapped)
        found = _by_name([name for name in self.layout.columns if name not in mapped.values()]) | mapped
        self.columns = {ours: column for ours, column in found.items() if ours not in ignored}
        """The table's name for each of our columns that it has."""
        self._refuse_unread_resources(ignored, is_mapped=bool(mapped or ignored))
        others = [name for name in self.layout.columns if name and name not in self.columns.values()]
        self.metrics = others if _is_load(self.columns) else []
        """The columns of named metrics."""
        if not self.has_changes:
            self._refuse_unread_times(ignored)
            self._refuse_counts(ignored)
        if not (_is_enough(self.columns) or self.metrics):
            raise mapping.error(f"the table needs {_NEEDED}")
        self.units = _units(context.options["units"], self.columns)
        self._report_columns()

    @cached_property
    def has_load(self) -> bool:
        """Each row is a sample of load."""
        return _is_load(self.columns)

    @cached_property
    def has_changes(self) -> bool:
        """Each row is a change of replicas."""
        return self.columns.keys() >= _CHANGE_COLUMNS

    def _refuse_unread_resources(self, ignored: list[str], *, is_mapped: bool) -> None:
        """Pods that lack one of their requests would fit on nodes that are too small."""
        unread = [name for name in self.layout.columns if name not in self.columns.values()]
        sizes = [name for name in unread if _SIZE.search(name) and not _OTHER_RESOURCE.search(name)]
        likely = {MEMORY: sizes[0]} if sizes and "start" in self.columns else {}
        for ours, column in (likely | _lookalikes(unread)).items():
            if ours not in self.columns and ours not in ignored:
                name = {CPU: "cpu or cpu_millicores", MEMORY: "memory_mib or memory_gib"}.get(ours, ours)
                advice = f"rename it to {name}, or set the trace's columns.{ours} to its name, or to false to ignore it"
                raise self._error(f"the column {column} looks like {ours}, but is not understood: {advice}")
        if not is_mapped and (other := next(filter(_OTHER_RESOURCE.search, unread), None)):
            advice = "remove it, or name the columns to read under the trace's `columns`"
            cause = f"the column {other} looks like a resource other than cpu, memory or gpu"
            raise self._error(f"{cause}: {advice}")

    def _refuse_unread_times(self, ignored: list[str]) -> None:
        """Without its end, a pod would stay for ever."""
        unread = [name for name in self.layout.columns if name not in self.columns.values()]
        if "start" not in self.columns and (column := next(filter(_START_LOOKALIKE.search, unread), None)):
            advice = "rename it to start, or set the trace's columns.start to its name"
            raise self._error(f"the column {column} looks like the start of a pod, but is not understood: {advice}")
        has_end = {"end", "duration"} & {*self.columns, *ignored}
        if not has_end and (column := next(filter(_END_LOOKALIKE.search, unread), None)):
            advice = "rename it to end or duration, or set the trace's columns.end to false to ignore it"
            raise self._error(f"the column {column} looks like the end of a pod, but is not understood: {advice}")

    def _refuse_counts(self, ignored: list[str]) -> None:
        if "replicas" not in ignored and (column := next(filter(_COUNT.fullmatch, self.layout.columns), None)):
            advice = "write a row for each, or set the trace's columns.replicas to false to ignore it"
            raise self._error(f"the column {column} looks like a number of pods, but a row is one pod: {advice}")

    def _error(self, cause: str) -> InputError:
        """An error about the header."""
        return self._context.streams[0].error(cause, self.layout.lines_before)

    def _report_columns(self) -> None:
        context = self._context
        known = (*self.columns.values(), *self.metrics)
        for column in (name for name in self.layout.columns if name and name not in known):
            context.notes.assumptions.add(f"{context.name}: columns that are not read", column)
        if "start" in self.columns and not {"end", "duration"} & self.columns.keys():
            context.notes.warnings.add(f"{context.name} has no end or duration, so its pods never leave")


def _column(field: Field) -> str:
    return f"column {field.integer(least=1)}" if type(field.value) is int else column_name(field.required().text())


def _layout(stream: Stream, mapping: Field, mapped: dict[str, str]) -> Layout:
    """Columns given by number are those of a file with no header, whose first row is the first with a number."""
    positions = [field.value for _, field in mapping.entries() if type(field.value) is int]
    if positions and len(positions) < len(mapped):
        raise mapping.error("give every column by name, or every column by number")
    if positions:
        found = find_first_row(
            stream, lambda cells: len(cells) >= max(positions) and any(cells[n - 1][:1].isdigit() for n in positions)
        )
    else:
        found = find_header(
            stream,
            lambda columns: (
                set(mapped.values()) <= set(columns)
                and (_is_enough(_candidates(columns) | mapped) or _has_metrics(columns))
            ),
        )
    if found is None:
        raise stream.error(
            f"no line near the top has {', '.join(mapped.values()) or 'the columns'}; it needs {_NEEDED}"
        )
    return found


def _units(section: Field, columns: dict[str, str]) -> dict[str, float | None]:
    """For each of our columns: the unit that `units` gives, or else the one that its header ends in."""
    given = {measure: _unit(measure, field) for measure, field in section.only(*_UNITS).entries()}
    return {
        ours: given.get(measure) or _UNITS[measure].get(columns.get(ours, "").rpartition("_")[2])
        for ours, measure in _MEASURES.items()
    }


def _unit(measure: str, field: Field) -> float:
    """By name, or as the amount that 1 stands for."""
    text = str(field.value)
    if text.lower() in _UNITS[measure]:
        return _UNITS[measure][text.lower()]
    unit = field.duration_ms() if measure == "time" else field.amount(measure)
    if not unit:
        raise field.error("must be more than 0")
    return unit
