"""A quantity that holds its value between changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise


@dataclass(slots=True)
class Steps:
    """A step function of time that starts at 0.

    Only the last value of an instant is kept, so a pod that is bound at once was never pending.
    """

    times_ms: list[int] = field(default_factory=lambda: [0])
    values: list[int] = field(default_factory=lambda: [0])

    def set(self, at_ms: int, value: int) -> None:
        if at_ms == self.times_ms[-1]:
            self.values[-1] = value
        elif value != self.values[-1]:
            self.times_ms.append(at_ms)
            self.values.append(value)

    def add(self, at_ms: int, change: int) -> None:
        self.set(at_ms, self.values[-1] + change)

    @property
    def last(self) -> int:
        return self.values[-1]

    @property
    def peak(self) -> int:
        return max(self.values)

    def at(self, at_ms: int) -> int:
        return self.values[bisect_right(self.times_ms, at_ms) - 1]

    def between(self, from_ms: int, to_ms: int) -> "Steps":
        start = bisect_right(self.times_ms, from_ms)
        end = bisect_right(self.times_ms, to_ms)
        return Steps([from_ms, *self.times_ms[start:end]], self.values[start - 1 : end])

    def area(self, end_ms: int) -> int:
        """Value times milliseconds."""
        spans = pairwise([*self.times_ms, end_ms])
        return sum(value * (until - since) for value, (since, until) in zip(self.values, spans, strict=True))

    def thinned(self, slices: int) -> "Steps":
        """At most three points for each slice of time: its lowest, highest and last. No peak is lost, however short."""
        if len(self.values) <= 3 * slices:
            return self
        kept = sorted({0, *self._extremes(slices)})
        return Steps([self.times_ms[index] for index in kept], [self.values[index] for index in kept])

    def _extremes(self, slices: int) -> Iterator[int]:
        first_ms = self.times_ms[0]
        width_ms = (self.times_ms[-1] - first_ms) // slices + 1
        edges = [bisect_left(self.times_ms, first_ms + number * width_ms) for number in range(slices + 1)]
        for start, end in pairwise(edges):
            if part := self.values[start:end]:
                yield from (start + part.index(min(part)), start + part.index(max(part)), end - 1)
