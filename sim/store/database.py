"""One SQLite file: whether it is ours, and transactions on it that wait for other processes.

While a run is being written the file has a write-ahead log, so that readers and writers do not block one another.
The last process to leave folds the log back in, since only then is it one file that a read-only folder can serve.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from sim.model.errors import InputError
from sim.store import tables

T = TypeVar("T")

PATIENCE_SECONDS = 120.0
_OLDEST_SQLITE = (3, 32)
"""An older one takes only 999 values in a statement, which is too few for the writer's batches."""
_PAUSE_SECONDS = 0.02
_NOT_OURS = "not a karpsim database, so it is left alone; name another file with --db"


class StoreError(InputError):
    """The database cannot be used: it is not ours, or is damaged, locked, read-only or out of space."""


class Database:
    """A karpsim database file. It holds no connection between calls, so there is nothing to close."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.name = os.fspath(path)
        self.path = Path(os.path.realpath(path))
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise self.error(f"karpsim needs SQLite 3.32 or later, and this Python has {sqlite3.sqlite_version}")
        self._check_place(create)
        self._options = "mode=rwc" if create else "mode=rw"
        if not create and self._is_frozen():
            self._options = "immutable=1"
        self._engine = create_engine("sqlite://", creator=self._open, poolclass=NullPool)
        revision = self.read(self._revision)
        if revision != tables.REVISIONS[-1] and (revision or create):
            self._upgrade()
        if not create:
            self.tidy()  # after a writer that was killed

    @property
    def is_blank(self) -> bool:
        """Whether it has no tables yet. Only a writer makes them."""
        return self.read(self._revision) is None

    def read(self, work: Callable[[Connection], T]) -> T:
        return self._patiently(lambda: self._transact("BEGIN", work))

    def write(self, work: Callable[[Connection], T]) -> T:
        return self._patiently(lambda: self._transact("BEGIN IMMEDIATE", work))

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        """Keep the file in write-ahead mode for the length of the block."""
        try:
            with self._patiently(self._engine.connect) as anchor:
                self._patiently(lambda: anchor.exec_driver_sql("PRAGMA journal_mode = WAL").all())
                # The mode cannot be changed under a connection that has read.
                self._patiently(lambda: anchor.exec_driver_sql("SELECT count(*) FROM sqlite_master").all())
                yield
        finally:
            self.tidy(attempts=4)

    def tidy(self, attempts: int = 1) -> None:
        """Leave write-ahead mode. This fails, harmlessly, while another process has the file open."""
        for attempt in range(attempts):
            time.sleep(attempt * _PAUSE_SECONDS)
            with contextlib.suppress(DBAPIError), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE").all()
                return

    def error(self, cause: str) -> StoreError:
        return StoreError(cause, self.name)

    def _check_place(self, create: bool) -> None:
        try:
            if self.path.exists() and not self.path.is_file():
                raise self.error("is not a file, so it cannot be a database")
            if self.path.exists() and self.path.stat().st_size == 1:  # SQLite would take one byte for an empty file
                raise self.error(_NOT_OURS)
            if not create and not self.path.exists():
                raise self.error("no such database; `karpsim run` makes one, and --db names another")
            if not self.path.parent.is_dir():
                raise self.error("its folder does not exist")
        except OSError as error:
            raise self.error(f"cannot be opened: {error.strerror}") from None

    def _is_frozen(self) -> bool:
        """Whether it is in write-ahead mode in a read-only folder, where SQLite opens it only as `immutable`."""
        if os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists():
            return False
        try:
            with contextlib.closing(self._open()) as connection:
                connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return _code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
        return False

    def _open(self) -> sqlite3.Connection:
        # SQLite's own wait is kept short because Ctrl-C cannot interrupt it. We begin transactions ourselves.
        return sqlite3.connect(f"{self.path.as_uri()}?{self._options}", uri=True, timeout=0.05, isolation_level=None)

    def _transact(self, begin: str, work: Callable[[Connection], T]) -> T:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            return work(connection)

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """Tries again while another process holds the lock. Any other failure becomes a StoreError."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return attempt()
            except DBAPIError as error:
                code = _code(error.orig)
                if code not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL) or time.monotonic() > deadline:
                    raise self.error(_NOT_OURS if code == sqlite3.SQLITE_NOTADB else str(error.orig)) from None
            time.sleep(_PAUSE_SECONDS)

    def _revision(self, connection: Connection) -> str | None:
        """The file's format, or None if it is empty. A file that cannot be upgraded is refused."""
        owner = connection.exec_driver_sql("PRAGMA application_id").scalar()
        if not owner and not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():
            return None
        if owner != tables.APPLICATION_ID:
            raise self.error(_NOT_OURS)
        revision = str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        if revision not in tables.REVISIONS:
            raise self.error(f"made by a newer karpsim (format {revision}), so it is left alone; upgrade karpsim")
        return revision

    def _upgrade(self) -> None:
        from sim.store.migrate import upgrade

        def upgrade_if_still_needed(connection: Connection) -> None:
            if self._revision(connection) != tables.REVISIONS[-1]:
                upgrade(connection)

        self.write(upgrade_if_still_needed)


def _code(error: BaseException | None) -> int:
    """SQLite's primary result code."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
