"""What a rehearsal says is what the solver does, on random crowded clusters. KARPSIM_EXAMPLES=300 tries many more."""

import os
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from sim.engine import simulate
from sim.karpenter.context import Karpenter
from sim.karpenter.disruption.reach import Reach
from sim.karpenter.disruption.rehearsal import Rehearsals
from sim.karpenter.disruption.roster import Roster
from sim.karpenter.disruption.simulation import Simulator
from tests.analysis.builders import (
    CAPACITY,
    HOSTNAME,
    ZONE,
    A,
    B,
    affinity,
    apart,
    one_of,
    pool,
    scale,
    spread,
    workload,
)
from tests.engine.stories import Story, load, node, with_spec

SEEDS = range(int(os.environ.get("KARPSIM_EXAMPLES", "20")))
APPS = [f"app{number}" for number in range(8)]


def node_terms(when, *expressions):
    term = {"matchExpressions": list(expressions)}
    terms = {"nodeSelectorTerms": [term]} if when == "required" else [{"weight": 1, "preference": term}]
    return {"affinity": {"nodeAffinity": {f"{when}DuringSchedulingIgnoredDuringExecution": terms}}}


def random_rules(chance, app):
    """Some spreads count another app's pods, so that unlike rules share a group."""
    counted = chance.choice([app, app, app, APPS[0]])
    options = chance.choice([{}, {}, {"maxSkew": 2}, {"whenUnsatisfiable": "ScheduleAnyway"}, {"minDomains": 4}])
    spreads = spread(counted, chance.choice([ZONE, ZONE, ZONE, HOSTNAME, CAPACITY]), **options)
    others = [
        apart(counted),
        apart(counted, ZONE),
        affinity("podAffinity", counted, ZONE),
        {"nodeSelector": chance.choice([{ZONE: A}, {CAPACITY: "spot"}, {"team": "a"}])},
        node_terms("required", one_of(ZONE, A, B)),
        node_terms("required", {"key": "team", "operator": "NotIn", "values": ["b"]}),
        node_terms("preferred", one_of(ZONE, B)),
    ]
    return (spreads if chance.random() < 0.6 else {}) | (chance.choice(others) if chance.random() < 0.25 else {})


def crowded_cluster(chance):
    zones = [one_of(ZONE, A, B)] * (chance.random() < 0.2)
    pools = [pool("general", *zones, limits=chance.choice([{}, {}, {"cpu": 60}]), budgets=[{"nodes": "30%"}])]
    if chance.random() < 0.5:
        pools.append(
            with_spec(pool("spot", one_of(CAPACITY, "spot"), labels={"team": "a"}, limits={"cpu": 24}), weight=9)
        )
    apps = [
        workload(app, chance.randint(3, 12), chance.choice(["200m", "500m", "700m", 1, 2]), **random_rules(chance, app))
        for app in APPS
    ]
    timeline = [scale(f"{20 * step}s", chance.choice(APPS), chance.randint(1, 14)) for step in range(1, 18)]
    timeline.append({"at": "350s", "drift": {}})
    unmanaged = [node(cpu=2, zone=chance.choice([A, "elsewhere"]))] * (chance.random() < 0.3)
    settings = {"topologyDomains": chance.choice(["all-pools", "reachable"])}
    return load(pools, apps, unmanaged, timeline=timeline, duration="8m", karpenter=settings)


class Comparison:
    """Rehearses and simulates every candidate, at some instants of a run."""

    def __init__(self, loaded, seen):
        self.loaded, self.seen, self.roster = loaded, seen, None

    def __call__(self, cluster, event, record):
        if record.seq % 23:
            return
        self.roster = self.roster or Roster(Karpenter(cluster, self.loaded))
        self.roster.catch_up()
        karpenter, shielded = self.roster.karpenter, self.roster.shielded if record.seq % 2 else 0
        simulator = Simulator(karpenter)
        rehearsals = Rehearsals(Reach(karpenter), simulator, shielded)
        for candidate in self.roster.candidates.values():
            at_once, rehearsal = rehearsals.traps_at_once(candidate), rehearsals.without(candidate)
            solution = simulator.without([candidate], shielded)
            is_trapped = any(refusals[0].kind == "uninitialized" for refusals in solution.failures.values())
            on_nodes = {pod for pods in solution.existing.values() for pod in pods}
            assert is_trapped or not (at_once or rehearsal.took_starting_node or on_nodes & {*rehearsal.leftovers})
            self.seen.update(trapped=is_trapped, foreseen=rehearsal.took_starting_node, at_once=at_once)
            self.seen.update(leftovers=0 if is_trapped else len(rehearsal.leftovers))


def test_a_rehearsal_agrees_with_the_solver_and_foresees_most_failures_on_starting_nodes():
    seen = Counter()
    for seed in SEEDS:
        loaded = crowded_cluster(Random(seed))
        simulate(loaded, lambda record: None, observer=Comparison(loaded, seen))
    assert seen["foreseen"] > seen["trapped"] / 2
    assert min(seen["at_once"], seen["leftovers"]) > 100


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_crowded_run_is_the_same_without_shortcuts(seed):
    loaded = crowded_cluster(Random(seed))
    assert Story(loaded).records == Story(replace(loaded, shortcuts=False)).records
