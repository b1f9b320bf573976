"""Every pending pod and blocked node, grouped by cause and sorted by harm, and then by what a cure would save."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sim.analysis.explain.answer import cause_fields
from sim.analysis.findings.blocker import Blocker
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.by_cause import name_of
from sim.analysis.findings.consolidation import consolidation_blocker
from sim.analysis.findings.finding import Cause
from sim.analysis.findings.savings import Savings
from sim.analysis.findings.spreads import capped_spreads
from sim.analysis.phrases import a_month, an_hour, capitalized, counted, listed
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.state.records import LivePod, StateNode

_NOUNS = {
    "pending": "pending pod",
    "daemon": "pending DaemonSet pod",
    "drain": "draining node",
    "drift": "drifted node",
    "saving": "oversized node",
    "kept": "blocked node",
}
_HARM = {"pending": 0, "drain": 1, "drift": 2, "daemon": 3, "saving": 4, "kept": 4}


class CauseGroup(NamedTuple):
    """The pods and nodes that one root cause blocks."""

    cause: Cause
    blockers: list[Blocker]
    saving: float
    """What curing it would save, in units of `DOLLAR` an hour."""

    @property
    def order(self) -> tuple[bool, int, float, float, int]:
        """What ends by itself comes last."""
        harm = min(_HARM[one.effect] for one in self.blockers)
        return not self.cause.lasting, harm, -self.saving, -self.price, -len(self.blockers)

    @property
    def price(self) -> float:
        return sum(one.price for one in self.blockers)

    @property
    def title(self) -> str:
        nouns = Counter(_NOUNS[one.effect] for one in self.blockers)
        title = listed(counted(count, noun) for noun, count in nouns.items())
        if price := sum(one.target.price for one in self.blockers if isinstance(one.target, StateNode)):
            title += f", {an_hour(price)}"
        if self.saving:
            return f"{title}; {a_month(self.saving)} could be saved"
        return f"{title}; no saving was found" if self.cause.lasting and _only_keep(self.blockers) else title

    @property
    def message(self) -> str:
        arrangement = self.cause.facts.get("arrangement")
        if not arrangement:
            return ". ".join(filter(None, (self.cause.text, self.blockers[0].drift)))
        return f"{capitalized(arrangement)}. Karpenter does not do this, because {self.cause.text}"

    def __str__(self) -> str:
        return f"{self.title}: {self.message}"

    def to_dict(self) -> Json:
        return {
            "title": self.title,
            "message": f"{self.message}.",
            **cause_fields(self.cause),
            "dollarsPerHour": round(self.price / DOLLAR, 4),
            "savesHourly": round(self.saving / DOLLAR, 4),
            "pods": [name_of(one) for one in self.blockers if isinstance(one.target, LivePod)],
            "nodes": [name_of(one) for one in self.blockers if not isinstance(one.target, LivePod)],
        }


def groups_of(blockers: Blockers, wanted: Callable[[Blocker], bool] = lambda _: True) -> list[CauseGroup]:
    savings = Savings(blockers, capped_spreads(blockers.reach))
    groups: defaultdict[Cause, list[Blocker]] = defaultdict(list)
    for blocker in filter(wanted, _everything(blockers, savings)):
        groups[blocker.cause].append(blocker)
    return sorted((_group(cause, some, savings) for cause, some in groups.items()), key=lambda group: group.order)


def _group(cause: Cause, some: list[Blocker], savings: Savings) -> CauseGroup:
    """A blocker that only keeps nodes which are needed anyway gets no advice."""
    saving = sum(one.price for one in some if one.effect == "saving")
    if kept := sum(one.price for one in some if one.effect == "kept"):
        saving += min(kept, savings.without(cause))
    return CauseGroup(replace(cause, advice="") if _only_keep(some) and not saving else cause, some, saving)


def _only_keep(some: list[Blocker]) -> bool:
    return all(one.effect == "kept" for one in some)


def _everything(blockers: Blockers, savings: Savings) -> Iterator[Blocker]:
    """Every pending pod, and each node once: as draining or drifted, or else as blocked, or else as oversized."""
    yield from blockers
    oversized = {one.target: one for one in savings.missed()}
    for node in blockers.cluster.nodes:
        if not (node.claim and node.initialized) or node.marked_for_deletion or node.draining or node.drifted:
            continue
        blocked_by, saving = consolidation_blocker(blockers, node), oversized.get(node)
        if blocked_by and (saving is None or saving.cause == blocked_by.cause):
            yield blocked_by.on(node, "kept", node.price)
        elif saving:
            yield saving
