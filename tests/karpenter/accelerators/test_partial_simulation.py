"""Partial simulations and cost bounds agree with the scheduler. KARPSIM_EXAMPLES=300 tries many more clusters."""

import os
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from sim.cloud.provider import Provider
from sim.engine import simulate
from sim.karpenter import Simulator, Unconsolidatable, compute_consolidation, new_context, new_disruption_methods
from sim.karpenter.accelerators.cost_bounds import CostBounds
from sim.karpenter.accelerators.partial_simulation import LastingFacts, PartialSimulator
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.pod_summary import PodSummaries
from sim.karpenter.accelerators.pool_limits import PoolLimits
from sim.karpenter.accelerators.replacement_types import ReplacementTypes
from tests.support.crowded_clusters import crowded_cluster, odd_cluster
from tests.support.stories import Story

SEEDS = range(int(os.environ.get("KARPSIM_EXAMPLES", "20")))


class Comparison:
    """Simulates every candidate, and some together, both partially and in full, at some instants of a run."""

    def __init__(self, loaded, seen):
        self.loaded, self.seen, self.index = loaded, seen, None

    def __call__(self, cluster, event, record):
        if record.seq % 23:
            return
        self.index = self.index or new_disruption_methods(new_context(Provider(cluster, self.loaded))).index
        self.index.refresh()
        karpenter, is_drift = self.index.karpenter, record.seq % 3 == 0
        closed = 0 if is_drift else self.index.within_consolidate_after
        simulator, limits = Simulator(karpenter), PoolLimits(karpenter)
        placements, types = PlacementBounds(PodSummaries(karpenter), limits), ReplacementTypes(karpenter, limits)
        partial_simulator = PartialSimulator(LastingFacts(placements, types), simulator.pods_with([]), closed)
        every, chance = list(self.index.candidates.values()), Random(record.seq)
        several = [chance.sample(every, count) for count in (2, 2, 3, 5) if count <= len(every) and not is_drift]
        for candidates in [*([one] for one in every), *several]:
            cheaper = None if is_drift else types.cheaper_than(*candidates)
            partial = partial_simulator.simulate(candidates, cheaper)
            results = simulator.simulate_scheduling(candidates, closed)
            self.compare_placements(partial, simulator.pods_with(candidates), results)
            if not is_drift:
                outcome = compute_consolidation(self.index, simulator, candidates)
                self.compare_outcomes(partial, cheaper, outcome)
                self.compare_bound(CostBounds(placements, types), candidates, outcome)

    def compare_bound(self, bounds, candidates, outcome):
        nodes = self.index.karpenter.nodes
        bound = bounds.bound_of(candidates, nodes.all & ~nodes.uninitialized & ~self.index.within_consolidate_after)
        assert not bound or isinstance(outcome, Unconsolidatable)
        self.seen.update(competing=bool(bound and bound.competing), bound_together=bool(bound and candidates[1:]))

    def compare_placements(self, partial, given, results):
        took_uninitialized = any(refusals[0].kind == "uninitialized" for refusals in results.failures.values())
        on_nodes = {pod for pods in results.existing.values() for pod in pods}
        left = Counter(pod.shape for pod in given if pod not in on_nodes)
        agrees = not partial.took_uninitialized_node and Counter(pod.shape for pod in partial.unplaced) <= left
        assert took_uninitialized or agrees
        self.seen.update(uninitialized=partial.took_uninitialized_node, unplaced=len(partial.unplaced))

    def compare_outcomes(self, partial, cheaper, outcome):
        has_failed = isinstance(outcome, Unconsolidatable)
        assert has_failed or not partial.has_failed(cheaper)
        self.seen.update(failed=has_failed, foreseen=partial.has_failed(cheaper), two_claims=partial.needs_two_claims)


def test_a_partial_simulation_agrees_with_the_scheduler_and_foresees_most_failures():
    seen = Counter()
    for seed in SEEDS:
        loaded = crowded_cluster(Random(seed))
        simulate(loaded, lambda record: None, observer=Comparison(loaded, seen))
    assert seen["foreseen"] > seen["failed"] / 2
    assert (
        min(seen["uninitialized"], seen["unplaced"], seen["two_claims"], seen["competing"], seen["bound_together"]) > 20
    )


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_crowded_run_is_the_same_without_shortcuts(seed):
    loaded = crowded_cluster(Random(seed))
    assert Story(loaded).records == Story(replace(loaded, shortcuts=False)).records


@pytest.mark.parametrize("seed", [*SEEDS[::2], 1])
def test_shortcuts_change_nothing_on_an_odd_cluster(seed):
    loaded, records = odd_cluster(Random(seed)), []
    simulate(loaded, records.append, observer=Comparison(loaded, Counter()))
    assert records == Story(replace(loaded, shortcuts=False)).records
