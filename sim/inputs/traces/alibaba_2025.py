"""Alibaba's 2025 trace of recommendation serving (cluster-trace-gpu-v2025): a row an instance."""

import functools
import math
from collections.abc import Iterator

from sim.inputs.fields import INT32
from sim.inputs.files.sources import Source
from sim.inputs.kinds.shapes import tolerating_devices
from sim.inputs.traces.replay import Life, Replay
from sim.inputs.traces.tables import Row, find_header, rows
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape, Spread
from sim.model.resources import CPU, MEMORY, PODS, STORAGE
from sim.model.selectors import Selector
from sim.model.timeline import AnyAction
from sim.model.units import GIB, MIB, SECOND
from sim.model.values import Labels, Resources

_SIGNS = ("instance_sn", "app_name")
_REQUESTS = {
    "cpu_request": (CPU, 1000),
    "memory_request": (MEMORY, GIB),
    "disk_request": (STORAGE, GIB),
    "gpu_request": ("nvidia.com/gpu", 1),
}
_CAP = "max_instance_per_node"
_COLUMNS = (*_REQUESTS, _CAP, "creation_time", "deletion_time")


def recognises(source: Source) -> bool:
    return find_header(source, _SIGNS) is not None


def read(replay: Replay) -> Iterator[AnyAction]:
    return replay.actions(_lives(replay))


def _lives(replay: Replay) -> Iterator[Life]:
    header = find_header(replay.source, _SIGNS)
    assert header is not None
    if missing := [column for column in _COLUMNS if column not in header.columns]:
        raise replay.source.error(f"an Alibaba 2025 trace also has the columns {', '.join(missing)}", header.line)
    seen: dict[str, int] = {}
    for row in rows(replay.source, header):
        name, app = row.text("instance_sn"), row.text("app_name")
        if seen.setdefault(name, row.line) != row.line:
            raise row.error("instance_sn", f"is the same as on line {seen[name]}")
        if row.number("rdma_request"):
            replay.source.notes.unmodelled.add(
                "RDMA requests, which are dropped", replay.source.name.rpartition("/")[2]
            )
        start, end = row.number("creation_time"), row.number("deletion_time")
        shape = _shape(app, _requests(row), int(row.number(_CAP, least=-1) or -1))
        end_ms = None if end is None else round(end * SECOND)
        yield Life(f"default/{name}", f"app/default/{app}", shape, round((start or 0) * SECOND), end_ms)


def _requests(row: Row) -> Resources:
    for column in (column for column in _REQUESTS if not row.cells[column]):
        row.source.notes.warnings.add(f"{row.source.name}: an empty {column} is read as 0", f"line {row.line}")
    # Rounding first keeps the noise of a float from adding a unit.
    amounts = {
        name: math.ceil(round((row.number(column) or 0) * unit, 3)) for column, (name, unit) in _REQUESTS.items()
    }
    return Resources({name: amount for name, amount in amounts.items() if amount} | {PODS: 1})


@functools.lru_cache(maxsize=4096)
def _shape(app: str, requests: Resources, cap: int) -> PodShape:
    labels = Labels({"app": app})
    # With fewer domains than minDomains a spread's minimum is 0, so maxSkew caps each node.
    spreads = (Spread(HOSTNAME, cap, Selector(labels), min_domains=INT32),) if cap > 0 else ()
    scored = (requests.get(CPU, 100), requests.get(MEMORY, 200 * MIB))
    return tolerating_devices(PodShape("default", labels, requests, scored, spreads=spreads, controller="App"))
