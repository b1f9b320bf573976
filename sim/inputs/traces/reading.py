"""What the reader of a format is given, and what it counts as it goes."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.requests import SCORED_IF_MISSING
from sim.inputs.kinds.shapes import Shapes, tolerating_devices
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY, PODS
from sim.model.values import Labels, Resources

GPU = "nvidia.com/gpu"
_NOT_IN_A_NAME = re.compile(r"[^\w.-]")


@dataclass
class ReadContext:
    streams: list[Stream]
    """The parts of one recording, in order."""
    options: Field
    shapes: Shapes
    """Every shape that a fact names."""
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    span_ms: tuple[int, int] | None = None
    quiet_until_ms: int | None = None
    """For a recording that opens with the state of things: when that first changes."""
    own_cpu: dict[str, float] = field(default_factory=dict)
    """The CPU of each shape in the trace's own unit, where that is not the core."""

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


def as_name(text: str) -> str:
    """Safe to be a part of a key."""
    return _NOT_IN_A_NAME.sub("-", text)


def requests_of(amounts: dict[str, float]) -> Resources:
    """Rounded up, as Kubernetes does, but not for the noise of a float."""
    whole = {name: math.ceil(round(amount, 3)) for name, amount in amounts.items()}
    return Resources({name: amount for name, amount in whole.items() if amount} | {PODS: 1})


@functools.lru_cache(maxsize=65536)
def plain_shape(namespace: str, app: str, requests: Resources, **more: Any) -> PodShape:
    """For a trace that has a pod's requests, and not its spec."""
    scored = requests.get(CPU, SCORED_IF_MISSING[CPU]), requests.get(MEMORY, SCORED_IF_MISSING[MEMORY])
    labels = Labels({"app": app} if app else {})
    return tolerating_devices(PodShape(namespace, labels, requests, scored, **{"controller": "App", **more}))
