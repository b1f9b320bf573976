"""Reads runs from a database. Every read is a short transaction, so none holds up a writer."""

import json
import zlib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Row, Select, select

from sim.cloud.aws import MachineTable
from sim.model.scenario import Scenario
from sim.model.values import decoder
from sim.state.log import PAYLOAD_VERSION, Record
from sim.store.database import Database
from sim.store.runs import RunInfo, Selection
from sim.store.tables import events, inputs, runs

T = TypeVar("T")

_PAGE = 20_000
_MOST_SUBJECTS_IN_SQL = 500
_MOST_ID_DIGITS = 18
"""More could overflow SQLite's integers."""


def all_runs(database: Database) -> list["DatabaseRun"]:
    if database.is_blank:
        return []
    rows = database.read(lambda connection: connection.execute(select(runs).order_by(runs.c.id)).all())
    return [DatabaseRun(database, row) for row in rows]


def find_run(database: Database, wanted: int | str | None) -> "DatabaseRun":
    """The run with that id, or else the latest with that name. None asks for the latest of all."""
    text = None if wanted is None else str(wanted).encode(errors="replace").decode()
    if not database.is_blank:
        for query in _queries_for(text):
            if row := _first(database, query):
                return DatabaseRun(database, row)
    raise database.error("has no runs yet" if text is None else f"has no run {text}; `karpsim runs` lists them")


def _queries_for(id_or_name: str | None) -> Iterator[Select[Any]]:
    latest = select(runs).order_by(runs.c.id.desc()).limit(1)
    if id_or_name is None:
        yield latest
        return
    if id_or_name.isdecimal() and len(id_or_name) <= _MOST_ID_DIGITS:
        yield latest.where(runs.c.id == int(id_or_name))
    yield latest.where(runs.c.name == id_or_name)


class DatabaseRun:
    """A run that is stored in a database. Its inputs and events are read when they are asked for."""

    def __init__(self, database: Database, row: Row[Any]) -> None:
        columns = row._asdict()
        self._database = database
        self._scenario, self._machines = columns.pop("scenario"), columns.pop("machines")
        columns["version"], _, columns["model"] = str(row.version).partition("+")
        try:
            self.info = RunInfo(**{**columns, "summary": json.loads(row.summary or "null")})
        except ValueError:
            raise database.error(f"the summary of run {row.id} is damaged") from None
        self._events = select(*(events.c[name] for name in Record._fields)).where(events.c.run == row.id)

    def scenario(self) -> Scenario:
        return self._input(self._scenario, Scenario)

    def machines(self) -> MachineTable | None:
        return self._input(self._machines, MachineTable) if self._machines else None

    def records(self, selection: Selection) -> Iterator[Record]:
        self._check_version()
        query, subjects = self._events.where(events.c.at_ms <= selection.to_ms), selection.subjects
        if selection.from_ms:
            query = query.where(events.c.at_ms >= selection.from_ms)
        if selection.kinds is not None:
            query = query.where(events.c.kind.in_(selection.kinds))
        if subjects is not None and len(subjects) > _MOST_SUBJECTS_IN_SQL:
            return filter(selection.holds, self._paged(query))
        return self._paged(query if subjects is None else query.where(events.c.subject.in_(subjects)))

    def record(self, seq: int) -> Record | None:
        self._check_version()
        row = _first(self._database, self._events.where(events.c.seq == seq))
        return Record._make(row) if row else None

    def last_record(self) -> Record | None:
        row = _first(self._database, self._events.order_by(events.c.seq.desc()).limit(1))
        return Record._make(row) if row else None

    def _paged(self, query: Select[Any]) -> Iterator[Record]:
        page = self._page(query)
        yield from page
        while len(page) == _PAGE:
            page = self._page(query.where(events.c.seq > page[-1].seq))
            yield from page

    def _page(self, query: Select[Any]) -> list[Record]:
        page = query.order_by(events.c.seq).limit(_PAGE)
        rows = self._database.read(lambda connection: connection.execute(page).all())
        return [*map(Record._make, rows)]

    def _input(self, key: str, kind: type[T]) -> T:
        self._check_version()
        row = _first(self._database, select(inputs.c.data).where(inputs.c.hash == key))
        try:
            value: T = decoder(kind).decode(zlib.decompress(row.data if row else b""))
        except (zlib.error, TypeError, msgspec.DecodeError):
            raise self._database.error(f"the stored inputs of run {self.info.id} are damaged") from None
        return value

    def _check_version(self) -> None:
        if self.info.payload_version > PAYLOAD_VERSION:
            newer = f"run {self.info.id} was stored by a newer karpsim ({self.info.version})"
            raise self._database.error(f"{newer}; upgrade karpsim to read its events")


def _first(database: Database, query: Select[Any]) -> Row[Any] | None:
    return database.read(lambda connection: connection.execute(query).first())
