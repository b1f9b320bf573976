"""The variants side by side, each against the first."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from sim.experiments.sweep.measures import (
    BY_PATH,
    CONVERGED,
    COST,
    EVICTIONS,
    LOST,
    MEASURES,
    MONTHLY,
    OVERLOADED,
    SHORT,
    Measure,
    Values,
    common_seconds,
    covers_history,
    demand_changes,
    values_of,
)
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.statistics import SIGNIFICANCE, Estimate, holm, mean_of, paired_p, pairs_needed
from sim.model.plain import Json
from sim.model.scenario import VERDICTS

Conclusion = Literal["real", "noise", "too-few-seeds", "same"]

_PLACES = 5
"""A summary's cost is rounded to six, so a smaller difference is no difference."""
_UNREMARKABLE: dict[Measure, set[float]] = {LOST: {0}, SHORT: set(), OVERLOADED: set(), CONVERGED: {1}}


@dataclass(frozen=True, eq=False)
class VariantRow:
    """One variant of a study, with the values that its runs gave."""

    number: int
    sample: Sample
    values: dict[Measure, Values]

    @property
    def settings(self) -> dict[str, str]:
        return self.sample.variant.settings

    @property
    def columns(self) -> dict[str, str]:
        """What tells it from the other rows in a table."""
        name = self.sample.variant.name
        return {"settings": name} if name else self.settings

    @cached_property
    def estimates(self) -> dict[Measure, Estimate]:
        return {measure: measure.estimate([*values.values()]) for measure, values in self.values.items() if values}

    @property
    def verdicts(self) -> dict[str, int]:
        counts = Counter(run["verdict"] for run in self.sample.runs.values())
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    def figures(self) -> Json:
        return {measure.key: estimate._asdict() for measure, estimate in self.estimates.items()}

    def beats(self, other: "VariantRow") -> bool:
        """Whether it is better on cost or evictions, and worse on neither."""
        gaps = [round(other.estimates[one].mean - self.estimates[one].mean, _PLACES) for one in (COST, EVICTIONS)]
        return min(gaps) >= 0 and max(gaps) > 0


@dataclass(frozen=True)
class Comparison:
    """The difference in one measure between a variant and the baseline, paired by seed."""

    row: VariantRow
    measure: Measure
    pairs: int
    difference: Estimate
    p: float
    """The p-value, allowing for the other variants that are compared on this measure."""
    conclusion: Conclusion


class Study:
    """The variants of a sweep, and their comparisons with the baseline.

    `ran` has the rows with a run that did not fail. The first of those is the `baseline`. `named` are the
    measures that the user asked for, beside the usual ones.
    """

    def __init__(self, samples: Sequence[Sample], named: Sequence[Measure] = ()) -> None:
        self.name = samples[0].variant.scenario.name
        self.seeds = sorted([*samples[0].runs, *samples[0].failures])
        self.over_history = covers_history(samples)
        self.span_seconds = None if self.over_history else common_seconds(samples)
        every = (*MEASURES, MONTHLY, *named)
        read = partial(values_of, over_history=self.over_history, averaged=demand_changes(samples))
        self.rows = [
            VariantRow(number, sample, read(sample, every, self.span_seconds))
            for number, sample in enumerate(samples, start=1)
        ]
        self.ran = [row for row in self.rows if row.sample.runs]
        self.baseline = (self.ran or self.rows)[0]
        self.seeds_needed = pairs_needed(max(1, len(self.ran) - 1))
        self.pareto = [row for row in self.ran if not any(other.beats(row) for other in self.ran)]
        self.added = [measure for measure in named if measure.key not in BY_PATH]
        self.measures = [*filter(self._says_something, MEASURES), *self.added]
        self._compared: dict[Measure, dict[VariantRow, Comparison]] = {}

    @property
    def comparisons(self) -> list[Comparison]:
        return [one for measure in self.measures for row in self.ran if (one := self.comparison(row, measure))]

    def comparison(self, row: VariantRow, measure: Measure) -> Comparison | None:
        """None if the row and the baseline have the measure under no common seed."""
        if measure not in self._compared:
            self._compared[measure] = {one.row: one for one in self._compare(measure)}
        return self._compared[measure].get(row)

    def against_today(self) -> "Study":
        """The same rows, with the variant that the input already has as the baseline, if there is one."""
        study = copy.copy(self)
        study.ran = sorted(self.ran, key=lambda row: not row.sample.variant.is_as_given)
        study.baseline, study._compared = (study.ran or self.rows)[0], {}
        return study

    def gathered(self, field: str) -> list[str]:
        """The distinct lines of a list that summaries have, such as `assumptions`, from all the runs."""
        runs = (run for row in self.rows for run in row.sample.runs.values())
        return list(dict.fromkeys(line for run in runs for line in run[field]))

    def _says_something(self, measure: Measure) -> bool:
        """Most studies lose no pod and always converge, and need not say so for each variant."""
        values = {value for row in self.rows for value in row.values[measure].values()}
        return values != _UNREMARKABLE.get(measure)

    def _compare(self, measure: Measure) -> Iterator[Comparison]:
        before = self.baseline.values[measure]
        paired = {
            row: [round(value - before[seed], _PLACES) for seed, value in row.values[measure].items() if seed in before]
            for row in self.ran[1:]
        }
        paired = {row: differences for row, differences in paired.items() if differences}
        for (row, differences), p in zip(paired.items(), holm([*map(paired_p, paired.values())]), strict=True):
            yield Comparison(row, measure, len(differences), mean_of(differences), p, self._conclusion(differences, p))

    def _conclusion(self, differences: Sequence[float], p: float) -> Conclusion:
        if not any(differences):
            return "same"
        if p <= SIGNIFICANCE:
            return "real"
        return "too-few-seeds" if len(differences) < self.seeds_needed else "noise"

    def to_dict(self) -> Json:
        return {
            "name": self.name,
            "seeds": self.seeds,
            "seedsNeeded": self.seeds_needed,
            "costSpanSeconds": self.span_seconds,
            "costOverHistory": self.over_history,
            "incomplete": self.gathered("incomplete"),
            "variants": list(map(self._variant, self.rows)),
            "comparisons": list(map(self._comparison, self.comparisons)),
        }

    def _variant(self, row: VariantRow) -> Json:
        return {
            "set": row.settings,
            "pareto": row in self.pareto,
            "verdicts": row.verdicts,
            "measures": row.figures(),
            "runs": list(row.sample.runs.values()),
            "failures": [{"seed": seed, **failure._asdict()} for seed, failure in row.sample.failures.items()],
        }

    def _comparison(self, comparison: Comparison) -> Json:
        return {
            "set": comparison.row.settings,
            "baseline": self.baseline.settings,
            "measure": comparison.measure.key,
            "pairs": comparison.pairs,
            "difference": comparison.difference._asdict(),
            "p": comparison.p,
            "conclusion": comparison.conclusion,
        }
