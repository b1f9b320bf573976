"""Periods of time, and how long they last together."""

from collections.abc import Iterable

Period = tuple[int, int]
"""From when and until when, in milliseconds."""


def merged(periods: Iterable[Period]) -> list[Period]:
    """The same time in order, as periods that neither touch nor are empty."""
    found: list[Period] = []
    for from_ms, to_ms in sorted(periods):
        if found and from_ms <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], to_ms)
        elif from_ms < to_ms:
            found.append((from_ms, to_ms))
    return found


def length_ms(periods: Iterable[Period]) -> int:
    return sum(to_ms - from_ms for from_ms, to_ms in merged(periods))


class Periods:
    """The periods in which some condition held."""

    def __init__(self) -> None:
        self.since_ms: int | None = None
        """When it last began to hold, if it still does."""
        self._ended: list[Period] = []

    def note(self, now_ms: int, holds: bool) -> None:
        if holds and self.since_ms is None:
            self.since_ms = now_ms
        elif not holds and self.since_ms is not None:
            self._ended.append((self.since_ms, now_ms))
            self.since_ms = None

    def until(self, end_ms: int) -> list[Period]:
        return self._ended if self.since_ms is None else [*self._ended, (self.since_ms, end_ms)]
