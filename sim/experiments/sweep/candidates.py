"""The candidates that a search tries, their scores, and the result of the search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sim.experiments.sweep.goal import WORTHWHILE
from sim.experiments.sweep.knobs import Knob
from sim.experiments.sweep.recommendation import Recommendation
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.safeguards import Objection
from sim.experiments.sweep.study import Study
from sim.model.plain import Json

_PENALTY_FOR_A_CHANGE = 0.002
"""What each changed setting must gain, as a share of the figure, so that the simpler of two equals wins."""
_UNACCEPTABLE = 1000
"""This is added to the score of a candidate with an objection, so that any other beats it."""

Changes = frozenset[tuple[Knob, str]]
"""A choice for each knob that is not left as it is."""


@dataclass(eq=False)
class SearchCandidate:
    """Some changes to the input, and how they have fared so far."""

    changes: Changes
    sample: Sample
    change: float = 0
    """By what share the figure to minimize is above today's."""
    objections: list[Objection] = field(default_factory=list)

    @property
    def score(self) -> float:
        """Lower is better. Today's settings have a head start, as a slight gain is not worth a change."""
        if self.objections:
            return _UNACCEPTABLE + sum(one.size for one in self.objections)
        return self.change + _PENALTY_FOR_A_CHANGE * len(self.changes) if self.changes else -WORTHWHILE

    @property
    def description(self) -> str:
        """Each choice once, with the pools that it is for."""
        pools: dict[str, list[str]] = {}
        for knob, choice in self.changes:
            pools.setdefault(f"{knob.setting}: {choice}", []).extend(filter(None, [knob.pool]))
        parts = (f"{what} (NodePool {', '.join(sorted(names))})" if names else what for what, names in pools.items())
        return "; ".join(sorted(parts)) or "today"


@dataclass(frozen=True)
class SearchResult:
    """What a search tried, and what it recommends."""

    recommendation: Recommendation
    knobs: Sequence[Knob]
    candidates: Sequence[SearchCandidate]
    """Today's settings come first."""
    leader: SearchCandidate
    explored: Study
    """It has a row for each candidate, from the seeds of the search itself."""
    runs: int
    """Those whose results it read. A few that it started in case there was a winner to confirm may come on top."""

    @property
    def studies(self) -> list[Study]:
        """Between them, these have each run once."""
        return [self.explored, *([self.recommendation.study] if self.recommendation.on_unseen_seeds else [])]

    @property
    def ruled_out(self) -> SearchCandidate | None:
        """The candidate that would have gained most, if an objection to it kept it from leading."""
        best = min(self.candidates, key=lambda one: one.change)
        return best if best.objections and best.change <= self.leader.change - WORTHWHILE else None

    def to_dict(self) -> Json:
        candidates = [
            {
                "set": row.settings,
                "seeds": list(row.sample.runs),
                "measures": row.figures(),
                "objections": [one.text for one in candidate.objections],
            }
            for candidate, row in zip(self.candidates, self.explored.rows, strict=True)
        ]
        knobs = {knob.name: list(knob.choices) for knob in self.knobs}
        return {"runs": self.runs, "seeds": self.explored.seeds, "knobs": knobs, "candidates": candidates}
