"""Runs every variant over the same seeds, and stores each summary as it comes, so that a sweep can resume."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sim.experiments.sweep.variants import Variant
from sim.experiments.sweep.workers import Failure, Workers, in_this_process
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.model.values import fingerprint
from sim.store.results import Results


@dataclass
class Sample:
    """The summaries and the failures of one variant's runs, by seed."""

    variant: Variant
    runs: dict[int, Json] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)


@dataclass(eq=False)
class Job:
    """One run of one variant."""

    variant: Variant
    seed: int
    key: str
    """The key under which its summary is stored."""
    outcome: Json | Failure | None = None

    def add_to(self, sample: Sample) -> None:
        if isinstance(self.outcome, Failure):
            sample.failures[self.seed] = self.outcome
        elif self.outcome:
            sample.runs[self.seed] = self.outcome


class RunQueue(contextlib.ExitStack):
    """Runs jobs in the order in which they were added, for as long as a caller waits for one. Close it after use."""

    def __init__(
        self,
        workers: Workers = in_this_process,
        store: Results | None = None,
        *,
        fresh: bool = False,
        on_add: Callable[[Variant], None] = lambda _: None,
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Unless `fresh`, what is stored is not run again. `progress` gets the number of jobs that are done."""
        super().__init__()
        self._store, self._fresh, self._on_add, self._progress = store, fresh, on_add, progress
        self.done = 0
        self._to_run: list[Job] = []
        self._scenarios: list[Scenario] = []
        self._outcomes = self.enter_context(contextlib.closing(workers(self._scenarios)))

    def add(self, variants: Sequence[Variant], seeds: Sequence[int]) -> list[Job]:
        """The jobs are ordered by seed, so that a sweep which is cut short has whole pairs."""
        for variant in variants:
            self._on_add(variant)
        keyed = [(variant, fingerprint(replace(variant.scenario, seed=0), 32)) for variant in variants]
        jobs = [Job(variant, seed, f"{key}/{seed}") for seed in seeds for variant, key in keyed]
        for job in jobs:
            job.outcome = self._store.get(job.key) if self._store and not self._fresh else None
            if job.outcome:
                self.done += 1
            else:
                self._to_run.append(job)
                self._scenarios.append(replace(job.variant.scenario, seed=job.seed))
        return jobs

    def wait(self, job: Job) -> None:
        """A failure is not stored, so that the next sweep tries it again."""
        while job.outcome is None:
            position, outcome = next(self._outcomes)
            self._to_run[position].outcome = outcome
            if self._store and not isinstance(outcome, Failure):
                self._store.add(outcome, self._to_run[position].key)
            self.done += 1
            self._progress(self.done)

    def samples(self, jobs: Sequence[Job]) -> list[Sample]:
        """Waits for the jobs, and gives one sample for each of their variants."""
        samples = {id(job.variant): Sample(job.variant) for job in jobs}
        for job in jobs:
            self.wait(job)
            job.add_to(samples[id(job.variant)])
        return list(samples.values())
