"""The results of experiments: a JSON document each, with no events."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Select, insert, select

from sim.model.plain import Json
from sim.store.database import Database
from sim.store.model import exact_version
from sim.store.tables import results


class Results:
    """The stored results of one experiment, such as `sweep`."""

    def __init__(self, database: Database, experiment: str) -> None:
        self._database = database
        self._experiment = experiment
        self._documents = select(results.c.document).where(results.c.experiment == experiment)

    def add(self, document: Json, key: str | None = None) -> None:
        """This replaces any result with the same key. The default key is the time."""
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        row = {"key": key or now, "stored_at": now, "version": exact_version(), "document": json.dumps(document)}
        statement = insert(results).prefix_with("OR REPLACE").values(experiment=self._experiment, **row)
        self._database.write(lambda connection: connection.execute(statement))

    def get(self, key: str) -> Json | None:
        """None if there is no such result, or if other code stored it, since that may have simulated differently."""
        return self._first(self._documents.where(results.c.key == key, results.c.version == exact_version()))

    def latest(self) -> Json | None:
        return self._first(self._documents.order_by(results.c.stored_at.desc()).limit(1))

    def _first(self, query: Select[Any]) -> Json | None:
        text = None if self._database.is_blank else self._database.read(lambda connection: connection.scalar(query))
        try:
            document: Json | None = json.loads(text or "null")
        except ValueError:
            raise self._database.error(f"a stored result of {self._experiment} is damaged") from None
        return document
