"""Spends a number of runs on finding the best settings, and confirms them on seeds that played no part in that.

The search goes in rounds. Each tries a few changes to the leading candidate on one seed, and only a candidate that
then looks better gets the other seeds. A round has a fixed size and is judged once it is whole, so the answer does not
depend on the workers. Every run is stored, so repeating a search retraces its steps without simulating them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random

import optuna

from sim.experiments.sweep.goal import WORTHWHILE, Goal
from sim.experiments.sweep.knobs import OPENINGS, Knob, knobs_of
from sim.experiments.sweep.recommendation import Recommendation, recommend
from sim.experiments.sweep.running import Sample
from sim.experiments.sweep.safeguards import Objection
from sim.experiments.sweep.statistics import pairs_needed
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import Source, Variant, shown_value
from sim.model.errors import InputError
from sim.model.plain import Json

_AS_IT_IS = "(as it is)"
_LEAST_TO_EXPLORE = 8
_PRICE_OF_A_CHANGE = 0.002
"""What each changed setting must gain, as a share of the figure, so that the simpler of two equals wins."""
_UNACCEPTABLE = 1000
"""This is added to the score of a candidate with an objection, so that any other beats it."""
_KNOBS_A_TRIAL = 2
_ASKS_A_TRIAL = 5
"""The sampler may propose what has been tried. After so many such proposals, choices are drawn at random instead."""
_DRAWS_A_TRIAL = 20
"""If this many draws find nothing new either, little is left to try."""

Run = Callable[[Sequence[Variant], Sequence[int], int], list[Sample]]
"""Runs variants over seeds. Its last argument is the number of runs that came before, for showing progress."""
Changes = frozenset[tuple[Knob, str]]
"""A choice for each knob that is not left as it is."""


@dataclass(frozen=True)
class Budget:
    """How a search divides its runs."""

    runs: int
    confirming_seeds: int

    @classmethod
    def of(cls, runs: int, confirming_seeds: int | None = None) -> "Budget":
        needed = pairs_needed(1)
        budget = cls(runs, confirming_seeds or min(max(needed, runs // 10), 20))
        if budget.confirming_seeds < needed:
            raise InputError(f"a search takes at least {needed} seeds to confirm its winner", "--seeds")
        if budget.exploring < _LEAST_TO_EXPLORE:
            confirming = 2 * budget.confirming_seeds
            cause = f"give at least {confirming + _LEAST_TO_EXPLORE} runs, as confirming the winner takes {confirming}"
            raise InputError(cause, f"--search {runs}")
        return budget

    @property
    def exploring(self) -> int:
        return self.runs - 2 * self.confirming_seeds

    @property
    def exploring_seeds(self) -> int:
        return 2 if self.exploring < 18 else 3

    @property
    def round_size(self) -> int:
        return max(4, self.exploring // 12)


@dataclass(eq=False)
class Candidate:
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
        return self.change + _PRICE_OF_A_CHANGE * len(self.changes) if self.changes else -WORTHWHILE

    @property
    def description(self) -> str:
        """Each choice once, with the pools that it is for."""
        pools: dict[str, list[str]] = {}
        for knob, choice in self.changes:
            pools.setdefault(f"{knob.setting}: {choice}", []).extend(filter(None, [knob.pool]))
        parts = (f"{what} (NodePool {', '.join(sorted(names))})" if names else what for what, names in pools.items())
        return "; ".join(sorted(parts)) or "today"


@dataclass(frozen=True)
class Found:
    """What a search tried, and what it recommends."""

    recommendation: Recommendation
    knobs: Sequence[Knob]
    candidates: Sequence[Candidate]
    """Today's settings come first."""
    leader: Candidate
    explored: Study
    """It has a row for each candidate, from the seeds of the search itself."""
    runs: int

    @property
    def studies(self) -> list[Study]:
        """Between them, these have each run once."""
        return [self.explored, *([self.recommendation.study] if self.recommendation.on_unseen_seeds else [])]

    @property
    def ruled_out(self) -> Candidate | None:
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


class Search:
    """One search, from today's settings. `varied` gives the knobs, and if it is empty they are picked."""

    def __init__(
        self, source: Source, varied: Mapping[str, Sequence[str]], goal: Goal, budget: Budget, run: Run
    ) -> None:
        self._source, self._goal, self._budget, self._run = source, goal, budget, run
        self._today = Candidate(frozenset(), Sample(Variant({}, source.as_given, name="today", is_as_given=True)))
        self._tried = {self._today.changes: self._today}
        self._leader, self._spent = self._today, 0
        first = source.as_given.seed
        self._seeds = range(first, first + budget.exploring_seeds)
        self._random = Random(first)
        self._knobs = [_given_knob(source, path, values) for path, values in varied.items()]

    def run(self) -> Found:
        self._sample([self._today], self._seeds)
        if not self._today.sample.failures:
            self._require_figure()
            self._knobs = self._knobs or self._picked_knobs()
            self._explore()
            self._simplify()
        candidates = list(self._tried.values())
        explored = Study([one.sample for one in candidates], self._goal.measures)
        recommendation = self._confirmed()
        return Found(recommendation, self._knobs, candidates, self._leader, explored, self._spent)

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
        sampler, openings = _Sampler(self._knobs, self._seeds[0]), self._openings()
        while self._knobs and (count := min(self._budget.round_size, self._affordable(self._kept_to_simplify()))):
            trials = self._new_trials(count, sampler, openings)
            if not trials:
                return
            self._try(trials)
            self._promote()
            for changes, trial in trials.items():
                sampler.tell(trial, self._tried[changes].score)

    def _new_trials(
        self, count: int, sampler: "_Sampler", openings: Iterator[dict[Knob, str]]
    ) -> dict[Changes, optuna.Trial]:
        trials: dict[Changes, optuna.Trial] = {}
        for attempt in range(count * (_ASKS_A_TRIAL + _DRAWS_A_TRIAL)):
            fixed = self._fixed_choices(next(openings, None))
            if attempt >= count * _ASKS_A_TRIAL:
                fixed = {knob: self._random.choice([_AS_IT_IS, *knob.choices]) for knob in self._knobs} | fixed
            changes, trial = sampler.ask(fixed)
            if changes not in self._tried:
                trials.setdefault(changes, trial)
            if len(trials) == count:
                break
        return trials

    def _kept_to_simplify(self) -> int:
        changes = len(self._leader.changes)
        return min(changes + 1, self._budget.exploring // 6) if changes > 1 else 0

    def _openings(self) -> Iterator[dict[Knob, str]]:
        """The first changes to try. Each choice of a user's own knob is one, and so is each weight."""
        common = [
            {knob: opening[knob.setting] for knob in self._knobs if opening.get(knob.setting) in knob.choices}
            for opening in OPENINGS
        ]
        own = [knob for knob in self._knobs if not any(knob.setting in opening for opening in OPENINGS)]
        singles = [{knob: choice} for knob in own for choice in knob.choices]
        return islice(filter(None, [*common, *singles]), max(len(OPENINGS), self._budget.exploring // 3))

    def _fixed_choices(self, opening: Mapping[Knob, str] | None) -> dict[Knob, str]:
        """The leader's choices, with an opening made, or else without those of a few knobs that the sampler sets."""
        choices = dict.fromkeys(self._knobs, _AS_IT_IS) | dict(self._leader.changes)
        if opening:
            return choices | dict(opening)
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
        new = [self._tried.setdefault(one, Candidate(one, Sample(self._variant(one)))) for one in every]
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

    def _beats_leader(self, candidate: Candidate) -> bool:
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

    def _sample(self, candidates: Sequence[Candidate], seeds: Sequence[int]) -> None:
        samples = self._spend([one.sample.variant for one in candidates], seeds)
        for candidate, sample in zip(candidates, samples, strict=True):
            candidate.sample.runs |= sample.runs
            candidate.sample.failures |= sample.failures
            judged = self._judged(candidate, self._seeds)
            candidate.change, candidate.objections = judged.change, judged.objections

    def _judged(self, candidate: Candidate, seeds: Sequence[int]) -> Candidate:
        """The candidate as its runs on these seeds show it."""
        runs = {seed: run for seed, run in candidate.sample.runs.items() if seed in seeds}
        today, row = Study([self._today.sample, replace(candidate.sample, runs=runs)], self._goal.measures).rows
        change, objections = self._goal.change(today, row), self._goal.objections(today, row)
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


class _Sampler:
    """Optuna's tree-structured Parzen estimator, which favours the choices that the better trials made."""

    def __init__(self, knobs: Sequence[Knob], seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._knobs = knobs
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=4, multivariate=False, constant_liar=False, seed=seed % 2**32
        )
        self._study = optuna.create_study(sampler=sampler)

    def ask(self, fixed: Mapping[Knob, str]) -> tuple[Changes, optuna.Trial]:
        self._study.enqueue_trial({knob.name: choice for knob, choice in fixed.items()})
        trial = self._study.ask()
        chosen = [(knob, trial.suggest_categorical(knob.name, [_AS_IT_IS, *knob.choices])) for knob in self._knobs]
        return frozenset((knob, choice) for knob, choice in chosen if choice != _AS_IT_IS), trial

    def tell(self, trial: optuna.Trial, score: float) -> None:
        self._study.tell(trial, score)


def _given_knob(source: Source, path: str, values: Sequence[str]) -> Knob:
    """Each value is loaded now, so that a bad one wastes no run. One that the input has already is no choice."""
    new = [value for value in values if not source.is_as_given(source.load({path: value}))]
    if not new:
        raise InputError("the input has this value already, so give others to try", f"--vary {path}")
    return Knob(path, {shown_value(path, value, values): {path: value} for value in new})
