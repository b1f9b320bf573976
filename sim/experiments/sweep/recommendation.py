"""Chooses one variant of a study. The baseline stays unless another is better beyond noise and does no harm."""

from dataclasses import dataclass
from typing import Literal

from sim.experiments.sweep.goal import WORTHWHILE, Goal
from sim.experiments.sweep.measures import CONVERGED, EVICTIONS, Measure
from sim.experiments.sweep.study import Study, VariantRow
from sim.model.plain import Json

Reason = Literal["meets-requirements", "converges", "gains", "evicts-less", "nothing-better"]


@dataclass(frozen=True)
class Recommendation:
    """The variant to use, and why."""

    as_listed: Study
    """The study with its first variant as the baseline, as tables show it."""
    study: Study
    """The same against today's settings, where those are among the variants."""
    goal: Goal
    row: VariantRow
    reason: Reason
    on_unseen_seeds: bool = False
    """Whether the study's seeds played no part in picking its variants."""

    @property
    def is_baseline(self) -> bool:
        return self.row is self.study.baseline

    @property
    def settings(self) -> dict[str, str]:
        """What to change in the input, as it may be shown."""
        return {} if self.is_baseline else self.row.settings

    @property
    def passed_over(self) -> VariantRow | None:
        """The variant that looks best, if that is not the recommended one."""
        better = [
            row
            for row in self.study.ran[1:]
            if (self.goal.change(self.row, row) or 0) <= -WORTHWHILE or _converged(row) > _converged(self.row)
        ]
        return min(better, key=lambda row: (-_converged(row), self.goal.change(self.row, row) or 0), default=None)

    def to_dict(self) -> Json:
        return {
            "set": self.settings,
            "reason": self.reason,
            "measures": self.row.figures(),
            "baseline": self.study.baseline.figures(),
            "confirmed": self.on_unseen_seeds and not self.is_baseline,
            "seeds": self.study.seeds,
        }


def recommend(as_listed: Study, goal: Goal, *, on_unseen_seeds: bool = False) -> Recommendation:
    """The first reason that any harmless variant has decides, and among those that have it, the goal does."""
    study = as_listed.against_today()
    baseline = study.baseline
    changes = {row: change for row in study.ran[1:] if (change := goal.change(baseline, row)) is not None}
    harmless = sorted((row for row in changes if not goal.objections(baseline, row)), key=changes.__getitem__)
    no_costlier = [row for row in harmless if changes[row] < WORTHWHILE and not on_unseen_seeds]
    by_reason: dict[Reason, list[VariantRow]] = {
        "meets-requirements": harmless if any(goal.unmet(baseline)) else [],
        "converges": [row for row in harmless if _real_change(study, row, CONVERGED) > 0],
        "gains": [row for row in harmless if changes[row] <= -WORTHWHILE and _real_change(study, row, goal.minimize)],
        "evicts-less": sorted(
            (row for row in no_costlier if _real_change(study, row, EVICTIONS) < 0),
            key=lambda row: row.estimates[EVICTIONS].mean,
        ),
        "nothing-better": [baseline],
    }
    reason, rows = next((reason, rows) for reason, rows in by_reason.items() if rows)
    return Recommendation(as_listed, study, goal, rows[0], reason, on_unseen_seeds)


def _converged(row: VariantRow) -> float:
    return row.estimates[CONVERGED].mean


def _real_change(study: Study, row: VariantRow, measure: Measure) -> float:
    """The difference from the baseline, or 0 if it may be noise."""
    comparison = study.comparison(row, measure)
    return comparison.difference.mean if comparison and comparison.conclusion == "real" else 0
