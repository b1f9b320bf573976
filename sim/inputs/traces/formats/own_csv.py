"""karpsim's own CSV: a row a pod, or a row a change of replicas. `columns` and `units` map any other table to it."""

from collections.abc import Iterator

from sim.inputs.fields import LARGEST_AMOUNT, Field
from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import CALENDAR_MS, Layout, Row, column_name, find_first_row, find_header, rows
from sim.inputs.limits import REPLICAS
from sim.inputs.traces.facts import Life, WorkloadSeen
from sim.inputs.traces.reading import GPU, ReadContext, as_name, plain_shape, requests_of
from sim.model.resources import CPU, MEMORY
from sim.model.units import GIB, HOUR, MIB, MINUTE, SECOND, parse_amount, parse_duration
from sim.model.values import Resources
from sim.model.workloads import Kind, Workload

OPTIONS = ("columns", "units")

_NAMES = {
    "name": ("pod", "pod_name"),
    "namespace": (),
    "workload": ("owner", "app", "deployment"),
    "start": ("start_time", "created", "creation_time", "arrival"),
    "end": ("end_time", "deleted", "deletion_time", "departure"),
    "duration": (),
    "time": ("timestamp",),
    "replicas": (),
    "cpu": ("cpus", "cpu_request"),
    "memory": ("mem", "memory_request"),
    "gpu": ("gpus", "gpu_request"),
}
"""What else a header may call each column."""
_MEASURES = dict.fromkeys(("start", "end", "duration", "time"), "time") | {CPU: CPU, MEMORY: MEMORY}
_UNITS: dict[str, dict[str, float]] = {
    "time": {"us": 0.001, "ms": 1, "milliseconds": 1, "s": SECOND, "seconds": SECOND, "minutes": MINUTE, "hours": HOUR},
    CPU: {"m": 1, "milli": 1, "millicores": 1, "cores": 1000},
    MEMORY: {"bytes": 1, "mi": MIB, "mib": MIB, "gi": GIB, "gib": GIB, "mb": 10**6, "gb": 10**9},
}
_RESOURCES = {CPU: CPU, MEMORY: MEMORY, "gpu": GPU}
_KINDS: dict[str, Kind] = {"deployment": "Deployment", "statefulset": "StatefulSet"}
_NEEDED = "start and cpu for a row a pod, or time, workload and replicas for a row a change"


def recognises(stream: Stream) -> bool:
    return find_header(stream, lambda columns: _is_enough(_by_name(columns))) is not None


def _is_enough(found: dict[str, str]) -> bool:
    return {"start", CPU} <= found.keys() or {"time", "workload", "replicas"} <= found.keys()


def _by_name(columns: list[str]) -> dict[str, str]:
    """The column for each of ours, by its name with or without a unit."""
    found = {}
    for ours, others in _NAMES.items():
        suffixes = ["", *(f"_{unit}" for unit in _UNITS.get(_MEASURES.get(ours, ""), ()))]
        spellings = (name + suffix for name in (ours, *others) for suffix in suffixes)
        if column := next((spelling for spelling in spellings if spelling in columns), None):
            found[ours] = column
    return found


def read(reading: ReadContext) -> Iterator[Life | WorkloadSeen]:
    table = _Table(reading)
    for row in rows(reading.streams[0], table.layout):
        reading.rows += 1
        yield table.change(row) if "replicas" in table.columns else table.life(row)


class _Table:
    def __init__(self, reading: ReadContext) -> None:
        self._reading = reading
        mapping = reading.options["columns"].only(*_NAMES)
        mapped = {ours: _column(field) for ours, field in mapping.entries()}
        self.layout = _layout(reading.streams[0], mapping, mapped)
        self.columns = _by_name([name for name in self.layout.columns if name not in mapped.values()]) | mapped
        if not _is_enough(self.columns):
            raise mapping.error(f"the table needs {_NEEDED}")
        self._units = _units(reading.options["units"], self.columns)
        self._report_columns()

    def _report_columns(self) -> None:
        reading = self._reading
        for column in (name for name in self.layout.columns if name and name not in self.columns.values()):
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
            controller = "ReplicaSet" if kind == "Deployment" else kind
            shape = plain_shape(namespace, app, self._requests(row), controller=controller)
            workload = Workload(f"{namespace}/{app}", kind, shape, shape.id[:10])
        return WorkloadSeen(at_ms, f"{kind.lower()}/{namespace}/{app}", replicas, workload, rolled=False)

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
        reading.covers(time_ms)
        return time_ms

    def _duration_ms(self, row: Row) -> int:
        column = self.columns["duration"]
        if row.is_number(column):
            return row.time_ms(column, self._units["duration"] or SECOND) or 0
        try:
            return min(parse_duration(row.cells[column]), CALENDAR_MS - 1)
        except ValueError as error:
            raise row.error(column, str(error)) from None

    def _requests(self, row: Row) -> Resources:
        return requests_of({name: self._amount(row, ours) for ours, name in _RESOURCES.items() if ours in self.columns})

    def _amount(self, row: Row, ours: str) -> float:
        column, unit = self.columns[ours], self._units.get(ours)
        if not row.has(column):
            if ours != "gpu":
                row.warn_if_empty(column)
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
            stream, lambda columns: set(mapped.values()) <= set(columns) and _is_enough(_by_name(columns) | mapped)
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
