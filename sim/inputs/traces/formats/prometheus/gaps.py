"""Tells a gap in the scrapes of a series from a time at which there was nothing to scrape."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from sim.inputs.traces.formats.prometheus.replies import Curve, Reply

_MOST_MISSED = 2
"""So many samples in a row may be missing only because scrapes failed."""


def long_silence_ms(reply: Reply) -> int:
    """The longest time for which the whole reply has no sample, or 0 if that is only a gap."""
    longest_ms = max((to_ms - from_ms for from_ms, to_ms in pairwise(sorted(reply.times_ms))), default=0)
    return longest_ms if reply.step_ms and longest_ms > (_MOST_MISSED + 1) * reply.step_ms else 0


class Coverage:
    """The times at which a series could have had a sample. Those at which the replies are silent are not among them."""

    def __init__(self, own: frozenset[Reply], alike: Iterable[Reply]) -> None:
        """As for a `Presence`, another reply for the same time may be of another namespace, and does not count."""
        others = [
            reply
            for reply in alike
            if all(reply.last_ms <= one.first_ms or reply.first_ms >= one.last_ms for one in own)
        ]
        self._times_ms = sorted({at_ms for reply in (*own, *others) for at_ms in reply.times_ms})
        self._step_ms = max(reply.step_ms for reply in own)

    def bridged(self, curve: Curve, *, however_long: bool = False) -> Curve:
        """The curve, with each amount held through the gap in its scrapes that follows it."""
        held = {
            self._times_ms[index]: amount
            for amount, missed in self._holes(curve)
            if however_long or self._certain_ms(missed) is None
            for index in missed
        }
        return Curve.of(curve.samples() | held) if held else curve

    def absences_ms(self, curve: Curve) -> tuple[tuple[int, int], ...]:
        """For each absence that is too long for a gap, its first time and the time at which that becomes certain."""
        if not curve.times_ms:
            return ()
        before = range(bisect_left(self._times_ms, curve.times_ms[0]))
        after = range(bisect_right(self._times_ms, curve.times_ms[-1]), len(self._times_ms))
        stretches = before, *(missed for _, missed in self._holes(curve)), after
        return tuple((self._times_ms[one[0]], at_ms) for one in stretches if (at_ms := self._certain_ms(one)))

    def _holes(self, curve: Curve) -> Iterator[tuple[float, range]]:
        """Each amount that is followed by missing samples and then by another, with the indexes of their times."""
        own_ms = curve.times_ms
        if not own_ms or len(self._between(own_ms[0], own_ms[-1])) == len(own_ms) - 2:
            return
        for amount, (from_ms, to_ms) in zip(curve.amounts, pairwise(own_ms), strict=False):
            if to_ms - from_ms >= 2 * self._step_ms:
                yield amount, self._between(from_ms, to_ms)

    def _between(self, from_ms: int, to_ms: int) -> range:
        return range(bisect_right(self._times_ms, from_ms), bisect_left(self._times_ms, to_ms))

    def _certain_ms(self, missed: range) -> int | None:
        """The steps count too, because raw samples of different series are not at the same times."""
        if not missed:
            return None
        later = bisect_left(self._times_ms, self._times_ms[missed.start] + _MOST_MISSED * self._step_ms)
        index = max(later, missed.start + _MOST_MISSED)
        return self._times_ms[index] if index in missed else None
