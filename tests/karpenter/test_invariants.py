"""What holds of the scheduler and of its indexes throughout random runs."""

from collections import Counter
from random import Random

import pytest

from sim.cloud.provider import Provider
from sim.engine import simulate
from sim.karpenter import new_context, new_disruption_methods
from sim.karpenter.scheduling.node_claim import InflightNodeClaim
from sim.karpenter.scheduling.scheduler import Scheduler
from tests.support.crowded_clusters import crowded_cluster, odd_cluster
from tests.support.plans import PlanComparison
from tests.support.random_scenarios import random_scenario
from tests.support.stories import load


def random_cluster(chance):
    manifests, spec = random_scenario(chance)
    return load(manifests, **spec)


def clusters():
    yield from (random_cluster(Random(seed)) for seed in range(25))
    yield from (make(Random(seed)) for make in (crowded_cluster, odd_cluster) for seed in range(2))


def contents(methods):
    """All that the indexes say, with nothing in it that depends on the order in which they were filled."""
    methods.index.refresh()
    index, karpenter = methods.index, methods.index.karpenter
    nodes = karpenter.nodes
    return {
        "order": list(nodes.order.walk(nodes.all)),
        "available": nodes.available.amounts,
        "uninitialized": nodes.uninitialized,
        "templates": [(one.pool, one.types, one.daemon_overhead) for one in karpenter.templates],
        "limits": {name: nodes.remaining_resources(pool) for name, pool in index.cluster.pools.items()},
        "blockers": index.blockers,
        "candidates": {node: (one.price, one.pods.movable, one.pod_blocker) for node, one in index.candidates.items()},
        "within consolidateAfter": index.within_consolidate_after & nodes.all,
        "budgets": index.remaining_budgets("Drifted", -1),
        "methods": [list(method.in_order(method.nodes)) for method in methods],
    }


class RebuildComparison:
    """Keeps one set of indexes up to date through a run, and compares it now and then with one that is built anew."""

    def __init__(self, loaded):
        self.loaded, self.kept, self.comparisons = loaded, None, 0

    def build(self, cluster):
        return new_disruption_methods(new_context(Provider(cluster, self.loaded)))

    def __call__(self, cluster, event, record):
        self.kept = self.kept or self.build(cluster)
        if record.seq % 29 == 0:
            assert contents(self.kept) == contents(self.build(cluster))
            self.comparisons += 1


def test_the_indexes_that_are_kept_up_to_date_equal_ones_that_are_rebuilt():
    comparisons = 0
    for loaded in clusters():
        comparison = RebuildComparison(loaded)
        simulate(loaded, lambda _: None, observer=comparison)
        comparisons += comparison.comparisons
    assert comparisons > 100


def test_the_same_pods_get_the_same_plan_until_the_version_of_the_context_rises():
    assert sum(PlanComparison(random_cluster(Random(seed))).repeats for seed in range(12)) > 100


@pytest.fixture
def checks(monkeypatch):
    """Checks the postconditions of each solve and of each addition to a NodeClaim, and counts the checks."""
    made, solve, add = Counter(), Scheduler.solve, InflightNodeClaim.add

    def checked_solve(scheduler):
        results = solve(scheduler)
        placed = [*results.existing.values(), *(claim.pods for claim in results.claims)]
        outcomes = Counter([*results.failures, *(pod for pods in placed for pod in pods)])
        wanted = Counter(scheduler.given.pods)
        assert outcomes <= wanted if scheduler.stop_rule.is_met or results.untried else outcomes == wanted
        made["solves"] += 1
        return results

    def checked_add(claim, pod, data, update):
        assert update.types and not update.types & ~claim.types
        made["additions"] += 1
        add(claim, pod, data, update)

    monkeypatch.setattr(Scheduler, "solve", checked_solve)
    monkeypatch.setattr(InflightNodeClaim, "add", checked_add)
    return made


def test_each_pod_has_one_outcome_and_a_claims_types_only_shrink(checks):
    for loaded in clusters():
        simulate(loaded, lambda _: None)
    assert min(checks["solves"], checks["additions"]) > 100
