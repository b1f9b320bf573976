"""Each accelerator, used alone, saves some work and changes no run."""

import functools
import re
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

import sim
from sim.engine import simulate
from sim.karpenter.accelerators import known_fields
from sim.model.accelerators import ACCELERATORS
from sim.model.pods import PodShape
from sim.model.scenario import KarpenterSettings
from tests.support.crowded_clusters import crowded_cluster, odd_cluster

CLUSTERS = [(crowded_cluster, 0), (crowded_cluster, 2), (odd_cluster, 0)]
WORK_SAVED = {
    "pruning": "domain_calls",
    "early_exit": "domain_calls",
    "cost_bounds": "simulations",
    "partial_simulation": "simulations",
    "idle_passes": "disruption_passes",
}
"""The counter that shows it. kube-scheduler has no counter."""


def outcomes_with(*accelerators):
    off = tuple(name for name in ACCELERATORS if name not in accelerators)
    return [simulate(replace(make(Random(seed)), accelerators_off=off), lambda _: None) for make, seed in CLUSTERS]


plain_outcomes = functools.cache(outcomes_with)


def work(outcomes, counter):
    return sum(getattr(outcome.counters, counter) for outcome in outcomes)


@pytest.mark.parametrize("name", ACCELERATORS)
def test_an_accelerator_alone_gives_the_same_run_with_less_work(name):
    plain, fast = plain_outcomes(), outcomes_with(name)
    assert [outcome.digest for outcome in fast] == [outcome.digest for outcome in plain]
    if name in WORK_SAVED:
        assert work(fast, WORK_SAVED[name]) < work(plain, WORK_SAVED[name])


@pytest.mark.parametrize(("kind", "field"), [(PodShape, "requests"), (KarpenterSettings, "version")])
def test_accelerators_decline_a_field_that_they_do_not_list(kind, field, monkeypatch):
    monkeypatch.setitem(known_fields.UNKNOWN_FIELDS, kind, {field: None})
    declining = outcomes_with("cost_bounds", "partial_simulation")
    assert work(declining, "simulations") == work(plain_outcomes(), "simulations")


def test_every_field_has_been_checked_against_the_accelerators():
    """A new field that is in use slows every run until it is listed in known_fields.py."""
    assert {kind: fields for kind, fields in known_fields.UNKNOWN_FIELDS.items() if fields} == {}


def test_no_decider_reads_the_switches_from_the_scenario():
    """import-linter guards `is_on`, but it cannot see an attribute."""
    sources = (Path(sim.__file__).parent / "karpenter").rglob("*.py")
    assert [path.name for path in sources if re.search(r"\.(shortcuts|accelerators_off)\b", path.read_text())] == []
