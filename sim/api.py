"""The Python API. The commands are a thin layer over it.

The engine and SQLAlchemy are slow to load, so each is imported by the functions that need it.
"""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from sim.analysis.history import StoredRun
from sim.analysis.plan import PARTS, Part, Plan, cluster_as_given, plan_of
from sim.collector import collector_slowed
from sim.inputs import load
from sim.model.errors import InputError
from sim.model.scenario import Scenario

if TYPE_CHECKING:
    from sim.store.database import Database

__all__ = ["Runs", "load", "open", "plan", "run"]


def run(
    scenario: Scenario,
    db: str | os.PathLike[str] | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
    command: str | None = None,
) -> StoredRun:
    """Simulate, keeping every event in the database `db`, or in memory if that is None.

    `progress` gets the simulated time and the expected end, in milliseconds. `command` is stored with the run.
    """
    from sim import runner
    from sim.analysis.finding_groups import condensed

    _require_scenario(scenario)
    return runner.run(scenario, db, progress=progress, command=command, revise=condensed)


def plan(scenario: Scenario, expand: bool = True, only: Part | None = None) -> Plan:
    """What each controller would decide now. Without `expand`, every object is taken exactly as given."""
    _require_scenario(scenario)
    if only not in (None, *PARTS):
        raise InputError(f"`only` must be one of {', '.join(PARTS)}")
    with collector_slowed():
        if not expand:
            return plan_of(scenario, cluster_as_given(scenario), only)
        from sim import engine

        return plan_of(scenario, engine.expand(scenario), only)


def open(db: str | os.PathLike[str]) -> "Runs":
    """The runs in a database. There is nothing to close."""
    from sim.store.database import Database

    return Runs(Database(db))


class Runs:
    """The runs in a database. Iterating gives the oldest first."""

    def __init__(self, database: "Database") -> None:
        self._database = database

    def __iter__(self) -> Iterator[StoredRun]:
        from sim.store.reader import all_runs

        return map(StoredRun, all_runs(self._database))

    def run(self, id_or_name: int | str | None = None) -> StoredRun:
        """The run with that id, or the latest with that name. The default is the latest of all."""
        from sim.store.reader import find_run

        return StoredRun(find_run(self._database, id_or_name))


def _require_scenario(scenario: object) -> None:
    if not isinstance(scenario, Scenario):
        raise InputError(f"expected a Scenario, which sim.load makes, but got a {type(scenario).__name__}")
