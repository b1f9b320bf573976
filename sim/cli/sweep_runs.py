"""Runs what `karpsim sweep` was asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sim.analysis.phrases import counted
from sim.cli import output
from sim.experiments.sweep.goal import Goal
from sim.experiments.sweep.recommendation import Recommendation, recommend
from sim.experiments.sweep.running import Sample, run_variants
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
        samples = self._run(len(variants) * seeds, variants, range(first.seed, first.seed + seeds), 0)
        return recommend(Study(samples, goal.measures), goal)

    def search(self, runs: int, seeds: int | None) -> "SearchResult":
        from sim.experiments.sweep.search import Search  # Optuna is slow to load
        from sim.experiments.sweep.search_budget import SearchBudget

        budget, goal = SearchBudget.of(runs, seeds), self.goal_for(self.source.as_given)
        return Search(self.source, self.varied, goal, budget, partial(self._run, runs)).run()

    @cached_property
    def _store(self) -> Results:
        """It is opened by the first run, so that bad input makes no database."""
        return Results(Database(self.db, create=True), "sweep")

    def _run(self, total: int, variants: Sequence[Variant], seeds: Sequence[int], earlier: int) -> list[Sample]:
        warnings = dict.fromkeys(warning for variant in variants for warning in variant.scenario.warnings)
        output.warn(warning for warning in warnings if warning not in self.warnings)
        self.warnings.update(warnings)
        is_first = True

        def progress(done: int, of_these: int) -> None:
            nonlocal is_first
            self._show_progress(earlier + done, total, is_resumed=is_first and done > 0 and of_these == total)
            is_first = False

        try:
            return run_variants(variants, seeds, self.workers, self._store, fresh=self.fresh, progress=progress)
        except KeyboardInterrupt as interruption:
            note = f"the finished runs are kept in {self.db}; to resume, repeat the command without --fresh"
            interruption.add_note(note)
            raise

    def _show_progress(self, done: int, total: int, *, is_resumed: bool) -> None:
        tenths = 10 * done // total
        if is_resumed or tenths > self._tenths_shown:
            output.remark(f"{done:,} of {counted(total, 'run')} {'found in the database' if is_resumed else 'done'}")
        self._tenths_shown = tenths
