"""Interruptions, outages and reserved capacity."""

import pytest

from tests.support.builders import CAPACITY, PROTECTED, ZONE, A, B, one_of, pool, workload
from tests.support.stories import catalog, instance_type, managed, node, reserved_offering, run

SPOT = pool("general", one_of(CAPACITY, "spot"), consolidateAfter="Never", budgets=[{"nodes": "0"}])


def interrupt(kind, **pick):
    return {"at": "1m", "interrupt": {"kind": kind, **pick}}


@pytest.mark.parametrize(
    ("kind", "deleted", "marked"),
    [
        ("spot", [60], [60]),
        ("stopped", [60], []),
        ("terminated", [60], []),
        ("scheduled-change", [60], []),
        ("rebalance", [], []),
        ("no-op", [], []),
    ],
)
def test_what_each_message_does_whatever_the_budget(kind, deleted, marked):
    story = run(SPOT, managed("old", capacity="spot"), workload(), timeline=[interrupt(kind)])
    assert (story.times("NodeDeleting"), story.times("OfferingsMarked")) == (deleted, marked)
    assert story.verdict == "converged"


def test_a_spot_instance_goes_two_minutes_after_its_notice_with_any_pod_that_is_left():
    story = run(SPOT, managed("old", capacity="spot"), workload(annotations=PROTECTED), timeline=[interrupt("spot")])
    assert story.timeline("InstanceGone", "PodLost") == ["180 InstanceGone old", "180 PodLost web#1"]
    assert story.gap("OfferingsMarked", "OfferingsRestored") == 180


def test_messages_are_polled_ten_at_a_time():
    nodes = [managed(f"n{number}", capacity="spot") for number in range(25)]
    story = run(SPOT, *nodes, timeline=[interrupt("rebalance", share="100%")])
    assert story.values("InterruptionHandled", "waited_ms") == [0] * 10 + [50] * 10 + [100] * 5


def test_a_message_about_an_unmanaged_node_is_dropped():
    story = run(node(), timeline=[interrupt("scheduled-change", node="fixed")])
    assert story.order("InterruptionDropped", "NodeDeleting") == ["InterruptionDropped fixed"]


def test_random_interruptions_take_about_their_share_of_spot_instances():
    nodes = [managed(f"n{number}", capacity="spot") for number in range(100)]
    story = run(SPOT, *nodes, cloud={"spot": {"interruptionsPerMonth": "30%"}}, duration="30d")
    assert 18 <= story.figures["disruptions"]["interrupted"] <= 42


def test_reserved_capacity_is_used_first_and_its_interruption_deletes_the_node():
    reserved = reserved_offering(1)
    either = pool("general", one_of(CAPACITY, "reserved", "on-demand"), consolidateAfter="Never")
    offered = catalog(instance_type("small", 2, 0.1, reserved))
    story = run(offered, either, workload(replicas=2, cpu=2), timeline=[interrupt("reservation")])
    assert story.launched(CAPACITY) == ["reserved", "on-demand", "on-demand"]
    assert story.order("NodeDeleting") == ["NodeDeleting node#1"]


def test_a_failed_offering_is_remembered_for_three_minutes_although_the_outage_is_over():
    story = run(pool(), workload(), timeline=[{"outage": {"for": "1m"}}])
    assert story.times("LaunchFailed", "OutageEnded", "OfferingsRestored") == [3, 60, 190]
    assert (story.times("NodeClaimCreated"), story.verdict) == ([1, 191], "converged")


def test_a_launch_falls_over_to_another_zone():
    story = run(pool("general", one_of(ZONE, A, B)), workload(), timeline=[{"outage": {"zone": A}}])
    assert (story.launched(ZONE), story.times("LaunchFailed")) == ([B], [])


def test_an_outage_for_good_ends_the_run_by_itself_as_stuck():
    story = run(pool(), workload(), timeline=[{"outage": {}}])
    assert (story.verdict, story.ending.outstanding) == ("stuck", {"pending": 1})
    assert story.ending.end_ms < 3600 * 1000


@pytest.mark.parametrize("doomed", [[node("old")], managed("old")], ids=["unmanaged", "managed"])
def test_a_killed_node_turns_not_ready_and_its_pods_are_replaced_300_seconds_later(doomed):
    story = run(pool(), doomed, workload(), timeline=[{"at": "1m", "outage": {"zone": A, "kill": True}}])
    assert story.timeline("InstanceGone", "NodeUnreachable", "PodNotReady", "PodLost", "PodCreated", since=60) == [
        "60 InstanceGone old",
        "110 NodeUnreachable old",
        "110 PodNotReady web#1",
        "410 PodLost web#1",
        "410 PodCreated web#2",
    ]
    assert (story.placement(), story.verdict) == ({"node#1": 1}, "converged")
