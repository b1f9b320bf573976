"""Whole runs, against the real Karpenter on a real control plane."""

import functools
import operator
import statistics
from pathlib import Path

import pytest
from msgspec.structs import replace

import sim
from sim.analysis import expectations
from sim.analysis.summary import figures_of
from sim.engine import simulate

SCENARIOS = sorted(path for path in (Path(__file__).parent / "runs").glob("*.yaml") if path.stem != "catalog")
SEEDS = range(1, 6)


def figures(loaded):
    outcome = simulate(loaded, lambda _: None)
    ending = {"verdict": outcome.ending.verdict, "simulatedSeconds": outcome.ending.end_ms / 1000}
    return {**ending, **figures_of(outcome.cluster).to_dict()}


def typical(values):
    """Real runs vary too, so a figure is judged by its median and a verdict by the commonest."""
    first = values[0]
    if isinstance(first, dict):
        shared = functools.reduce(operator.and_, map(set, values))
        return {key: typical([value[key] for value in values]) for key in shared}
    numeric = all(isinstance(value, int | float) for value in values)
    return statistics.median(values) if numeric else statistics.mode(values)


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_a_typical_run_is_within_what_was_observed(path):
    loaded = sim.load(path)
    summary = typical([figures(replace(loaded, seed=seed)) for seed in SEEDS])
    results = expectations.evaluate(loaded.expect, summary)
    assert results
    assert [result for result in results if not result["held"]] == []
