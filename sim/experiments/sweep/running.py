"""Runs every variant over the same seeds, and stores each summary as it comes, so that a sweep can resume."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sim.experiments.sweep.variants import Variant
from sim.experiments.sweep.workers import Failure, Workers, in_this_process
from sim.model.plain import Json
from sim.model.values import fingerprint
from sim.store.results import Results


@dataclass
class Sample:
    """What came of one variant, by seed."""

    variant: Variant
    runs: dict[int, Json] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)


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
    contents = [fingerprint(replace(variant.scenario, seed=0), 32) for variant in variants]
    # Seed by seed, so that a sweep which is cut short has whole pairs.
    jobs = [(sample, seed, f"{key}/{seed}") for seed in seeds for sample, key in zip(samples, contents, strict=True)]
    for sample, seed, key in jobs:
        if store and not fresh and (stored := store.get(key)):
            sample.runs[seed] = stored
    left = [(sample, seed, key) for sample, seed, key in jobs if seed not in sample.runs]
    progress(len(jobs) - len(left), len(jobs))
    scenarios = [replace(sample.variant.scenario, seed=seed) for sample, seed, _ in left]
    with contextlib.closing((workers if left else in_this_process)(scenarios)) as outcomes:
        for done, (position, outcome) in enumerate(outcomes, start=len(jobs) - len(left) + 1):
            sample, seed, key = left[position]
            if isinstance(outcome, Failure):
                sample.failures[seed] = outcome
            else:
                sample.runs[seed] = outcome
                if store:
                    store.add(outcome, key)
            progress(done, len(jobs))
    return [Sample(one.variant, dict(sorted(one.runs.items())), dict(sorted(one.failures.items()))) for one in samples]
