"""A partial simulation agrees with the scheduler on random crowded clusters. KARPSIM_EXAMPLES=300 tries many more."""

import os
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from sim.cloud.provider import Provider
from sim.engine import simulate
from sim.karpenter import Simulator, new_context, new_disruption_methods
from sim.karpenter.accelerators.partial_simulation import PartialSimulator
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.pod_summary import PodSummaries
from tests.support.crowded_clusters import crowded_cluster, odd_cluster
from tests.support.stories import Story

SEEDS = range(int(os.environ.get("KARPSIM_EXAMPLES", "20")))


class Comparison:
    """Simulates every candidate both partially and in full, at some instants of a run."""

    def __init__(self, loaded, seen):
        self.loaded, self.seen, self.index = loaded, seen, None

    def __call__(self, cluster, event, record):
        if record.seq % 23:
            return
        self.index = self.index or new_disruption_methods(new_context(Provider(cluster, self.loaded))).index
        self.index.refresh()
        karpenter, closed = self.index.karpenter, self.index.within_consolidate_after if record.seq % 2 else 0
        simulator, placements = Simulator(karpenter), PlacementBounds(karpenter, PodSummaries(cluster))
        partial_simulator = PartialSimulator(placements, simulator.pods_with([]), closed)
        for candidate in self.index.candidates.values():
            self.compare(partial_simulator.simulate(candidate), simulator.simulate_scheduling([candidate], closed))

    def compare(self, partial, results):
        has_failed = any(refusals[0].kind == "uninitialized" for refusals in results.failures.values())
        on_nodes = {pod for pods in results.existing.values() for pod in pods}
        assert has_failed or not (partial.took_uninitialized_node or on_nodes & {*partial.unplaced})
        self.seen.update(failed=has_failed, foreseen=partial.took_uninitialized_node)
        self.seen.update(shared=not partial.removal, unplaced=0 if has_failed else len(partial.unplaced))


def test_a_partial_simulation_agrees_with_the_scheduler_and_foresees_most_failures_on_uninitialized_nodes():
    seen = Counter()
    for seed in SEEDS:
        loaded = crowded_cluster(Random(seed))
        simulate(loaded, lambda record: None, observer=Comparison(loaded, seen))
    assert seen["foreseen"] > seen["failed"] / 2
    assert min(seen["shared"], seen["unplaced"]) > 100


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_crowded_run_is_the_same_without_shortcuts(seed):
    loaded = crowded_cluster(Random(seed))
    assert Story(loaded).records == Story(replace(loaded, shortcuts=False)).records


@pytest.mark.parametrize("seed", [*SEEDS[::2], 1])
def test_shortcuts_change_nothing_on_an_odd_cluster(seed):
    loaded, records = odd_cluster(Random(seed)), []
    simulate(loaded, records.append, observer=Comparison(loaded, Counter()))
    assert records == Story(replace(loaded, shortcuts=False)).records
