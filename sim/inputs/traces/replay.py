"""What the readers of traces share: the window to replay, and the count of what is dropped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sim.inputs.fields import Field
from sim.inputs.files.sources import Source
from sim.inputs.kinds.shapes import Shapes
from sim.model.pods import PodShape
from sim.model.timeline import AnyAction, Arrive, Depart


class Life(NamedTuple):
    """A pod is alive from its start until just before its end, in the trace's own time."""

    member: str
    owner: str
    shape: PodShape
    start_ms: int
    end_ms: int | None


@dataclass
class Replay:
    source: Source
    options: Field
    shapes: Shapes
    from_ms: int
    to_ms: int
    suffix: str
    """Keeps the pods of this trace apart from those of the same name in an earlier one."""
    dropped: Counter[str] = field(default_factory=Counter)

    def actions(self, lives: Iterable[Life]) -> Iterator[AnyAction]:
        """In order of time, whatever the order of the lives. At one instant, departures come first."""
        actions: list[Arrive | Depart] = []
        for member, owner, shape, start_ms, end_ms in lives:
            if end_ms is not None and end_ms <= start_ms:
                self.dropped["pods that last no time" if end_ms == start_ms else "pods that end before they start"] += 1
            elif start_ms >= self.to_ms or (end_ms is not None and end_ms <= self.from_ms):
                self.dropped["pods outside from and to"] += 1
            else:
                shape_id = self.shapes.intern(shape).id
                actions.append(Arrive(max(0, start_ms - self.from_ms), member + self.suffix, owner, shape_id))
                if end_ms is not None and end_ms <= self.to_ms:
                    actions.append(Depart(end_ms - self.from_ms, member + self.suffix))
        return iter(sorted(actions, key=lambda action: (action.at_ms, isinstance(action, Arrive), action.member)))
