"""The digest and the figures of many runs are pinned, so that a change of behaviour never comes as a side effect.

`make pins` rewrites them after a change that is meant.
"""

import functools
import json
from pathlib import Path
from random import Random

import pytest

import sim
from sim.inputs import shipped_scenarios
from tests.support.random_scenarios import random_scenario
from tests.support.stories import load

PINS = Path(__file__).with_suffix(".jsonl")
RECORDED = sorted(path for path in (Path(__file__).parent / "recordings/runs").glob("*.yaml") if path.stem != "catalog")


def load_random(seed):
    manifests, spec = random_scenario(Random(seed))
    return load(manifests, **spec)


LOADERS = {
    **{f"shipped/{name}": functools.partial(sim.load, name) for name in sorted(shipped_scenarios())},
    **{f"recorded/{path.stem}": functools.partial(sim.load, path) for path in RECORDED},
    **{f"random/{seed}": functools.partial(load_random, seed) for seed in range(100)},
}


def pin_of(name):
    """Prose and the counts of lookups are left out, since they may change while the run stays the same."""
    summary = sim.run(LOADERS[name]()).summary
    return {
        "run": name,
        **{key: summary[key] for key in ("digest", "verdict", "simulatedSeconds", "events")},
        "pods": {key: summary["pods"][key] for key in ("running", "pending", "evicted", "lost")},
        "nodes": {key: summary["nodes"][key] for key in ("launched", "running", "drifted")},
        "cost": summary["cost"]["total"],
        "findings": [finding["code"] for finding in summary["findings"]],
    }


@functools.cache
def pinned():
    return {pin["run"]: pin for pin in map(json.loads, PINS.read_text().splitlines())}


@pytest.mark.parametrize("name", LOADERS)
def test_a_run_is_as_it_was_pinned(name):
    assert pin_of(name) == pinned().get(name)


if __name__ == "__main__":
    PINS.write_text("".join(json.dumps(pin_of(name)) + "\n" for name in LOADERS))
