"""Which retries of unschedulable pods may be skipped."""

from sim.analysis.plan import cluster_as_given
from sim.kube.scheduler import KubeScheduler
from tests.support.builders import A, B, pool, spread
from tests.support.decisions import pending
from tests.support.stories import load, node, pod


def test_a_pod_that_only_its_spread_holds_back_keeps_its_turn_as_a_binding_may_free_it():
    nodes = [node("n1", 4, A), pod("web-1", "n1"), node("n2", 1, B)]
    loaded = load(pool(), nodes, pending("web-2", 2, **spread()), pending("huge", 8))
    cluster = cluster_as_given(loaded).cluster
    scheduler, held, huge = KubeScheduler(cluster, loaded), cluster.pods["default/web-2"], cluster.pods["default/huge"]
    assert not scheduler.feasible(held)
    assert scheduler.without_room({held.shape, huge.shape}) == {huge.shape}
