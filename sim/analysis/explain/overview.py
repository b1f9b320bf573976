"""Every pending pod and blocked node, grouped by cause and sorted by dollars."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sim.analysis.explain.answer import cause_fields
from sim.analysis.findings.blockers import Blocker, Blockers
from sim.analysis.findings.by_cause import name_of
from sim.analysis.findings.consolidation import consolidation_blocker
from sim.analysis.findings.finding import Cause
from sim.analysis.findings.savings import missed_savings
from sim.analysis.findings.spreads import capped_spreads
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
    "kept": "blocked node",
}


class CauseGroup(NamedTuple):
    """The pods and nodes that one root cause blocks."""

    cause: Cause
    blockers: list[Blocker]

    @property
    def price(self) -> float:
        return sum(one.price for one in self.blockers)

    @property
    def title(self) -> str:
        nouns = Counter(_NOUNS[one.effect] for one in self.blockers)
        return f"{listed(counted(count, noun) for noun, count in nouns.items())}, {an_hour(self.price)}"

    def __str__(self) -> str:
        return f"{self.title}: {self.cause.text}"

    def to_dict(self) -> Json:
        return {
            "title": self.title,
            "message": f"{self.cause.text}.",
            **cause_fields(self.cause),
            "dollarsPerHour": round(self.price / DOLLAR, 4),
            "pods": [name_of(one) for one in self.blockers if isinstance(one.target, LivePod)],
            "nodes": [name_of(one) for one in self.blockers if not isinstance(one.target, LivePod)],
        }


def groups_of(blockers: Blockers, wanted: Callable[[Blocker], bool] = lambda _: True) -> list[CauseGroup]:
    groups: defaultdict[Cause, list[Blocker]] = defaultdict(list)
    for blocker in filter(wanted, _everything(blockers)):
        groups[blocker.cause].append(blocker)
    return sorted(
        (CauseGroup(*item) for item in groups.items()), key=lambda group: (-group.price, -len(group.blockers))
    )


def _everything(blockers: Blockers) -> Iterator[Blocker]:
    """Every pending pod, and each node once: as draining or drifted, or else as blocked, or else as oversized."""
    yield from blockers
    kept = set()
    for node in blockers.cluster.nodes:
        settled = node.claim and node.initialized and not (node.marked_for_deletion or node.draining or node.drifted)
        if settled and (blocked_by := consolidation_blocker(blockers, node)):
            kept.add(node)
            yield blocked_by.on(node, "kept", node.price)
    yield from (one for one in missed_savings(blockers, capped_spreads(blockers.reach)) if one.target not in kept)
