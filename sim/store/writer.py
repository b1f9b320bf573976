"""Writes a run to a database as it happens.

The stored events are always a prefix of the run's, and a run is `unfinished` until the last of them is committed.
"""

import contextlib
import hashlib
import json
import os
import threading
import zlib
from collections.abc import Iterator
from dataclasses import asdict

from sqlalchemy import Connection, delete, select, union, update
from sqlalchemy.dialects.sqlite import insert

from sim.cloud.aws import MachineTable
from sim.model.errors import InputError, LimitError
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.values import Value, encode
from sim.state.log import Record
from sim.store.database import Database, StoreError
from sim.store.model import exact_version
from sim.store.reader import DatabaseRun, find_run
from sim.store.runs import RunInfo
from sim.store.tables import events, inputs, results, runs

_COMMIT_EVERY_SECONDS = 0.4
_MOST_WAITING = 50_000
"""Past this many events the simulation waits for the disk, which bounds memory and the time that Ctrl-C takes."""
_FIELDS = len(Record._fields)
_ROWS_A_STATEMENT = 1000
"""Longer statements cost more to parse than they save."""


@contextlib.contextmanager
def recording(
    path: str | os.PathLike[str], scenario: Scenario, machines: MachineTable | None, command: str | None = None
) -> Iterator["RunWriter"]:
    """However the block ends, what was simulated is kept, unless the input turns out to be bad."""
    is_new = not os.path.lexists(path)
    database = Database(path, create=True)
    try:
        with database.shared():
            run_id = database.write(lambda connection: _begin(connection, scenario, machines, command))
            try:
                with contextlib.closing(RunWriter(database, run_id)) as writer:
                    yield writer
            except (KeyboardInterrupt, LimitError) as interruption:
                interruption.add_note(f"what was simulated is kept as run {run_id} of {database.name}")
                raise
    except (StoreError, LimitError):
        raise
    except InputError:
        database.write(lambda connection: _discard(connection, run_id))
        if is_new and database.read(_is_empty):
            database.path.unlink()
        raise


class RunWriter:
    """The `Recorder` that stores a run in a database.

    A thread commits on a timer, since the simulation may compute for a long time between two events.
    """

    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        self._waiting: list[object] = []
        """The fields of each event, end to end. Whole records would keep the garbage collector busy."""
        self._failure: Exception | None = None
        self._closing = False
        self._wake = threading.Event()
        self._committed = threading.Event()
        self._thread = threading.Thread(target=self._keep_committing, name="karpsim-writer", daemon=True)
        self._thread.start()

    def add(self, record: Record) -> None:
        self._waiting.extend(tuple(record))  # atomic for a plain tuple, so the thread never sees half an event
        if len(self._waiting) > _MOST_WAITING * _FIELDS and not self._failure:
            self._committed.clear()
            self._wake.set()
            self._committed.wait(_COMMIT_EVERY_SECONDS)
        if self._failure:
            raise self._failure

    def finish(self, summary: Json) -> DatabaseRun:
        self.close()
        ending = {"status": "finished", "digest": summary["digest"], "summary": json.dumps(summary)}
        statement = update(runs).where(runs.c.id == self._run_id).values(ending)
        self._database.write(lambda connection: connection.execute(statement))
        return find_run(self._database, self._run_id)

    def close(self) -> None:
        """Commit all that is waiting."""
        self._closing = True
        self._wake.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def _keep_committing(self) -> None:
        try:
            while not self._closing or self._waiting:
                if not self._closing:
                    self._wake.wait(_COMMIT_EVERY_SECONDS)
                    self._wake.clear()
                self._commit()
                self._committed.set()
        except StoreError as error:
            self._failure = self._database.error(f"{error.cause}; run {self._run_id} is kept, unfinished")
        except Exception as error:
            self._failure = error

    def _commit(self) -> None:
        if batch := tuple(self._waiting):
            del self._waiting[: len(batch)]
            self._database.write(lambda connection: _insert(connection, self._run_id, batch))


def _insert(connection: Connection, run_id: int, batch: tuple[object, ...]) -> None:
    """Many rows to a statement: `executemany` gives up the GIL for each row, and waits 5 ms to get it back."""
    row = f"({run_id}{', ?' * _FIELDS})"
    step = _ROWS_A_STATEMENT * _FIELDS
    for start in range(0, len(batch), step):
        values = batch[start : start + step]
        rows = ",".join([row] * (len(values) // _FIELDS))
        connection.exec_driver_sql(f"INSERT INTO events (run, {', '.join(Record._fields)}) VALUES {rows}", values)


def _begin(connection: Connection, scenario: Scenario, machines: MachineTable | None, command: str | None) -> int:
    row = asdict(RunInfo.starting(scenario, command))
    row["version"] = exact_version()
    del row["model"]  # it is stored as a part of the version
    row |= {"scenario": _keep(connection, scenario), "machines": machines and _keep(connection, machines)}
    return connection.execute(insert(runs).values(row)).lastrowid


def _keep(connection: Connection, value: Value) -> str:
    """Store an input once, however many runs use it."""
    data = encode(value)
    key = hashlib.sha256(data).hexdigest()
    connection.execute(insert(inputs).values(hash=key, data=zlib.compress(data, 3)).on_conflict_do_nothing())
    return key


def _discard(connection: Connection, run_id: int) -> None:
    connection.execute(delete(events).where(events.c.run == run_id))
    connection.execute(delete(runs).where(runs.c.id == run_id))
    in_use = union(select(runs.c.scenario), select(runs.c.machines).where(runs.c.machines.is_not(None)))
    connection.execute(delete(inputs).where(inputs.c.hash.not_in(in_use)))


def _is_empty(connection: Connection) -> bool:
    """Another process may have stored a run or a result since this one made the file."""
    return not any(connection.execute(select(table).limit(1)).first() for table in (runs, results))
