"""Narrowing down where timeouts and limits bite, and remedies for the timeouts."""

from pathlib import Path

import pytest
from msgspec.structs import replace

import sim
from sim.experiments.scale import breaking_points
from sim.experiments.scale.enlarging import enlarged
from sim.experiments.scale.remedies import remedies_for
from sim.model.pools import NodePool
from sim.runner import summary_of
from tests.support.autoscaling import demand, hpa, queue, quota, scaled_job
from tests.support.builders import pool, scenario, workload

DAILY = Path(__file__).parents[1] / "sweep" / "daily.yaml"


def ignore(_):
    pass


def test_a_timeout_is_narrowed_to_a_tenth_and_larger_nodes_cure_it():
    settings = {
        "timeline": [],
        "duration": "10m",
        "deployment/web:spec.replicas": 30,
        "karpenter.computeTime": "calibrated",
        "nodepool/general:spec.disruption.consolidateAfter": "0s",
        "nodepool/general:spec.template.spec.requirements[2].values": ["4"],
    }
    scenario = sim.load(DAILY, set=settings)
    slow = replace(scenario, karpenter=replace(scenario.karpenter, compute_factor=150))
    runs = [{"factor": factor, **summary_of(enlarged(slow, factor))} for factor in (1, 4)]
    point = next(one for one in breaking_points.timeout_points(slow, runs, ignore) if one["timeout"] == "single-node")
    assert 1 < point["holdsAt"] < point["bitesAt"] <= 1.1 * point["holdsAt"]
    spent = [summary_of(enlarged(slow, point[at]))["computeTime"]["single-node"] for at in ("holdsAt", "bitesAt")]
    assert [one["timeouts"] > 0 for one in spent] == [False, True]
    assert [(one["remedy"], one["cures"]) for one in point["remedies"]] == [
        ("nodes of at least 8 CPUs in NodePool general", True)
    ]


def test_limits_are_found_at_the_load_that_they_would_stop():
    metadata, spec = {"name": "pods"}, {"hard": {"pods": "36"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec}
    (of_pool,) = breaking_points.limit_points(sim.load(DAILY), 5, ignore)
    of_quota, behind_it = breaking_points.limit_points(sim.load(DAILY, quota), 5, ignore)
    assert behind_it == of_pool
    assert (of_pool["limit"], 3 < of_pool["bitesAt"] <= 100 / 24) == ("nodepool/general", True)
    assert of_quota["holdsAt"] * 24 < 37 and 36 < of_quota["bitesAt"] * 24 < 41
    assert breaking_points.limit_points(sim.load(DAILY), 2, ignore) == []


def test_of_pools_that_are_alike_only_the_heaviest_is_kept():
    (pool,) = [one for one in sim.load(DAILY).initial.objects if isinstance(one, NodePool)]
    scenario = sim.load(DAILY)
    objects = (*scenario.initial.objects, replace(pool, name="heavy", weight=5))
    scenario = replace(scenario, initial=replace(scenario.initial, objects=objects))
    ((description, remedied),) = remedies_for(scenario, {"nodes": {"running": 0}})
    assert "NodePool general" in description
    assert [one.name for one in remedied.initial.objects if isinstance(one, NodePool) and one.usable] == ["heavy"]


def test_an_autoscalers_maximum_is_named_before_a_limit_that_lies_beyond_it():
    load = scenario(demand("0s", cpu=5), duration="20m")
    cluster = sim.load(load, pool(), workload(replicas=10), hpa(most=20), quota({"pods": "40"}))
    first, second = points = breaking_points.limit_points(cluster, 6, ignore)
    # The HPA tolerates up to 56% of utilization, so 20 pods carry 2.24 times the load.
    assert (first["limit"], first["holdsAt"] < 2.24 < first["bitesAt"]) == ("hpa/default/web", True)
    assert (second["limit"], 4 < second["bitesAt"] <= 4.6) == ("resourcequota/default/team", True)
    assert [*breaking_points.limit_texts(points)][1].startswith("If the limits that come sooner are raised, the")


@pytest.mark.parametrize(("cpu", "least", "found"), [(0.1, 8, []), (0.1, 1, []), (2, 8, [2.8])])
def test_the_load_decides_when_an_autoscaler_outgrows_its_maximum_and_not_its_replicas(cpu, least, found):
    load = scenario(demand("0s", cpu=cpu), duration="20m")
    cluster = sim.load(load, pool(), workload(replicas=8), hpa(least=least, most=10))
    assert [point["bitesAt"] for point in breaking_points.limit_points(cluster, 5, ignore)] == pytest.approx(found, 0.1)


def test_with_no_load_the_replicas_decide():
    (point,) = breaking_points.limit_points(sim.load(pool(), workload(replicas=5), hpa(most=10)), 5, ignore)
    assert point["bitesAt"] == pytest.approx(2.2, 0.1)


def test_a_scaled_job_grows_by_the_factor_and_not_by_its_square():
    load = scenario(demand("0s", "scaledjob/worker", metrics={"queue": 100}), duration="10m")
    cluster = sim.load(load, pool(), scaled_job(queue(1), maxReplicaCount=5))
    assert [summary_of(enlarged(cluster, factor))["pods"]["peak"] for factor in (1, 3)] == [5, 15]
