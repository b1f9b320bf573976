"""karpsim's own CSV: a row a pod, a change of replicas or a sample of load. `columns` and `units` map other tables."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sim.inputs.fields import LARGEST_AMOUNT, Field
from sim.inputs.files.dates import parse_length
from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import CALENDAR_MS, Layout, Row, column_name, find_first_row, find_header, rows
from sim.inputs.limits import REPLICAS
from sim.inputs.traces.context import GPU, ReadContext, as_name, plain_shape, requests_of
from sim.inputs.traces.facts import Life, LoadSeen, WorkloadSeen
from sim.model.autoscalers import load_unit
from sim.model.errors import InputError
from sim.model.resources import CPU, MEMORY
from sim.model.units import HOUR, MIB, MINUTE, SECOND, parse_amount
from sim.model.values import Resources
from sim.model.workload_kinds import traits_of
from sim.model.workloads import Kind, Workload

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
_DATES_AS_NUMBERS = {
    "a spreadsheet's serial dates": (36_526, 73_051),
    "dates written as YYYYMMDD": (2000_01_01, 2099_12_31),
    "dates written as YYYYMMDDhh": (2000_01_01_00, 2099_12_31_23),
}
"""The range of each kind of number, for the years 2000 to 2099."""
_RESOURCES = {CPU: CPU, MEMORY: MEMORY, "gpu": GPU}
_KINDS: dict[str, Kind] = {"deployment": "Deployment", "statefulset": "StatefulSet", "rollout": "Rollout"}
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


def read(reading: ReadContext) -> Iterator[Life | WorkloadSeen | LoadSeen]:
    table = _Table(reading)
    is_load = _is_load(table.columns)
    loads: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for row in rows(reading.streams[0], table.layout):
        reading.rows += 1
        if is_load:
            table.add_load(row, loads)
        else:
            yield table.change(row) if table.columns.keys() >= _CHANGE_COLUMNS else table.life(row)
    table.refuse_dates_as_seconds()
    for (subject, name), samples in loads.items():
        yield LoadSeen(subject, name, tuple(samples), tuple(samples.values()))


class _Table:
    """The columns and units of one table, with which it turns each row into a pod or a change of replicas."""

    def __init__(self, reading: ReadContext) -> None:
        self._reading = reading
        mapping = reading.options["columns"].only(*_NAMES)
        given = mapping.value or {}
        ignored = [ours for ours, column in given.items() if column is False]
        mapping = mapping.holding({ours: column for ours, column in given.items() if ours not in ignored})
        mapped = {ours: _column(field) for ours, field in mapping.entries()}
        self.layout = _layout(reading.streams[0], mapping, mapped)
        found = _by_name([name for name in self.layout.columns if name not in mapped.values()]) | mapped
        self.columns = {ours: column for ours, column in found.items() if ours not in ignored}
        self._refuse_unread_resources(ignored, is_mapped=bool(mapped or ignored))
        others = [name for name in self.layout.columns if name and name not in self.columns.values()]
        self._metrics = others if _is_load(self.columns) else []
        """The columns of named metrics."""
        self._is_numeric: dict[str, bool] = {}
        if not self.columns.keys() >= _CHANGE_COLUMNS:
            self._refuse_unread_times(ignored)
            self._refuse_counts(ignored)
        if not (_is_enough(self.columns) or self._metrics):
            raise mapping.error(f"the table needs {_NEEDED}")
        self._units = _units(reading.options["units"], self.columns)
        self._report_columns()
        self._bare_times: tuple[float, float] | None = None
        """The least and the greatest of the times that were written as numbers with no unit."""

    def _refuse_unread_resources(self, ignored: list[str], *, is_mapped: bool) -> None:
        """Pods that lack one of their requests would fit on nodes that are too small."""
        unread = [name for name in self.layout.columns if name not in self.columns.values()]
        for ours, column in _lookalikes(unread).items():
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
        return self._reading.streams[0].error(cause, self.layout.lines_before)

    def refuse_dates_as_seconds(self) -> None:
        """Seconds from the start of a trace would hardly all fall within a range that dates fill."""
        for kind, (first, last) in _DATES_AS_NUMBERS.items():
            if self._bare_times and first <= self._bare_times[0] and self._bare_times[1] <= last:
                column = self.columns.get("start") or self.columns["time"]
                advice = "write dates as 2026-01-31 09:00; for seconds, add _seconds to their columns' names"
                cause = f"{column}: the times could be {kind}, or seconds: {advice}"
                raise self._reading.streams[0].error(cause, self.layout.lines_before + 1)

    def _report_columns(self) -> None:
        reading = self._reading
        known = (*self.columns.values(), *self._metrics)
        for column in (name for name in self.layout.columns if name and name not in known):
            reading.notes.assumptions.add(f"{reading.name}: columns that are not read", column)
        if "start" in self.columns and not {"end", "duration"} & self.columns.keys():
            reading.notes.warnings.add(f"{reading.name} has no end or duration, so its pods never leave")

    def life(self, row: Row) -> Life:
        start_ms, end_ms = self._time_ms(row, "start"), self._time_ms(row, "end")
        if end_ms is None and row.has(self.columns.get("duration", "")):
            if start_ms is None:
                raise row.error(self.columns["duration"], "needs a start")
            end_ms = start_ms + self._duration_ms(row)
            self._reading.covers(end_ms)
        _, namespace, app = self._workload(row)
        shape = self._reading.shapes.intern(plain_shape(namespace, app, self._requests(row)))
        name = as_name(self._text(row, "name")) or f"{app}-{self._reading.rows}"
        return Life(f"{namespace}/{name}", f"app/{namespace}/{app}", shape.id, start_ms, end_ms, row.line)

    def change(self, row: Row) -> WorkloadSeen:
        at_ms, replicas = self._time_ms(row, "time"), row.whole(self.columns["replicas"])
        if at_ms is None:
            raise row.error(self.columns["time"], "is empty")
        if replicas > REPLICAS.most:
            raise row.error(self.columns["replicas"], REPLICAS.exceeded)
        row.text(self.columns["workload"])  # refuses an empty one
        kind, namespace, app = self._workload(row)
        workload = None
        if row.has(self.columns.get(CPU, "")):
            controller = "ReplicaSet" if traits_of(kind).owns_replica_sets else kind
            shape = plain_shape(namespace, app, self._requests(row), controller=controller)
            workload = Workload(f"{namespace}/{app}", kind, shape, shape.id[:10])
        return WorkloadSeen(at_ms, f"{kind.lower()}/{namespace}/{app}", replicas, workload, rolled=False)

    def add_load(self, row: Row, loads: dict[tuple[str, str], dict[int, int]]) -> None:
        """An empty cell leaves that load as it was. A workload whose kind is not given may be of any kind."""
        at_ms = self._time_ms(row, "time")
        if at_ms is None:
            raise row.error(self.columns["time"], "is empty")
        stated = row.text(self.columns["workload"]).lower().partition("/")[0]
        kind, namespace, app = self._workload(row)
        subject = f"{stated if stated == kind.lower() else ''}/{namespace}/{app}"
        if self._text(row, "name"):
            subject = f"pod/{namespace}/{as_name(self._text(row, 'name'))}"
        amounts = {ours: self._amount(row, ours) for ours in (CPU, MEMORY) if row.has(self.columns.get(ours, ""))}
        is_long = {"metric", "value"} <= set(self._metrics)
        named = (
            {"value": row.text("metric")}
            if is_long
            else {one: one for one in self._metrics if self._has_numbers(row, one)}
        )
        amounts |= {name: (row.number(one) or 0) * load_unit(name) for one, name in named.items() if row.has(one)}
        for name, amount in amounts.items():
            if loads[subject, name].setdefault(at_ms, round(amount)) != round(amount):
                raise row.error(self.columns["time"], f"an earlier row gives another {name} for the same time")

    def _has_numbers(self, row: Row, column: str) -> bool:
        """A column whose first entry is no number holds remarks, and not a metric."""
        if column not in self._is_numeric and row.has(column):
            self._is_numeric[column] = row.cells[column].lstrip("+-.,")[:1].isdigit()
            if not self._is_numeric[column]:
                self._reading.notes.assumptions.add(f"{self._reading.name}: columns that are not read", column)
        return self._is_numeric.get(column, False)

    def _text(self, row: Row, ours: str) -> str:
        return row.cells[self.columns[ours]] if ours in self.columns else ""

    def _workload(self, row: Row) -> tuple[Kind, str, str]:
        """From [kind/][namespace/]name."""
        parts = self._text(row, "workload").split("/")
        kind = _KINDS[parts.pop(0).lower()] if len(parts) > 1 and parts[0].lower() in _KINDS else "Deployment"
        namespace = self._text(row, "namespace")
        if len(parts) == 2 and namespace in ("", parts[0]):
            namespace = parts.pop(0)
        return kind, as_name(namespace) or "default", as_name("/".join(parts)) or "pods"

    def _time_ms(self, row: Row, ours: str) -> int | None:
        column, reading = self.columns.get(ours, ""), self._reading
        time_ms = row.time_ms(column, self._units[ours]) if column else None
        if time_ms is None:
            return None
        if reading.span_ms and (reading.span_ms[0] < CALENDAR_MS) != (time_ms < CALENDAR_MS):
            raise row.error(column, "dates are mixed with times from the trace's start; leave an unknown time empty")
        if time_ms < CALENDAR_MS and not self._units[ours]:
            reading.assume("times are seconds (units.time)")
        if not self._units[ours] and row.is_number(column):
            number = row.number(column, least=-CALENDAR_MS) or 0
            least, greatest = self._bare_times or (number, number)
            self._bare_times = min(least, number), max(greatest, number)
        reading.covers(time_ms)
        return time_ms

    def _duration_ms(self, row: Row) -> int:
        column = self.columns["duration"]
        if row.is_number(column):
            return row.time_ms(column, self._units["duration"] or SECOND) or 0
        try:
            return min(parse_length(row.cells[column]), CALENDAR_MS - 1)
        except ValueError as error:
            raise row.error(column, str(error)) from None

    def _requests(self, row: Row) -> Resources:
        return requests_of({name: self._amount(row, ours) for ours, name in _RESOURCES.items() if ours in self.columns})

    def _amount(self, row: Row, ours: str) -> float:
        column, unit = self.columns[ours], self._units.get(ours)
        if not row.has(column):
            if ours != "gpu":
                row.check_request(column)
            return 0
        if not row.is_number(column):
            return _quantity(row, column, ours)
        number = row.number(column) or 0
        if ours == MEMORY and not unit and 0 < number < MIB:
            raise row.error(column, "has no unit: write 512Mi, name the column memory_mib, or give units.memory")
        return number * (unit or (1000 if ours == CPU else 1))


def _quantity(row: Row, column: str, resource: str) -> int:
    try:
        amount = parse_amount(resource, row.cells[column].replace(",", "."))
    except ValueError as error:
        raise row.error(column, str(error)) from None
    if not 0 <= amount <= LARGEST_AMOUNT:
        raise row.error(column, "is negative, or too large")
    return amount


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
