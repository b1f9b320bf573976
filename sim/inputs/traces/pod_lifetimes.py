"""Turns the lifetimes of pods, given in any order, into their arrivals and departures in order of time."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sim.inputs.traces.facts import Life
from sim.inputs.traces.sorting import Sorter
from sim.inputs.traces.window import Window
from sim.model.errors import InputError
from sim.model.timeline import Arrive, Depart
from sim.model.units import FOREVER


class _Row(NamedTuple):
    """A lifetime, as a row that sorts by its start."""

    start_ms: int
    member: str
    end_ms: int
    owner: str
    shape: str
    line: int


class PodLifetimes:
    """The lifetimes of the pods of one trace."""

    def __init__(self, file: str, dropped: Counter[str]) -> None:
        self._file = file
        self._dropped = dropped
        self._rows = Sorter(_Row)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, lifetime: Life) -> None:
        start_ms = -FOREVER if lifetime.start_ms is None else lifetime.start_ms
        end_ms = FOREVER if lifetime.end_ms is None else lifetime.end_ms
        if end_ms > start_ms:
            self._rows.add(_Row(start_ms, lifetime.member, end_ms, lifetime.owner, lifetime.shape, lifetime.line))
        else:
            self._dropped["pods that last no time" if end_ms == start_ms else "pods that end before they start"] += 1

    def actions(self, window: Window, suffix: str = "") -> Iterator[Arrive | Depart]:
        """At one instant, departures come first. The suffix keeps these pods apart from those of another trace."""
        departures: list[tuple[int, str]] = []
        lines: dict[str, int] = {}
        for row, member in self._members(window, suffix):
            at_ms = max(0, row.start_ms - window.from_ms)
            while departures and departures[0][0] <= at_ms:
                del lines[departures[0][1]]
                yield Depart(*heapq.heappop(departures))
            if member in lines:
                first, second = sorted([lines[member], row.line])
                raise InputError(f"the pod of line {first} has the same name at the same time", self._file, second)
            lines[member] = row.line
            yield Arrive(at_ms, member, row.owner, row.shape)
            if row.end_ms <= window.to_ms and row.end_ms < FOREVER:
                heapq.heappush(departures, (row.end_ms - window.from_ms, member))
        yield from (Depart(*departure) for departure in sorted(departures))

    def _members(self, window: Window, suffix: str) -> Iterator[tuple[_Row, str]]:
        for row in self._rows:
            if row.start_ms >= window.to_ms or row.end_ms <= window.from_ms:
                self._dropped["pods outside from and to"] += 1
            elif copies := window.copies((row.member, row.start_ms)):
                yield row, row.member + suffix
                yield from ((row, f"{row.member}{suffix}-copy{number}") for number in range(1, copies))
            else:
                self._dropped["pods left out by scale"] += 1
