"""The part of a recording that is replayed, and at what multiple of its load."""

import math
from dataclasses import dataclass

from sim.inputs.fields import Field, parse_time
from sim.inputs.files.tables import CALENDAR_MS
from sim.model.seeded_random import SeededRandom
from sim.model.units import FOREVER

OPTIONS = ("from", "to", "scale")
_LARGEST_SCALE = 1000
_RANDOM = SeededRandom(0)
"""It does not use the run's seed, because runs that differ in seed must carry the same load."""


@dataclass(frozen=True)
class Window:
    """The part that is replayed, in the recording's own time. The run's time 0 is `from_ms`."""

    from_ms: int
    to_ms: int = FOREVER
    scale: float = 1

    def copies(self, subject: object) -> int:
        """How many of a pod there are. A fraction is its chance of one more."""
        whole = math.floor(self.scale)
        has_one_more = self.scale > whole and _RANDOM.fraction("scale", subject) < self.scale - whole
        return whole + 1 if has_one_more else whole

    def scaled(self, replicas: int) -> int:
        return max(1, math.floor(replicas * self.scale + 0.5)) if replicas else 0


def read_window(options: Field, origin_ms: int) -> Window:
    from_ms = _instant_ms(options["from"], origin_ms) if options["from"].given else origin_ms
    to_ms = _instant_ms(options["to"], origin_ms) if options["to"].given else FOREVER
    if to_ms <= from_ms:
        raise options["to"].error("must come after from, and after the trace begins")
    return Window(from_ms, to_ms, options["scale"].parsed(_scale) if options["scale"].given else 1)


def _instant_ms(field: Field, origin_ms: int) -> int:
    """A duration from the recording's start, or a date."""
    is_date = "-" in str(field.value)[1:]  # a leading minus is that of a duration
    if not is_date:
        return origin_ms + field.duration_ms()
    if origin_ms < CALENDAR_MS:
        raise field.error("the trace has no dates, so give a duration from its start, such as 2d")
    return field.parsed(parse_time)


def _scale(text: str) -> float:
    try:
        scale = float(text)
    except ValueError:
        scale = 0
    if not 0 < scale <= _LARGEST_SCALE:
        raise ValueError(f"must be a number above 0 and up to {_LARGEST_SCALE:,}, such as 0.1 or 2")
    return scale
