"""Runs what `karpsim sweep` was asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sim.analysis.phrases import counted
from sim.cli import output
from sim.experiments.sweep.goal import Goal
from sim.experiments.sweep.recommendation import Recommendation, recommend
from sim.experiments.sweep.running import RunQueue
from sim.experiments.sweep.study import Study
from sim.experiments.sweep.variants import SweepInputs, Variant, load_variants
from sim.experiments.sweep.workers import Workers
from sim.model.scenario import Scenario
from sim.store.database import Database
from sim.store.results import Results

if TYPE_CHECKING:
    from sim.experiments.sweep.candidates import SearchResult


@dataclass
class Sweep:
    """Runs a comparison or a search, with its progress on standard error."""

    source: SweepInputs
    varied: dict[str, list[str]]
    goal_for: Callable[[Scenario], Goal]
    """Reads --minimize, --require and --measure, whose paths are checked against a scenario."""
    workers: Workers
    db: Path
    fresh: bool
    warnings: set[str] = field(default_factory=set)
    """The warnings that have been shown."""
    _tenths_shown: int = 0

    def compare(self, seeds: int) -> Recommendation:
        variants = load_variants(self.source, self.varied)
        first = variants[0].scenario
        goal = self.goal_for(first)
        total = len(variants) * seeds
        with self._queue(total) as queue:
            jobs = queue.add(variants, range(first.seed, first.seed + seeds))
            if queue.done:
                self._show_progress(total, queue.done, is_resumed=True)
            samples = queue.samples(jobs)
        return recommend(Study(samples, goal.measures), goal)

    def search(self, runs: int, seeds: int | None) -> "SearchResult":
        from sim.experiments.sweep.search import Search  # Optuna is slow to load
        from sim.experiments.sweep.search_budget import SearchBudget

        budget, goal = SearchBudget.of(runs, seeds), self.goal_for(self.source.as_given)
        search = Search(self.source, self.varied, goal, budget)
        with self._queue(runs) as queue:
            return search.run(queue)

    @contextmanager
    def _queue(self, total: int) -> Iterator[RunQueue]:
        """Call it once the input has been read, so that bad input makes no database."""
        store, progress = Results(Database(self.db, create=True), "sweep"), partial(self._show_progress, total)
        try:
            with RunQueue(self.workers, store, fresh=self.fresh, on_add=self._warn, progress=progress) as queue:
                yield queue
        except KeyboardInterrupt as interruption:
            note = f"the finished runs are kept in {self.db}; to resume, repeat the command without --fresh"
            interruption.add_note(note)
            raise

    def _warn(self, variant: Variant) -> None:
        output.warn(warning for warning in variant.scenario.warnings if warning not in self.warnings)
        self.warnings.update(variant.scenario.warnings)

    def _show_progress(self, total: int, done: int, *, is_resumed: bool = False) -> None:
        tenths = 10 * done // total
        if is_resumed or tenths > self._tenths_shown:
            output.remark(f"{done:,} of {counted(total, 'run')} {'found in the database' if is_resumed else 'done'}")
        self._tenths_shown = tenths
