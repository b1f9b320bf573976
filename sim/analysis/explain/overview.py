"""Every pending pod and blocked node, grouped by cause and sorted by dollars."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sim.analysis.explain.answer import cause_fields
from sim.analysis.findings.blockers import Blocker, Blockers
from sim.analysis.findings.finding import Cause
from sim.analysis.findings.holds import hold_on
from sim.analysis.findings.owed import name_of
from sim.analysis.findings.savings import missed_savings
from sim.analysis.findings.spreads import biting_traps
from sim.analysis.phrases import an_hour, counted, listed
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.state.records import LivePod

_NOUNS = {
    "pending": "pending pod",
    "daemon": "pending DaemonSet pod",
    "drain": "draining node",
    "drift": "drifted node",
    "saving": "oversized node",
    "kept": "kept node",
}


class CauseGroup(NamedTuple):
    cause: Cause
    held: list[Blocker]

    @property
    def price(self) -> float:
        return sum(one.price for one in self.held)

    @property
    def title(self) -> str:
        nouns = Counter(_NOUNS[one.effect] for one in self.held)
        return f"{listed(counted(count, noun) for noun, count in nouns.items())}, {an_hour(self.price)}"

    def __str__(self) -> str:
        return f"{self.title}: {self.cause.text}"

    def to_dict(self) -> Json:
        return {
            "title": self.title,
            "message": f"{self.cause.text}.",
            **cause_fields(self.cause),
            "dollarsPerHour": round(self.price / DOLLAR, 4),
            "pods": [name_of(one) for one in self.held if isinstance(one.held, LivePod)],
            "nodes": [name_of(one) for one in self.held if not isinstance(one.held, LivePod)],
        }


def groups_of(obstacles: Blockers, wanted: Callable[[Blocker], bool] = lambda _: True) -> list[CauseGroup]:
    groups: defaultdict[Cause, list[Blocker]] = defaultdict(list)
    for obstacle in filter(wanted, _everything(obstacles)):
        groups[obstacle.cause].append(obstacle)
    return sorted((CauseGroup(*item) for item in groups.items()), key=lambda group: (-group.price, -len(group.held)))


def _everything(obstacles: Blockers) -> Iterator[Blocker]:
    """Each node once: for what it owes, or else for what holds it, or else for what it wastes."""
    yield from obstacles
    kept = set()
    for node in obstacles.cluster.nodes:
        settled = node.claim and node.initialized and not (node.marked_for_deletion or node.draining or node.drifted)
        if settled and (blame := hold_on(obstacles, node)):
            kept.add(node)
            yield blame.on(node, "kept", node.price)
    yield from (one for one in missed_savings(obstacles, biting_traps(obstacles.reach)) if one.held not in kept)
