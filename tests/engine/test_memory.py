"""A sweep's worker makes hundreds of runs, so none may stay in memory."""

import gc
from random import Random

from sim.runner import summary_of
from sim.state.cluster import Cluster
from tests.support.crowded_clusters import crowded_cluster


def clusters_after_a_run():
    summary_of(crowded_cluster(Random(1)))
    gc.collect()
    return sum(isinstance(one, Cluster) for one in gc.get_objects())


def test_finished_runs_do_not_pile_up():
    first = clusters_after_a_run()
    assert max(clusters_after_a_run() for _ in range(2)) <= first
