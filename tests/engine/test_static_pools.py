"""Static NodePools: scaling up and down, static drift, and what the API server refuses."""

import pytest

import sim
from tests.support.builders import PROTECTED, pool, workload
from tests.support.stories import load, managed, pod, run, with_spec

GATE = {"featureGates": {"StaticCapacity": True}}
DRIFT = {"at": "5m", "drift": {}}


def static(replicas, limit=None, **disruption):
    return with_spec(pool(**disruption), replicas=replicas, limits={} if limit is None else {"nodes": limit})


def scale_to(replicas, at="5m"):
    return {"at": at, "scale": {"target": "nodepool/general", "replicas": replicas}}


def test_it_launches_the_cheapest_type_with_no_pod_asking_and_never_consolidates():
    story = run(static(2, consolidateAfter="0s"), karpenter=GATE, duration="1h")
    assert (story.launched(), story.of("NodeDeleting"), story.verdict) == (["small", "small"], [], "converged")


def test_it_launches_nothing_for_a_pod_that_does_not_fit():
    story = run(static(1, limit=5), workload(replicas=1, cpu=3), karpenter=GATE)
    assert (story.launched(), story.ending.outstanding) == (["small"], {"pending": 1})


def test_with_the_gate_off_nothing_keeps_the_count_but_drift_goes_on():
    story = run(static(3), managed("old"), timeline=[DRIFT])
    assert (story.values("DisruptionStarted", "method"), len(story.placement())) == (["static-drift"], 1)


@pytest.mark.parametrize(("limit", "created_at"), [(None, "NodeDeleting"), (1, "NodeRemoved")])
def test_a_deleted_node_is_replaced_during_its_drain_if_the_limit_allows(limit, created_at):
    deletion = {"at": "1m", "delete": {"target": "node/old"}}
    story = run(static(1, limit), managed("old"), timeline=[deletion], karpenter=GATE)
    assert story.times("NodeClaimCreated") == story.times(created_at)


def test_scaling_down_takes_empty_nodes_then_cheap_ones_and_protected_ones_last_whatever_the_budget():
    nodes = [managed(name) for name in ("protected", "two", "one", "empty")]
    pods = [pod("a", "protected", metadata={"annotations": PROTECTED})]
    pods += [pod(name, on, "100m", owner="Rollout") for name, on in (("b", "two"), ("c", "two"), ("d", "one"))]
    story = run(static(4, budgets=[{"nodes": "0"}]), *nodes, pods, timeline=[scale_to(1)], karpenter=GATE)
    assert story.timeline("NodeDeleting") == [f"300 NodeDeleting {name}" for name in ("empty", "one", "two")]


def test_scaling_down_takes_unlaunched_claims_first():
    story = run(static(1), managed("old"), timeline=[scale_to(2), scale_to(1, "301s")], karpenter=GATE)
    assert story.order("NodeDeleting") == ["NodeDeleting node#1"]


@pytest.mark.parametrize(("budget", "limit", "at_once"), [("100%", None, 4), ("2", None, 2), ("100%", 7, 3)])
def test_drift_replaces_as_many_at_once_as_the_budget_and_the_limit_allow(budget, limit, at_once):
    story = run(static(4, limit, budgets=[{"nodes": budget}]), timeline=[DRIFT], karpenter=GATE)
    starts = story.times("DisruptionStarted")
    assert (starts.count(starts[0]), len(starts), len(story.launched())) == (at_once, 4, 8)
    assert (story.verdict, story.values("NodeDeleting", "reason")) == ("converged", ["drifted"] * 4)


def test_a_pool_at_its_limit_cannot_drift():
    story = run(static(2, limit=2), timeline=[DRIFT], karpenter=GATE)
    assert (story.verdict, story.of("DisruptionStarted")) == ("stuck", [])
    assert all("limits.nodes" in reason for reason in story.values("DriftBlocked", "reason"))


def test_it_fills_up_when_an_outage_ends():
    story = run(static(2), timeline=[{"at": "0s", "outage": {"for": "10m"}}], karpenter=GATE)
    assert (len(story.launched()), story.verdict) == (2, "converged")
    assert 600 < story.times("InstanceLaunched")[-1] < 800


def patch(**spec):
    return [{"at": "1m", "patch": {"target": "nodepool/general", "merge": {"spec": spec}}}]


@pytest.mark.parametrize(
    ("manifest", "timeline", "message"),
    [
        (with_spec(static(1), weight=10), [], "refuses a weight"),
        (with_spec(static(1), limits={"cpu": 10}), [], "any limit but nodes"),
        (static(-1), [], "replicas"),
        (static(1), patch(replicas=None), "add or remove the spec.replicas"),
        (pool(), [{"at": "1m", "apply": static(1)}], "add or remove the spec.replicas"),
        (pool(), [scale_to(2)], "only a static NodePool can be scaled"),
    ],
)
def test_what_the_api_server_refuses_is_refused(manifest, timeline, message):
    with pytest.raises(sim.InputError, match=message):
        load(manifest, timeline=timeline)
