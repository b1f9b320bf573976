"""Runs every variant over the same seeds, and stores each summary as it comes, so that a sweep can resume."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from sim.experiments.sweep.variants import Variant
from sim.experiments.sweep.workers import Failure, Workers, in_this_process
from sim.model.plain import Json
from sim.model.values import fingerprint
from sim.store.results import Results


@dataclass
class Sample:
    """The summaries and the failures of one variant's runs, by seed."""

    variant: Variant
    runs: dict[int, Json] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)


class _Job(NamedTuple):
    """One run of one variant."""

    sample: Sample
    seed: int
    key: str
    """The key under which its summary is stored."""


def run_variants(
    variants: Sequence[Variant],
    seeds: Sequence[int],
    workers: Workers = in_this_process,
    store: Results | None = None,
    *,
    fresh: bool = False,
    progress: Callable[[int, int], None] = lambda _done, _all: None,
) -> list[Sample]:
    """Unless `fresh`, what is stored is not run again. `progress` is first called with the number found there."""
    samples = [Sample(variant) for variant in variants]
    jobs = _jobs(samples, seeds)
    if store and not fresh:
        for job in jobs:
            if stored := store.get(job.key):
                job.sample.runs[job.seed] = stored
    left = [job for job in jobs if job.seed not in job.sample.runs]
    found = len(jobs) - len(left)
    progress(found, len(jobs))
    if left:
        scenarios = [replace(job.sample.variant.scenario, seed=job.seed) for job in left]
        with contextlib.closing(workers(scenarios)) as outcomes:
            for done, (position, outcome) in enumerate(outcomes, start=found + 1):
                _keep(left[position], outcome, store)
                progress(done, len(jobs))
    return [Sample(one.variant, dict(sorted(one.runs.items())), dict(sorted(one.failures.items()))) for one in samples]


def _jobs(samples: list[Sample], seeds: Sequence[int]) -> list[_Job]:
    """The jobs are ordered by seed, so that a sweep which is cut short has whole pairs."""
    keyed = [(sample, fingerprint(replace(sample.variant.scenario, seed=0), 32)) for sample in samples]
    return [_Job(sample, seed, f"{key}/{seed}") for seed in seeds for sample, key in keyed]


def _keep(job: _Job, outcome: Json | Failure, store: Results | None) -> None:
    """A failure is not stored, so that the next sweep tries it again."""
    if isinstance(outcome, Failure):
        job.sample.failures[job.seed] = outcome
        return
    job.sample.runs[job.seed] = outcome
    if store:
        store.add(outcome, job.key)
