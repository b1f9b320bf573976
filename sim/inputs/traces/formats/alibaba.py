"""Alibaba's GPU traces, a row a pod: cluster-trace-gpu-v2023 (openb) and v2025 (recommendation serving)."""

from collections.abc import Iterator

from sim.inputs.fields import INT32
from sim.inputs.files.streams import Stream
from sim.inputs.files.tables import Layout, Row, find_header, rows
from sim.inputs.traces.context import GPU, ReadContext, as_name, plain_shape, requests_of
from sim.inputs.traces.facts import Life
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape, TopologySpreadConstraint
from sim.model.resources import CPU, MEMORY, STORAGE
from sim.model.selectors import Selector
from sim.model.units import GIB, MIB
from sim.model.values import Labels, Resources

_Requests = dict[str, tuple[str, int]]
"""For each column, its resource and unit."""

_IDENTIFYING_COLUMNS_2023 = {"name", "cpu_milli", "num_gpu", "gpu_milli"}
_REQUESTS_2023: _Requests = {"cpu_milli": (CPU, 1), "memory_mib": (MEMORY, MIB), "num_gpu": (GPU, 1)}
_IDENTIFYING_COLUMNS_2025 = {"instance_sn", "app_name"}
_REQUESTS_2025: _Requests = {
    "cpu_request": (CPU, 1000),
    "memory_request": (MEMORY, GIB),
    "disk_request": (STORAGE, GIB),
    "gpu_request": (GPU, 1),
}
_CAP = "max_instance_per_node"
_TIMES = ("creation_time", "deletion_time")


def recognises_2023(stream: Stream) -> bool:
    return find_header(stream, _IDENTIFYING_COLUMNS_2023.issubset) is not None


def recognises_2025(stream: Stream) -> bool:
    return find_header(stream, _IDENTIFYING_COLUMNS_2025.issubset) is not None


def read_2023(context: ReadContext) -> Iterator[Life]:
    layout = _layout(context, _IDENTIFYING_COLUMNS_2023, *_REQUESTS_2023)
    if missing := [column for column in _TIMES if column not in layout.columns]:
        context.notes.warnings.add(f"{context.name} has no {' or '.join(missing)}, so its pods are there throughout")
    for row in rows(context.streams[0], layout):
        if 0 < (row.number("gpu_milli") or 0) < 1000:
            context.assume("a pod that asks for part of a GPU takes a whole one")
        if row.has("gpu_spec"):
            context.notes.unmodelled.add("GPU models (gpu_spec), so any GPU will do", context.name)
        app = as_name(row.cells.get("qos", "").lower()) or "openb"
        yield _lifetime(context, row, "name", app, plain_shape("default", app, _requests(row, _REQUESTS_2023)))


def read_2025(context: ReadContext) -> Iterator[Life]:
    for row in rows(context.streams[0], _layout(context, _IDENTIFYING_COLUMNS_2025, *_REQUESTS_2025, _CAP, *_TIMES)):
        if row.number("rdma_request"):
            context.notes.unmodelled.add("RDMA requests, which are dropped", context.name)
        app, cap = as_name(row.text("app_name")), int(row.number(_CAP, least=-1) or -1)
        # With fewer domains than minDomains a spread's minimum is 0, so maxSkew caps each node.
        spreads = (
            (TopologySpreadConstraint(HOSTNAME, cap, Selector(Labels(app=app)), min_domains=INT32),) if cap > 0 else ()
        )
        shape = plain_shape("default", app, _requests(row, _REQUESTS_2025), spreads=spreads)
        yield _lifetime(context, row, "instance_sn", app, shape)


def _layout(context: ReadContext, identifying: set[str], *needed: str) -> Layout:
    stream = context.streams[0]
    layout = find_header(stream, identifying.issubset)
    assert layout is not None
    if missing := [column for column in needed if column not in layout.columns]:
        raise stream.error(f"this Alibaba trace should also have the columns {', '.join(missing)}", layout.lines_before)
    return layout


def _requests(row: Row, columns: _Requests) -> Resources:
    for column in columns:
        row.check_request(column)
    return requests_of({name: (row.number(column) or 0) * unit for column, (name, unit) in columns.items()})


def _lifetime(context: ReadContext, row: Row, name_column: str, app: str, shape: PodShape) -> Life:
    start_ms, end_ms = map(row.time_ms, _TIMES)
    context.rows += 1
    context.covers(start_ms, end_ms)
    member = f"default/{as_name(row.text(name_column))}"
    return Life(member, f"app/default/{app}", context.shapes.intern(shape).id, start_ms, end_ms, row.line)
