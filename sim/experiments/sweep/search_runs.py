"""The runs of one search, whose results are read in a fixed order."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from sim.experiments.sweep.candidates import SearchCandidate
from sim.experiments.sweep.goal import Goal
from sim.experiments.sweep.running import Job, RunQueue, Sample
from sim.experiments.sweep.safeguards import Objection
from sim.experiments.sweep.search_budget import SearchBudget
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import Variant


class SearchRuns:
    """Starts candidates' runs, and judges each candidate against today's settings as its results are read.

    They are read in the order in which they were started, whichever ended first, so the workers have no bearing on
    what the search knows at each step.
    """

    def __init__(self, queue: RunQueue, today: SearchCandidate, goal: Goal, budget: SearchBudget) -> None:
        self._queue = queue
        self._today = today
        self._goal = goal
        first = today.sample.variant.scenario.seed
        self.seeds = range(first, first + budget.exploring_seeds)
        self._unseen_seeds = range(self.seeds.stop, self.seeds.stop + budget.confirming_seeds)
        self.spent = 0
        self._started: deque[tuple[SearchCandidate, list[Job]]] = deque()
        self._for_confirming: list[Job] = []
        """Today's runs on the first of the unseen seeds."""

    @property
    def under_way(self) -> int:
        return sum(len(jobs) for _, jobs in self._started)

    def start(self, candidate: SearchCandidate, seeds: Sequence[int]) -> None:
        self._started.append((candidate, self._queue.add([candidate.sample.variant], seeds)))
        self.spent += len(seeds)

    def finish_oldest(self) -> SearchCandidate:
        candidate, jobs = self._started.popleft()
        [sample] = self._queue.samples(jobs)
        candidate.sample.runs |= sample.runs
        candidate.sample.failures |= sample.failures
        judged = self.judged(candidate, self.seeds)
        candidate.change, candidate.objections = judged.change, judged.objections
        return candidate

    def look_ahead(self) -> None:
        """Call before waiting for every run. The worker that ends first then has a run that confirming will need."""
        if self._started:
            self._start_confirming(1)

    def judged(self, candidate: SearchCandidate, seeds: Sequence[int]) -> SearchCandidate:
        """The candidate as its runs on these seeds show it."""
        runs = {seed: run for seed, run in candidate.sample.runs.items() if seed in seeds}
        today, row = Study([self._today.sample, replace(candidate.sample, runs=runs)], self._goal.measures).rows
        change = self._goal.change(today, row)
        objections = self._goal.objections(today, row)
        if change is None and not objections:
            objections = [Objection(f"its runs have no {self._goal.minimize.title}")]
        return replace(candidate, change=change or 0, objections=objections)

    def on_unseen_seeds(self, winner: Variant) -> list[Sample]:
        """Today's runs, and the winner's."""
        self._start_confirming(len(self._unseen_seeds))
        self.spent += 2 * len(self._unseen_seeds)
        return self._queue.samples([*self._for_confirming, *self._queue.add([winner], self._unseen_seeds)])

    def _start_confirming(self, count: int) -> None:
        seeds = self._unseen_seeds[len(self._for_confirming) :][:count]
        self._for_confirming += self._queue.add([self._today.sample.variant], seeds)
