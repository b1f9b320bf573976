"""From a pending pod to a node, and from its deletion until it is gone."""

import pytest

from tests.support.builders import PROTECTED, one_of, pdb, pool, scale, workload
from tests.support.stories import SIZES, TYPE, managed, node, pod, run

DELETE = {"at": "1m", "delete": {"target": "nodeclaim/old"}}
KEEPER = pool(consolidateAfter="Never")


def test_a_pending_pod_gets_the_cheapest_node_that_fits():
    story = run(pool(), workload(cpu=3))
    assert story.timeline("PodUnschedulable", "NodeClaimCreated", "InstanceLaunched", "NodeRegistered") == [
        "0 PodUnschedulable web#1",
        "1 NodeClaimCreated node#1",
        "3 InstanceLaunched node#1",
        "23 NodeRegistered node#1",
    ]
    assert (story.launched(), story.gap("NodeReady", "PodBound")) == (["medium"], 0)


def test_each_event_names_the_one_that_led_to_it():
    story = run(pool(), workload(replicas=0), timeline=[scale("1m", "web", 1)])
    chain = story.of("NodeInitialized")
    while chain[0].cause:
        chain.insert(0, story.records[chain[0].cause - 1])
    assert [record.kind for record in chain] == [
        *("WorkloadScaled", "PodCreated", "PodUnschedulable", "NodeClaimCreated"),
        *("InstanceLaunched", "NodeRegistered", "NodeReady", "NodeInitialized"),
    ]


def test_a_batch_stays_open_while_pods_keep_coming_but_ten_seconds_at_most():
    trickle = [scale(f"{n * 700}ms", "web", n + 1) for n in range(1, 20)]
    assert run(pool(), workload(cpu="100m"), timeline=trickle).times("NodeClaimCreated") == [10]


def test_a_startup_taint_holds_pods_back_without_a_second_launch():
    story = run(pool(template={"startupTaints": [{"key": "cni", "effect": "NoSchedule"}]}), workload())
    assert (story.launched(), story.gap("NodeInitialized", "PodBound")) == (["small"], 0)
    assert story.gap("NodeReady", "PodBound") > 5


@pytest.mark.parametrize(("policy", "launched"), [("Strict", []), ("BestEffort", ["large"])])
def test_min_values_refuses_a_pod_that_only_one_type_fits(policy, launched):
    flexible = pool("general", one_of(TYPE, *SIZES, minValues=2))
    assert run(flexible, workload(cpu=6), karpenter={"minValuesPolicy": policy}).launched() == launched


def test_a_node_that_never_registers_is_replaced_after_fifteen_minutes():
    story = run(pool(), workload(), timeline=[{"neverRegister": {}}])
    assert story.timeline("NodeDeleting", "NodeRemoved") == ["901 NodeDeleting node#1", "931 NodeRemoved node#1"]
    assert (story.placement(), story.verdict) == ({"node#2": 1}, "converged")


def test_a_launch_is_given_up_after_five_minutes():
    story = run(pool(), workload(), timing={"launch": "6m"}, duration="6m")
    assert story.timeline("NodeClaimCreated", "NodeRemoved") == [
        "1 NodeClaimCreated node#1",
        "301 NodeRemoved node#1",
        "302 NodeClaimCreated node#2",
    ]


def test_expiry_asks_no_budget_and_waits_for_no_replacement():
    story = run(pool(template={"expireAfter": "10m"}, budgets=[{"nodes": "0"}]), workload(), duration="15m")
    assert story.timeline("NodeDeleting", "PodEvicted", "NodeClaimCreated", since=600) == [
        "601 NodeDeleting node#1",
        "601 PodEvicted web#1",
        "602 NodeClaimCreated node#2",
    ]


def test_an_empty_drain_takes_five_seconds_and_the_instance_thirty():
    story = run(KEEPER, managed("old"), timeline=[DELETE])
    assert story.times("NodeDeleting", "InstanceTerminating", "InstanceGone", "NodeRemoved") == [60, 65, 95, 95]


def test_a_drain_goes_tier_by_tier_and_leaves_pods_that_tolerate_it():
    critical = {"priorityClassName": "system-node-critical"}
    pods = [
        pod("stays", "old", 0, tolerations=[{"operator": "Exists"}]),
        pod("cni", "old", 0, owner="DaemonSet", **critical),
        pod("dns", "old", 0, **critical),
        pod("logs", "old", 0, owner="DaemonSet"),
        pod("app", "old", 0),
    ]
    assert run(KEEPER, managed("old"), pods, timeline=[DELETE]).timeline("PodEvicted", "PodLost") == [
        "60 PodEvicted app",
        "62 PodEvicted logs",
        "64 PodEvicted dns",
        "66 PodEvicted cni",
        "98 PodLost stays",
    ]


@pytest.mark.parametrize("guard", [[workload(annotations=PROTECTED)], [workload(), pdb(maxUnavailable=0)]])
class TestAGuardedPod:
    def test_holds_a_drain_for_ever(self, guard):
        story = run(KEEPER, managed("old"), guard, timeline=[DELETE])
        assert story.times("EvictionBlocked") == [60]
        assert (story.verdict, story.ending.outstanding) == ("stuck", {"draining": 1})

    def test_is_deleted_in_time_for_the_termination_grace_period(self, guard):
        old = managed("old")
        old[0]["spec"]["terminationGracePeriod"] = "5m"
        story = run(KEEPER, old, guard, timeline=[DELETE])
        assert (story.times("PodDeleting"), story.verdict) == ([60 + 300 - 30], "converged")


def test_do_not_disrupt_with_a_duration_ends_by_itself():
    story = run(KEEPER, managed("old"), workload(annotations={"karpenter.sh/do-not-disrupt": "3m"}), timeline=[DELETE])
    assert story.times("ProtectionEnded", "PodEvicted")[:2] == [180, 182.7]  # the first retry after


def test_deleting_a_pool_deletes_its_nodes():
    story = run(KEEPER, managed("old"), node(), timeline=[{"at": "1m", "delete": {"target": "nodepool/general"}}])
    assert story.timeline("NodeDeleting") == ["60 NodeDeleting old"]


def test_kubectl_drain_leaves_the_node_and_its_daemons():
    pods = [pod("logs", "fixed", owner="DaemonSet"), pod("app", "fixed")]
    story = run(node(), pods, timeline=[{"at": "1m", "drain": {}}])
    assert story.timeline("PodEvicted") == ["60 PodEvicted app"]
    assert (story.placement(), story.verdict) == ({"fixed": 1}, "converged")


def test_kubectl_drain_leaves_a_replacement_that_tolerates_the_cordon():
    story = run(
        node(), workload(tolerations=[{"operator": "Exists"}]), timeline=[{"at": "1m", "drain": {}}], settle="5m"
    )
    assert (story.timeline("PodEvicted"), story.verdict) == (["60 PodEvicted web#1"], "converged")
