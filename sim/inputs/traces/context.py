"""What the reader of a format is given, and what it counts as it goes."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.requests import SCORED_IF_MISSING
from sim.inputs.kinds.shapes import Shapes, tolerating_devices
from sim.model.errors import InputError
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY, PODS
from sim.model.units import SECOND
from sim.model.values import Labels, Resources

GPU = "nvidia.com/gpu"
_NOT_IN_A_NAME = re.compile(r"[^\w.-]")


@dataclass
class ReadContext:
    """The files and options of one recording, and what its reader has found out so far."""

    streams: list[Stream]
    """The parts of one recording, in order."""
    options: Field
    shapes: Shapes
    """Every shape that a fact names."""
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    span_ms: tuple[int, int] | None = None
    quiet_until_ms: int | None = None
    """The time of the first change, in a recording that opens by listing what exists."""
    own_cpu: dict[str, float] = field(default_factory=dict)
    """The CPU of each shape in the trace's own unit, where that is not the core."""
    incomplete: list[str] = field(default_factory=list)
    """Sentences that say what the recording lacks."""
    may_be_empty: bool = False
    """Whether having no facts is a valid state of this recording, and not a sign that it was misread."""

    @property
    def name(self) -> str:
        more = len(self.streams) - 1
        return self.streams[0].name.rpartition("/")[2] + (f" and {more} more" if more else "")

    @property
    def notes(self) -> Diagnostics:
        return self.streams[0].notes

    def covers(self, *times_ms: int | None) -> None:
        """Widen the span of the recording to hold these times."""
        for time_ms in times_ms:
            if time_ms is None:
                continue
            if self.span_ms is None:
                self.span_ms = time_ms, time_ms
            elif not self.span_ms[0] <= time_ms <= self.span_ms[1]:
                self.span_ms = min(self.span_ms[0], time_ms), max(self.span_ms[1], time_ms)

    def assume(self, assumption: str) -> None:
        self.notes.assumptions.add(f"{self.name}: {assumption}")

    def nothing_replayed(self, cause: str) -> InputError:
        return self.streams[0].error(f"nothing in the trace can be replayed, because {cause}")

    def report_incomplete(self, stream: Stream, cause: str) -> None:
        self.add_incomplete(incomplete_sentence(stream, cause))

    def add_incomplete(self, sentence: str) -> None:
        if sentence not in self.incomplete:
            self.incomplete.append(sentence)
            self.notes.incomplete.add(sentence)
            self.notes.warnings.add(sentence)


def incomplete_sentence(stream: Stream, cause: str) -> str:
    return f"{stream.name.rpartition('/')[2]} is incomplete: {cause}"


def as_name(text: str) -> str:
    """Replaces the characters that cannot be in a part of a key."""
    return _NOT_IN_A_NAME.sub("-", text)


def requests_of(amounts: dict[str, float]) -> Resources:
    """Rounds each amount up, as Kubernetes does, but ignores the rounding error of a float."""
    whole = {name: math.ceil(round(amount, 3)) for name, amount in amounts.items()}
    return Resources({name: amount for name, amount in whole.items() if amount} | {PODS: 1})


@functools.lru_cache(maxsize=65536)
def plain_shape(namespace: str, app: str, requests: Resources, **more: Any) -> PodShape:
    """The shape of a pod of which a trace has the requests, and not the spec."""
    scored = requests.get(CPU, SCORED_IF_MISSING[CPU]), requests.get(MEMORY, SCORED_IF_MISSING[MEMORY])
    labels = Labels({"app": app} if app else {})
    return tolerating_devices(PodShape(namespace, labels, requests, scored, **{"controller": "App", **more}))


def date_of(time_ms: int) -> str:
    return f"{datetime.fromtimestamp(min(time_ms // SECOND, 10**11), UTC):%Y-%m-%dT%H:%M:%SZ}"
