"""What a rehearsal says is what the solver does, on random crowded clusters. KARPSIM_EXAMPLES=300 tries many more."""

import os
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from sim.engine import simulate
from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.disruption.rehearsal import PartialSimulations
from sim.karpenter.disruption.simulate import Simulator
from tests.support.crowded_clusters import crowded_cluster, odd_cluster
from tests.support.stories import Story

SEEDS = range(int(os.environ.get("KARPSIM_EXAMPLES", "20")))


class Comparison:
    """Rehearses and simulates every candidate, at some instants of a run."""

    def __init__(self, loaded, seen):
        self.loaded, self.seen, self.roster = loaded, seen, None

    def __call__(self, cluster, event, record):
        if record.seq % 23:
            return
        self.roster = self.roster or CandidateIndex(KarpenterContext(cluster, self.loaded))
        self.roster.catch_up()
        karpenter, shielded = self.roster.karpenter, self.roster.shielded if record.seq % 2 else 0
        simulator = Simulator(karpenter)
        rehearsals = PartialSimulations(PlacementBounds(karpenter), simulator, shielded)
        for candidate in self.roster.candidates.values():
            rehearsal = rehearsals.without(candidate)
            solution = simulator.without([candidate], shielded)
            is_trapped = any(refusals[0].kind == "uninitialized" for refusals in solution.failures.values())
            on_nodes = {pod for pods in solution.existing.values() for pod in pods}
            assert is_trapped or not (rehearsal.took_starting_node or on_nodes & {*rehearsal.leftovers})
            self.seen.update(trapped=is_trapped, foreseen=rehearsal.took_starting_node)
            self.seen.update(probed=not rehearsal.candidate, leftovers=0 if is_trapped else len(rehearsal.leftovers))


def test_a_rehearsal_agrees_with_the_solver_and_foresees_most_failures_on_starting_nodes():
    seen = Counter()
    for seed in SEEDS:
        loaded = crowded_cluster(Random(seed))
        simulate(loaded, lambda record: None, observer=Comparison(loaded, seen))
    assert seen["foreseen"] > seen["trapped"] / 2
    assert min(seen["probed"], seen["leftovers"]) > 100


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_crowded_run_is_the_same_without_shortcuts(seed):
    loaded = crowded_cluster(Random(seed))
    assert Story(loaded).records == Story(replace(loaded, shortcuts=False)).records


@pytest.mark.parametrize("seed", [*SEEDS[::2], 1])
def test_shortcuts_change_nothing_on_an_odd_cluster(seed):
    loaded, records = odd_cluster(Random(seed)), []
    simulate(loaded, records.append, observer=Comparison(loaded, Counter()))
    assert records == Story(replace(loaded, shortcuts=False)).records
