"""A run that is kept in memory."""

from collections.abc import Iterator
from dataclasses import replace

from sim.cloud.aws import MachineTable
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.state.log import Record
from sim.store.runs import RunInfo, Selection


class MemoryRun:
    """A run in memory. It is the `Recorder` while the run goes on, and the `RunData` afterwards."""

    def __init__(self, scenario: Scenario, machines: MachineTable | None, command: str | None = None) -> None:
        self.info = RunInfo.starting(scenario, command)
        self._scenario = scenario
        self._machines = machines
        self._records: list[Record] = []

    def add(self, record: Record) -> None:
        self._records.append(record)

    def finish(self, summary: Json) -> "MemoryRun":
        self.info = replace(self.info, status="finished", digest=summary["digest"], summary=summary)
        return self

    def scenario(self) -> Scenario:
        return self._scenario

    def machines(self) -> MachineTable | None:
        return self._machines

    def records(self, selection: Selection) -> Iterator[Record]:
        return filter(selection.holds, self._records)

    def record(self, seq: int) -> Record | None:
        return self._records[seq - 1] if 1 <= seq <= len(self._records) else None

    def last_record(self) -> Record | None:
        return self.record(len(self._records))
