"""Spends a number of runs on finding the best settings, and confirms them on seeds that played no part in that.

The search goes in rounds. Each tries a few changes to the leading candidate on one seed, and only a candidate that
then looks better gets the other seeds. A round has a fixed size and is judged once it is whole, so the answer does not
depend on the workers. Every run is stored, so repeating a search retraces its steps without simulating them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

import optuna

from sim.experiments.sweep.candidates import Changes, SearchCandidate, SearchResult
from sim.experiments.sweep.goal import Goal
from sim.experiments.sweep.knobs import FIRST_CHOICES, Knob, knobs_of
from sim.experiments.sweep.recommendation import Recommendation, recommend
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.safeguards import Objection
from sim.experiments.sweep.sampler import AS_IT_IS, Sampler
from sim.experiments.sweep.search_budget import SearchBudget
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import SweepInputs, Variant, shown_value
from sim.model.errors import InputError

_KNOBS_A_TRIAL = 2
_ASKS_A_TRIAL = 5
"""The sampler may propose what has been tried. After so many such proposals, choices are drawn at random instead."""
_DRAWS_A_TRIAL = 20
"""If this many draws find nothing new either, little is left to try."""

RunVariants = Callable[[Sequence[Variant], Sequence[int], int], list[Sample]]
"""Runs variants over seeds. Its last argument is the number of runs that came before, for showing progress."""


class Search:
    """One search, from today's settings. `varied` gives the knobs, and if it is empty they are picked."""

    def __init__(
        self,
        source: SweepInputs,
        varied: Mapping[str, Sequence[str]],
        goal: Goal,
        budget: SearchBudget,
        run: RunVariants,
    ) -> None:
        self._source = source
        self._goal = goal
        self._budget = budget
        self._run = run
        self._today = SearchCandidate(frozenset(), Sample(Variant({}, source.as_given, name="today", is_as_given=True)))
        self._tried = {self._today.changes: self._today}
        self._leader, self._spent = self._today, 0
        first = source.as_given.seed
        self._seeds = range(first, first + budget.exploring_seeds)
        self._random = Random(first)
        self._knobs = [_given_knob(source, path, values) for path, values in varied.items()]

    def run(self) -> SearchResult:
        self._sample([self._today], self._seeds)
        if not self._today.sample.failures:
            self._require_figure()
            self._knobs = self._knobs or self._picked_knobs()
            self._explore()
            self._simplify()
        candidates = list(self._tried.values())
        explored = Study([one.sample for one in candidates], self._goal.measures)
        recommendation = self._confirmed()
        return SearchResult(recommendation, self._knobs, candidates, self._leader, explored, self._spent)

    def _require_figure(self) -> None:
        figure = self._goal.minimize
        if all(figure.read(run) is None for run in self._today.sample.runs.values()):
            raise InputError("no run of the input has a number there", f"--minimize {figure.key}")

    def _picked_knobs(self) -> list[Knob]:
        cost_by_pool = self._today.sample.runs[self._seeds[0]]["cost"]["byNodePool"]
        return knobs_of(self._source.as_given, self._source.manifests(), cost_by_pool)

    def _affordable(self, kept_back: int = 0) -> int:
        """How many new candidates can be tried, if the best of them is still to get its other seeds."""
        return max(0, self._budget.exploring - self._spent - kept_back - (len(self._seeds) - 1))

    def _explore(self) -> None:
        sampler, first_choices = Sampler(self._knobs, self._seeds[0]), self._first_choices()
        while self._knobs and (count := min(self._budget.round_size, self._affordable(self._kept_to_simplify()))):
            trials = self._new_trials(count, sampler, first_choices)
            if not trials:
                return
            self._try(trials)
            self._promote()
            for changes, trial in trials.items():
                sampler.tell(trial, self._tried[changes].score)

    def _new_trials(
        self, count: int, sampler: Sampler, first_choices: Iterator[dict[Knob, str]]
    ) -> dict[Changes, optuna.Trial]:
        trials: dict[Changes, optuna.Trial] = {}
        for attempt in range(count * (_ASKS_A_TRIAL + _DRAWS_A_TRIAL)):
            fixed = self._fixed_choices(next(first_choices, None))
            if attempt >= count * _ASKS_A_TRIAL:
                fixed = {knob: self._random.choice([AS_IT_IS, *knob.choices]) for knob in self._knobs} | fixed
            changes, trial = sampler.ask(fixed)
            if changes not in self._tried:
                trials.setdefault(changes, trial)
            if len(trials) == count:
                break
        return trials

    def _kept_to_simplify(self) -> int:
        changes = len(self._leader.changes)
        return min(changes + 1, self._budget.exploring // 6) if changes > 1 else 0

    def _first_choices(self) -> Iterator[dict[Knob, str]]:
        """The first changes to try. Each choice of a user's own knob is one, and so is each weight."""
        common = [
            {knob: first_choice[knob.setting] for knob in self._knobs if first_choice.get(knob.setting) in knob.choices}
            for first_choice in FIRST_CHOICES
        ]
        own = [knob for knob in self._knobs if not any(knob.setting in first_choice for first_choice in FIRST_CHOICES)]
        singles = [{knob: choice} for knob in own for choice in knob.choices]
        return islice(filter(None, [*common, *singles]), max(len(FIRST_CHOICES), self._budget.exploring // 3))

    def _fixed_choices(self, first_choice: Mapping[Knob, str] | None) -> dict[Knob, str]:
        """The leader's choices, with a first choice applied, or else without a few knobs, which the sampler sets."""
        choices = dict.fromkeys(self._knobs, AS_IT_IS) | dict(self._leader.changes)
        if first_choice:
            return choices | dict(first_choice)
        free = self._random.choices(self._knobs, [knob.importance for knob in self._knobs], k=_KNOBS_A_TRIAL)
        return {knob: choice for knob, choice in choices.items() if knob not in free}

    def _simplify(self) -> None:
        """Takes back each of the leader's changes in turn, and then all together that it did as well without."""
        leader = self._leader
        if len(leader.changes) < 2:
            return
        ordered = sorted(leader.changes, key=lambda change: (change[0].importance, change[0].name))
        without = {change: leader.changes - {change} for change in ordered}
        untried = [changes for changes in without.values() if changes not in self._tried]
        self._try(untried[: max(0, self._affordable() - 1)])
        needless = {
            change for change, rest in without.items() if rest in self._tried and self._beats_leader(self._tried[rest])
        }
        if leader.changes - needless not in self._tried and self._affordable():
            self._try([leader.changes - needless])
        self._promote()

    def _try(self, every: Iterable[Changes]) -> None:
        """Runs new candidates on the first seed."""
        new = [self._tried.setdefault(one, SearchCandidate(one, Sample(self._variant(one)))) for one in every]
        self._sample(new, self._seeds[:1])

    def _variant(self, changes: Changes) -> Variant:
        chosen = dict(changes)
        values: dict[str, str] = {}
        shown: dict[str, str] = {}
        for knob in filter(chosen.__contains__, self._knobs):
            own = knob.choices[chosen[knob]]
            values |= own
            shown |= own if knob.pool else dict.fromkeys(own, chosen[knob])
        return Variant(shown, self._source.load(values), values, f"candidate {len(self._tried)}")

    def _beats_leader(self, candidate: SearchCandidate) -> bool:
        """On the first seed, which is all that most candidates have."""
        first, leader = (self._judged(one, self._seeds[:1]) for one in (candidate, self._leader))
        return first.score < (self._leader.score if self._leader.objections or leader.objections else leader.score)

    def _promote(self) -> None:
        """Gives the other seeds to the most promising candidate, which leads if it still looks best."""
        waiting = [one for one in self._tried.values() if len(one.sample.runs) == 1 and not one.sample.failures]
        best = min(waiting, key=lambda one: one.score, default=None)
        if best and self._beats_leader(best) and self._spent + len(self._seeds) - 1 <= self._budget.exploring:
            self._sample([best], self._seeds[1:])
            self._leader = min(self._leader, best, key=lambda one: one.score)

    def _sample(self, candidates: Sequence[SearchCandidate], seeds: Sequence[int]) -> None:
        samples = self._spend([one.sample.variant for one in candidates], seeds)
        for candidate, sample in zip(candidates, samples, strict=True):
            candidate.sample.runs |= sample.runs
            candidate.sample.failures |= sample.failures
            judged = self._judged(candidate, self._seeds)
            candidate.change, candidate.objections = judged.change, judged.objections

    def _judged(self, candidate: SearchCandidate, seeds: Sequence[int]) -> SearchCandidate:
        """The candidate as its runs on these seeds show it."""
        runs = {seed: run for seed, run in candidate.sample.runs.items() if seed in seeds}
        today, row = Study([self._today.sample, replace(candidate.sample, runs=runs)], self._goal.measures).rows
        change = self._goal.change(today, row)
        objections = self._goal.objections(today, row)
        if change is None and not objections:
            objections = [Objection(f"its runs have no {self._goal.minimize.title}")]
        return replace(candidate, change=change or 0, objections=objections)

    def _spend(self, variants: Sequence[Variant], seeds: Sequence[int]) -> list[Sample]:
        samples = self._run(variants, seeds, self._spent)
        self._spent += len(variants) * len(seeds)
        return samples

    def _confirmed(self) -> Recommendation:
        """The leader was picked for doing well on the search's seeds, so only other seeds can show what it gains."""
        if self._leader is self._today or self._leader.objections:
            return recommend(Study([self._today.sample], self._goal.measures), self._goal)
        unseen = range(self._seeds.stop, self._seeds.stop + self._budget.confirming_seeds)
        variants = [self._today.sample.variant, replace(self._leader.sample.variant, name="best found")]
        return recommend(Study(self._spend(variants, unseen), self._goal.measures), self._goal, on_unseen_seeds=True)


def _given_knob(source: SweepInputs, path: str, values: Sequence[str]) -> Knob:
    """Each value is loaded now, so that a bad one wastes no run. One that the input has already is no choice."""
    new = [value for value in values if not source.is_as_given(source.load({path: value}))]
    if not new:
        raise InputError("the input has this value already, so give others to try", f"--vary {path}")
    return Knob(path, {shown_value(path, value, values): {path: value} for value in new})
