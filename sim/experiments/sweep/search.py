"""Spends a number of runs on finding the best settings, and confirms them on seeds that played no part in that.

Each trial makes a few changes to the best candidate so far, and gets one seed. After each round of trials, the one that
looks best gets the other seeds. A round's worth of runs is always under way, so that no worker waits for another. Every
run is stored, so repeating a search retraces its steps without simulating them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

import optuna

from sim.experiments.sweep.candidates import Changes, SearchCandidate, SearchResult
from sim.experiments.sweep.goal import WORTHWHILE, Goal
from sim.experiments.sweep.knobs import FIRST_CHOICES, Knob, knobs_of
from sim.experiments.sweep.recommendation import Recommendation, recommend
from sim.experiments.sweep.running import RunQueue, Sample
from sim.experiments.sweep.sampler import AS_IT_IS, Sampler
from sim.experiments.sweep.search_budget import SearchBudget
from sim.experiments.sweep.search_runs import SearchRuns
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import SweepInputs, Variant, shown_value
from sim.model.errors import InputError
from sim.model.pools import NodePool

_KNOBS_A_TRIAL = 2
_ASKS_A_TRIAL = 5
"""The sampler may propose what has been tried. After so many such proposals, choices are drawn at random instead."""
_DRAWS_A_TRIAL = 20
"""If this many draws find nothing new either, little is left to try."""


class Search:
    """One search, from today's settings. `varied` gives the knobs, and if it is empty they are picked."""

    def __init__(
        self, source: SweepInputs, varied: Mapping[str, Sequence[str]], goal: Goal, budget: SearchBudget
    ) -> None:
        self._source = source
        pools = tuple(one for one in source.as_given.initial.objects if isinstance(one, NodePool))
        self._goal = goal if varied else replace(goal, pools=pools)
        self._budget = budget
        self._today = SearchCandidate(frozenset(), Sample(Variant({}, source.as_given, name="today", is_as_given=True)))
        self._tried = {self._today.changes: self._today}
        self._leader = self._today
        self._random = Random(source.as_given.seed)
        self._knobs = [_given_knob(source, path, values) for path, values in varied.items()]

    def run(self, queue: RunQueue) -> SearchResult:
        self._runs = SearchRuns(queue, self._today, self._goal, self._budget)
        self._seeds = self._runs.seeds
        self._runs.start(self._today, self._seeds)
        self._runs.look_ahead()
        self._finish_all()
        if not self._today.sample.failures:
            self._goal.check_paths(self._today.sample.runs.values())
            self._knobs = self._knobs or self._picked_knobs()
            self._explore()
            self._simplify()
        candidates = list(self._tried.values())
        explored = Study([one.sample for one in candidates], self._goal.measures)
        recommendation = self._confirmed()
        return SearchResult(recommendation, self._knobs, candidates, self._leader, explored, self._runs.spent)

    def _picked_knobs(self) -> list[Knob]:
        cost_by_pool = self._today.sample.runs[self._seeds[0]]["cost"]["byNodePool"]
        return knobs_of(self._source.as_given, self._source.manifests(), cost_by_pool)

    def _affordable(self, kept_back: int = 0) -> int:
        """How many new candidates can be tried, if the best of them is still to get its other seeds."""
        return max(0, self._budget.exploring - self._runs.spent - kept_back - (len(self._seeds) - 1))

    def _explore(self) -> None:
        sampler, first_choices = Sampler(self._knobs, self._seeds[0]), self._first_choices()
        trials: dict[SearchCandidate, optuna.Trial] = {}
        in_this_round, size = 0, self._budget.round_size
        while True:
            while self._knobs and self._runs.under_way < size and self._affords_trial(in_this_round + len(trials)):
                if not (new := self._new_trial(sampler, first_choices)):
                    break
                trials[self._try(new[0])] = new[1]
            if not self._runs.under_way:
                break
            if (candidate := self._finish_oldest()) in trials:
                sampler.tell(trials.pop(candidate), candidate.score)
                in_this_round = (in_this_round + 1) % size
                if not in_this_round:
                    self._promote()
        if in_this_round:
            self._promote()
            self._finish_all()

    def _affords_trial(self, open_trials: int) -> bool:
        """Each round that has yet to end keeps back the other seeds of its best candidate."""
        changes = len(self._base().changes)
        to_simplify = min(changes + 1, self._budget.exploring // 6) if changes > 1 else 0
        return self._affordable(to_simplify + open_trials // self._budget.round_size * (len(self._seeds) - 1)) > 0

    def _new_trial(
        self, sampler: Sampler, first_choices: Iterator[dict[Knob, str]]
    ) -> tuple[Changes, optuna.Trial] | None:
        for attempt in range(_ASKS_A_TRIAL + _DRAWS_A_TRIAL):
            fixed = self._fixed_choices(next(first_choices, None))
            if attempt >= _ASKS_A_TRIAL:
                fixed = {knob: self._random.choice([AS_IT_IS, *knob.choices]) for knob in self._knobs} | fixed
            changes, trial = sampler.ask(fixed)
            if changes not in self._tried:
                return changes, trial
        return None

    def _base(self) -> SearchCandidate:
        """What new trials build on: the leader, unless one seed has shown another to be clearly better."""
        best = self._best_with_one_seed() or self._leader
        return best if best.score <= self._leader.score - WORTHWHILE and not best.objections else self._leader

    def _best_with_one_seed(self) -> SearchCandidate | None:
        tried_once = (one for one in self._tried.values() if len(one.sample.runs) == 1 and not one.sample.failures)
        return min(tried_once, key=lambda one: one.score, default=None)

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
        """The base's choices, with a first choice applied, or else without a few knobs, which the sampler sets."""
        choices = dict.fromkeys(self._knobs, AS_IT_IS) | dict(self._base().changes)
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
        for changes in untried[: max(0, self._affordable() - 1)]:
            self._try(changes)
        self._finish_all()
        needless = {
            change for change, rest in without.items() if rest in self._tried and self._beats_leader(self._tried[rest])
        }
        if leader.changes - needless not in self._tried and self._affordable():
            self._try(leader.changes - needless)
            self._finish_all()
        self._promote()
        self._finish_all()

    def _try(self, changes: Changes) -> SearchCandidate:
        """Starts a new candidate's run on the first seed."""
        candidate = self._tried[changes] = SearchCandidate(changes, Sample(self._variant(changes)))
        self._runs.start(candidate, self._seeds[:1])
        return candidate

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
        first, leader = (self._runs.judged(one, self._seeds[:1]) for one in (candidate, self._leader))
        return first.score < (self._leader.score if self._leader.objections or leader.objections else leader.score)

    def _promote(self) -> None:
        """Gives the other seeds to the most promising candidate."""
        best = self._best_with_one_seed()
        if best and self._beats_leader(best) and self._runs.spent + len(self._seeds) - 1 <= self._budget.exploring:
            self._runs.start(best, self._seeds[1:])

    def _finish_oldest(self) -> SearchCandidate:
        """A candidate that has had every seed leads if it still looks best."""
        candidate = self._runs.finish_oldest()
        if len(candidate.sample.runs) == len(self._seeds):
            self._leader = min(self._leader, candidate, key=lambda one: one.score)
        return candidate

    def _finish_all(self) -> None:
        if self._leader is not self._today:
            self._runs.look_ahead()
        while self._runs.under_way:
            self._finish_oldest()

    def _confirmed(self) -> Recommendation:
        """The leader was picked for doing well on the search's seeds, so only other seeds can show what it gains."""
        if self._leader is self._today or self._leader.objections:
            return recommend(Study([self._today.sample], self._goal.measures), self._goal)
        samples = self._runs.on_unseen_seeds(replace(self._leader.sample.variant, name="best found"))
        return recommend(Study(samples, self._goal.measures), self._goal, on_unseen_seeds=True)


def _given_knob(source: SweepInputs, path: str, values: Sequence[str]) -> Knob:
    """Each value is loaded now, so that a bad one wastes no run. One that the input has already is no choice."""
    new = [value for value in values if not source.is_as_given(source.load({path: value}))]
    if not new:
        raise InputError("the input has this value already, so give others to try", f"--vary {path}")
    return Knob(path, {shown_value(path, value, values): {path: value} for value in new})
