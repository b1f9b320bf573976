"""A dump may catch a cluster in the middle of anything. The run goes on from there."""

from tests.support.builders import pool, workload
from tests.support.stories import MONDAY, claim, managed, node, pod, run

KEEPER = pool(consolidateAfter="Never")
DELETED = {"deletionTimestamp": MONDAY}
DISRUPTED = [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]
NOT_READY = [{"key": "node.kubernetes.io/not-ready", "effect": effect} for effect in ("NoSchedule", "NoExecute")]


def test_an_unlaunched_claim_is_launched_and_used():
    unlaunched = claim("new") | {"status": {}}
    story = run(KEEPER, unlaunched, workload())
    assert story.timeline("InstanceLaunched", "NodeRegistered") == ["2 InstanceLaunched new", "22 NodeRegistered new"]
    assert story.placement() == {"new": 1}


def test_an_unregistered_claim_joins():
    story = run(KEEPER, claim("new", conditions=["Launched"]), workload())
    assert (story.timeline("NodeRegistered"), story.placement()) == (["20 NodeRegistered new"], {"new": 1})


def test_a_starting_node_is_initialised():
    starting = claim("new", conditions=["Launched", "Registered"])
    labels = starting["metadata"]["labels"] | {"karpenter.sh/registered": "true"}
    story = run(KEEPER, starting, node("new", 2, labels=labels, ready=False, taints=NOT_READY), workload())
    assert (story.order("NodeInitialized"), story.placement()) == (["NodeInitialized new"], {"new": 1})


def test_a_deleting_claim_is_tainted_and_drained():
    story = run(KEEPER, managed("old", on_claim=DELETED), pod("app", "old", owner="Rollout"))
    assert story.timeline("PodEvicted", "NodeRemoved") == ["0 PodEvicted app", "35 NodeRemoved old"]
    assert story.placement() == {"node#1": 1}


def test_a_deleting_node_takes_its_claim_with_it():
    story = run(KEEPER, managed("old", metadata=DELETED), pod("app", "old", owner="Rollout"))
    assert (story.order("NodeRemoved"), story.placement()) == (["NodeRemoved old"], {"node#1": 1})


def test_a_terminating_instance_goes():
    story = run(KEEPER, managed("old", conditions=["Initialized", "InstanceTerminating"], on_claim=DELETED))
    assert (story.placement(), story.verdict) == ({}, "converged")


def test_a_deleting_claim_that_never_launched_goes():
    story = run(KEEPER, claim("new", metadata=DELETED) | {"status": {}})
    assert (story.timeline("NodeRemoved"), story.launched()) == (["0 NodeRemoved new"], [])


def test_a_terminating_pod_holds_its_room_until_it_stops():
    leaving = pod("old", "fixed", metadata={"deletionTimestamp": "2026-01-05T00:00:30Z"})
    story = run(pool(limits={"cpu": 0}), node(cpu=1), leaving, workload())
    assert story.timeline("PodRemoved", "PodBound") == ["2 PodRemoved old", "2 PodBound web#1"]


def test_a_stale_disrupted_taint_is_stripped():
    story = run(KEEPER, managed("old", taints=DISRUPTED), workload())
    assert (story.launched(), story.placement()) == ([], {"old": 1})


def test_pods_leave_a_node_that_is_not_ready_after_300_seconds():
    story = run(KEEPER, node(ready=False, taints=NOT_READY), pod("app", "fixed", owner="Rollout"))
    assert story.timeline("PodDeleting") == ["300 PodDeleting app"]
    assert story.placement() == {"fixed": 0, "node#1": 1}


def test_a_node_that_is_not_ready_uses_the_budget_that_would_remove_it():
    story = run(pool(budgets=[{"nodes": "1"}]), managed("ill", ready=False, taints=NOT_READY))
    assert story.times("NodeDeleting") == []


def test_an_unmanaged_node_is_used_and_never_disrupted():
    story = run(pool(), node("used"), node("idle", cpu=1), workload(cpu=2), timeline=[{"at": "1m", "drift": {}}])
    assert (story.placement(), story.launched()) == ({"used": 1, "idle": 0}, [])
