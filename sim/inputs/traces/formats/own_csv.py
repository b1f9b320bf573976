"""karpsim's own CSV: a row a pod, a change of replicas or a sample of load. `columns` and `units` map other tables."""

from collections import defaultdict
from collections.abc import Iterator

from sim.inputs.fields import LARGEST_AMOUNT
from sim.inputs.files.dates import parse_length
from sim.inputs.files.tables import CALENDAR_MS, Row, rows
from sim.inputs.limits import REPLICAS
from sim.inputs.traces.context import GPU, ReadContext, as_name, plain_shape, requests_of
from sim.inputs.traces.facts import Life, LoadSeen, WorkloadSeen
from sim.inputs.traces.formats.own_csv_header import Header
from sim.model.autoscalers import load_unit
from sim.model.resources import CPU, MEMORY
from sim.model.units import MIB, SECOND, parse_amount
from sim.model.values import Resources
from sim.model.workload_kinds import traits_of
from sim.model.workloads import Kind, Workload

_DATES_AS_NUMBERS = {
    "a spreadsheet's serial dates": (36_526, 73_051),
    "dates written as YYYYMMDD": (2000_01_01, 2099_12_31),
    "dates written as YYYYMMDDhh": (2000_01_01_00, 2099_12_31_23),
}
"""The range of each kind of number, for the years 2000 to 2099."""
_RESOURCES = {CPU: CPU, MEMORY: MEMORY, "gpu": GPU}
_KINDS: dict[str, Kind] = {"deployment": "Deployment", "statefulset": "StatefulSet", "rollout": "Rollout"}


def read(context: ReadContext) -> Iterator[Life | WorkloadSeen | LoadSeen]:
    header = Header(context)
    table = _Table(context, header)
    loads: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for row in rows(context.streams[0], header.layout):
        context.rows += 1
        if header.has_load:
            table.add_load(row, loads)
        else:
            yield table.change(row) if header.has_changes else table.life(row)
    table.refuse_dates_as_seconds()
    for (subject, name), samples in loads.items():
        yield LoadSeen(subject, name, tuple(samples), tuple(samples.values()))


class _Table:
    """Turns each row of one table into a pod, a change of replicas or a sample of load."""

    def __init__(self, context: ReadContext, header: Header) -> None:
        self._context = context
        self._header = header
        self._columns = header.columns
        self._is_numeric: dict[str, bool] = {}
        self._bare_times: tuple[float, float] | None = None
        """The least and the greatest of the times that were written as numbers with no unit."""

    def refuse_dates_as_seconds(self) -> None:
        """Seconds from the start of a trace would hardly all fall within a range that dates fill."""
        for kind, (first, last) in _DATES_AS_NUMBERS.items():
            if self._bare_times and first <= self._bare_times[0] and self._bare_times[1] <= last:
                column = self._columns.get("start") or self._columns["time"]
                advice = "write dates as 2026-01-31 09:00; for seconds, add _seconds to their columns' names"
                cause = f"{column}: the times could be {kind}, or seconds: {advice}"
                raise self._context.streams[0].error(cause, self._header.layout.lines_before + 1)

    def life(self, row: Row) -> Life:
        start_ms, end_ms = self._time_ms(row, "start"), self._time_ms(row, "end")
        if end_ms is None and row.has(self._columns.get("duration", "")):
            if start_ms is None:
                raise row.error(self._columns["duration"], "needs a start")
            end_ms = start_ms + self._duration_ms(row)
            self._context.covers(end_ms)
        _, namespace, app = self._workload(row)
        shape = self._context.shapes.intern(plain_shape(namespace, app, self._requests(row)))
        name = as_name(self._text(row, "name")) or f"{app}-{self._context.rows}"
        return Life(f"{namespace}/{name}", f"app/{namespace}/{app}", shape.id, start_ms, end_ms, row.line)

    def change(self, row: Row) -> WorkloadSeen:
        at_ms, replicas = self._time_ms(row, "time"), row.whole(self._columns["replicas"])
        if at_ms is None:
            raise row.error(self._columns["time"], "is empty")
        if replicas > REPLICAS.most:
            raise row.error(self._columns["replicas"], REPLICAS.exceeded)
        row.text(self._columns["workload"])  # refuses an empty one
        kind, namespace, app = self._workload(row)
        workload = None
        if row.has(self._columns.get(CPU, "")):
            controller = "ReplicaSet" if traits_of(kind).owns_replica_sets else kind
            shape = plain_shape(namespace, app, self._requests(row), controller=controller)
            workload = Workload(f"{namespace}/{app}", kind, shape, shape.id[:10])
        return WorkloadSeen(at_ms, f"{kind.lower()}/{namespace}/{app}", replicas, workload, rolled=False)

    def add_load(self, row: Row, loads: dict[tuple[str, str], dict[int, int]]) -> None:
        """An empty cell leaves that load as it was. A workload whose kind is not given may be of any kind."""
        at_ms = self._time_ms(row, "time")
        if at_ms is None:
            raise row.error(self._columns["time"], "is empty")
        stated = row.text(self._columns["workload"]).lower().partition("/")[0]
        kind, namespace, app = self._workload(row)
        subject = f"{stated if stated == kind.lower() else ''}/{namespace}/{app}"
        if self._text(row, "name"):
            subject = f"pod/{namespace}/{as_name(self._text(row, 'name'))}"
        amounts = {ours: self._amount(row, ours) for ours in (CPU, MEMORY) if row.has(self._columns.get(ours, ""))}
        is_long = {"metric", "value"} <= set(self._header.metrics)
        named = (
            {"value": row.text("metric")}
            if is_long
            else {one: one for one in self._header.metrics if self._has_numbers(row, one)}
        )
        amounts |= {name: (row.number(one) or 0) * load_unit(name) for one, name in named.items() if row.has(one)}
        for name, amount in amounts.items():
            if loads[subject, name].setdefault(at_ms, round(amount)) != round(amount):
                raise row.error(self._columns["time"], f"an earlier row gives another {name} for the same time")

    def _has_numbers(self, row: Row, column: str) -> bool:
        """A column whose first entry is no number holds remarks, and not a metric."""
        if column not in self._is_numeric and row.has(column):
            self._is_numeric[column] = row.cells[column].lstrip("+-.,")[:1].isdigit()
            if not self._is_numeric[column]:
                self._context.notes.assumptions.add(f"{self._context.name}: columns that are not read", column)
        return self._is_numeric.get(column, False)

    def _text(self, row: Row, ours: str) -> str:
        return row.cells[self._columns[ours]] if ours in self._columns else ""

    def _workload(self, row: Row) -> tuple[Kind, str, str]:
        """From [kind/][namespace/]name."""
        parts = self._text(row, "workload").split("/")
        kind = _KINDS[parts.pop(0).lower()] if len(parts) > 1 and parts[0].lower() in _KINDS else "Deployment"
        namespace = self._text(row, "namespace")
        if len(parts) == 2 and namespace in ("", parts[0]):
            namespace = parts.pop(0)
        return kind, as_name(namespace) or "default", as_name("/".join(parts)) or "pods"

    def _time_ms(self, row: Row, ours: str) -> int | None:
        column, context = self._columns.get(ours, ""), self._context
        time_ms = row.time_ms(column, self._header.units[ours]) if column else None
        if time_ms is None:
            return None
        if context.span_ms and (context.span_ms[0] < CALENDAR_MS) != (time_ms < CALENDAR_MS):
            raise row.error(column, "dates are mixed with times from the trace's start; leave an unknown time empty")
        if time_ms < CALENDAR_MS and not self._header.units[ours]:
            context.assume("times are seconds (units.time)")
        if not self._header.units[ours] and row.is_number(column):
            number = row.number(column, least=-CALENDAR_MS) or 0
            least, greatest = self._bare_times or (number, number)
            self._bare_times = min(least, number), max(greatest, number)
        context.covers(time_ms)
        return time_ms

    def _duration_ms(self, row: Row) -> int:
        column = self._columns["duration"]
        if row.is_number(column):
            return row.time_ms(column, self._header.units["duration"] or SECOND) or 0
        try:
            return min(parse_length(row.cells[column]), CALENDAR_MS - 1)
        except ValueError as error:
            raise row.error(column, str(error)) from None

    def _requests(self, row: Row) -> Resources:
        amounts = {name: self._amount(row, ours) for ours, name in _RESOURCES.items() if ours in self._columns}
        return requests_of(amounts)

    def _amount(self, row: Row, ours: str) -> float:
        column, unit = self._columns[ours], self._header.units.get(ours)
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
