"""Which retries of unschedulable pods may be skipped."""

from sim.analysis.plan import cluster_as_given
from sim.kube.scheduler import KubeScheduler
from sim.state import events
from tests.support.builders import A, B, pool, spread
from tests.support.decisions import pending
from tests.support.stories import load, node, pod


def test_a_pod_that_only_its_spread_holds_back_keeps_its_turn_as_a_binding_may_free_it():
    nodes = [node("n1", 4, A), pod("web-1", "n1"), node("n2", 1, B)]
    loaded = load(pool(), nodes, pending("web-2", 2, **spread()), pending("huge", 8))
    cluster = cluster_as_given(loaded).cluster
    scheduler, held, huge = KubeScheduler(cluster, loaded), cluster.pods["default/web-2"], cluster.pods["default/huge"]
    assert not scheduler.feasible(held)
    retries = scheduler.retries()
    assert not retries.regained_room()
    assert (retries.lacks_room(held.shape), retries.lacks_room(huge.shape)) == (False, True)


def test_a_shape_that_lacks_room_is_returned_once_a_pod_has_left_enough():
    loaded = load(pool(), node("n1", 4), pod("small", "n1", 1), pod("large", "n1", 2.5), pending("waiting", 3))
    cluster = cluster_as_given(loaded).cluster
    scheduler, shape = KubeScheduler(cluster, loaded), cluster.pods["default/waiting"].shape
    assert not scheduler.retries().regained_room()
    assert scheduler.retries().lacks_room(shape)
    cluster.apply(events.PodRemoved("default/small"), 0)
    assert not scheduler.retries().regained_room()
    cluster.apply(events.PodRemoved("default/large"), 0)
    assert scheduler.retries().regained_room() == [shape]
