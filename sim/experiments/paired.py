"""Tells cause from luck: two scenarios meet the same seeds, and more are taken only while the answer is open."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from sim.experiments.sweep.statistics import SIGNIFICANCE, paired_p, pairs_needed
from sim.experiments.sweep.workers import Failure, Workers
from sim.experiments.trials import related_findings
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Scenario

Conclusion = Literal["real", "luck", "open", "too-few-seeds"]

MOST_SEEDS = 20
FIRST_SEEDS = 3
_CHANCES = 5
"""Luck gets several chances to pass the test, as that is repeated for each kind of finding and as seeds are added."""
SEEDS_NEEDED = pairs_needed(_CHANCES)


@dataclass(eq=False)
class SeededRuns:
    """The summaries of one scenario under its own seed, the next one, and so on."""

    scenario: Scenario
    summaries: list[Json] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class PairedRuns:
    """The runs of a scenario without and with a change."""

    before: SeededRuns
    after: SeededRuns

    @property
    def pairs(self) -> list[tuple[Json, Json]]:
        return list(zip(self.before.summaries, self.after.summaries, strict=False))

    def rises(self, measure: Callable[[Json], float]) -> list[float]:
        """How much the change adds to a figure of the summary, under each seed."""
        return [round(measure(after) - measure(before), 5) for before, after in self.pairs]

    def falls(self, finding: Json) -> list[float]:
        """Under each seed, 1 if the change takes the finding away, -1 if it brings it, and otherwise 0."""
        return self.rises(lambda summary: -bool(related_findings(finding, summary["findings"])))


def conclusion_of(rises: Sequence[float], most_seeds: int) -> Conclusion:
    """Whether a figure really rises. Giving up early on a weak lead saves runs, and cannot cause a false alarm."""
    if len(rises) >= SEEDS_NEEDED and sum(rises) > 0 and paired_p(rises) <= SIGNIFICANCE / _CHANCES:
        return "real"
    lead = sum((rise > 0) - (rise < 0) for rise in rises)
    if len(rises) >= FIRST_SEEDS and 3 * lead < len(rises):
        return "luck"
    if len(rises) < most_seeds:
        return "open"
    return "luck" if most_seeds >= SEEDS_NEEDED else "too-few-seeds"


def next_count(seeds: int, most_seeds: int) -> int:
    """How many seeds to have run when an open question is next asked."""
    steps = (FIRST_SEEDS, (FIRST_SEEDS + SEEDS_NEEDED) // 2, SEEDS_NEEDED, seeds * 7 // 4)
    return min(most_seeds, next(step for step in steps if step > seeds))


def run_up_to(wanted: Mapping[PairedRuns, int], workers: Workers) -> None:
    """Runs, in one batch, whatever each comparison lacks of that many seeds."""
    jobs = [
        (runs, offset)
        for paired, count in wanted.items()
        for runs in (paired.after, paired.before)
        for offset in range(len(runs.summaries), count)
    ]
    scenarios = [replace(runs.scenario, seed=runs.scenario.seed + offset) for runs, offset in jobs]
    with contextlib.closing(workers(scenarios)) as outcomes:
        summaries = {position: _summary(outcome, scenarios[position]) for position, outcome in outcomes}
    for position, (runs, _) in enumerate(jobs):
        runs.summaries.append(summaries[position])


def _summary(outcome: Json | Failure, scenario: Scenario) -> Json:
    if not isinstance(outcome, Failure):
        return outcome
    if outcome.trace:
        raise RuntimeError(f"{scenario.name} failed under seed {scenario.seed}:\n{outcome.trace}")
    raise InputError(outcome.error, f"{scenario.name}, seed {scenario.seed}")
