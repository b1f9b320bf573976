"""What is kept of a run, wherever it is kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from sim.cloud.aws import MachineTable
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.units import FOREVER
from sim.state.log import PAYLOAD_VERSION, Record
from sim.store.model import model_id
from sim.version import VERSION


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run without reading its inputs or its events."""

    id: int | None
    """It is None for a run in memory."""
    name: str
    seed: int
    started_at: str
    command: str | None = None
    version: str = VERSION
    payload_version: int = PAYLOAD_VERSION
    status: str = "unfinished"
    digest: str | None = None
    summary: Json | None = None
    model: str = field(default_factory=model_id)
    """The id of the code that simulated it. It is empty for a run of karpsim 0.1."""

    @classmethod
    def starting(cls, scenario: Scenario, command: str | None) -> "RunInfo":
        return cls(None, scenario.name, scenario.seed, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", command)


@dataclass(frozen=True)
class Selection:
    """Which events to read. None selects all, and both ends of the time are included."""

    kinds: frozenset[str] | None = None
    subjects: frozenset[str] | None = None
    from_ms: int = 0
    to_ms: int = FOREVER

    def holds(self, record: Record) -> bool:
        return (
            self.from_ms <= record.at_ms <= self.to_ms
            and (self.kinds is None or record.kind in self.kinds)
            and (self.subjects is None or record.subject in self.subjects)
        )


class RunData(Protocol):
    """The inputs and events of a run, in memory or in a database."""

    @property
    def info(self) -> RunInfo: ...

    def scenario(self) -> Scenario: ...

    def machines(self) -> MachineTable | None: ...

    def records(self, selection: Selection) -> Iterator[Record]: ...

    def record(self, seq: int) -> Record | None: ...

    def last_record(self) -> Record | None: ...


class Recorder(Protocol):
    """The place to which a run sends its events as they happen, and then its summary."""

    def add(self, record: Record) -> None: ...

    def finish(self, summary: Json) -> RunData: ...
