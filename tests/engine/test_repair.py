"""Node repair, and EC2's status checks."""

import pytest

import sim
from tests.support.builders import pdb, pool, workload
from tests.support.stories import load, managed, pod, run

ON = {"featureGates": {"NodeRepair": True}}
KEEPING = pool(consolidateAfter="Never")


def nodes(count):
    return [one for number in range(count) for one in managed(f"n{number}")]


def unhealthy(at="1m", **fields):
    return {"at": at, "unhealthy": fields}


@pytest.mark.parametrize(
    ("fault", "minutes"),
    [({}, 30), ({"status": "Unknown"}, 30), ({"condition": "AcceleratedHardwareReady"}, 10)],
)
def test_a_node_is_deleted_when_its_fault_outlasts_the_toleration(fault, minutes):
    story = run(KEEPING, nodes(3), karpenter=ON, timeline=[unhealthy(**fault)])
    assert (story.times("NodeDeleting"), story.values("NodeDeleting", "reason")) == ([60 + minutes * 60], ["unhealthy"])


def test_a_change_of_status_restarts_the_clock():
    story = run(KEEPING, nodes(1), karpenter=ON, timeline=[unhealthy(), unhealthy("10m", status="Unknown")])
    assert story.times("NodeDeleting") == [2400]


def test_a_node_that_recovers_in_time_is_kept_and_its_pods_are_ready_again():
    story = run(KEEPING, nodes(1), pod("web", "n0"), karpenter=ON, timeline=[unhealthy(**{"for": "2m"})])
    assert story.timeline("PodNotReady", "PodReady", "NodeDeleting") == ["60 PodNotReady web", "180 PodReady web"]


@pytest.mark.parametrize(("count", "failing", "repaired"), [(5, 1, 1), (5, 2, 0), (6, 2, 2), (6, 3, 0)])
def test_repair_holds_off_above_a_fifth_of_the_pool_rounded_up(count, failing, repaired):
    story = run(KEEPING, nodes(count), karpenter=ON, timeline=[unhealthy(count=failing)])
    assert (len(story.of("NodeDeleting")), len(story.of("RepairBlocked"))) == (repaired, failing - repaired)


def test_a_blocked_repair_is_tried_again_every_five_minutes():
    timeline = [unhealthy(node="n0"), unhealthy(node="n1", **{"for": "42m"})]
    assert run(KEEPING, nodes(3), karpenter=ON, timeline=timeline).timeline("NodeDeleting") == ["2760 NodeDeleting n0"]


@pytest.mark.parametrize("earlier", [[], [{"at": "5m", "delete": {"target": "nodeclaim/n0"}}]])
def test_repair_overrides_a_pdb_even_in_a_drain_that_has_begun(earlier):
    timeline = [unhealthy(node="n0", condition="KernelReady"), *earlier]
    story = run(KEEPING, nodes(1), workload(), pdb("web", maxUnavailable=0), karpenter=ON, timeline=timeline)
    assert (story.times("PodDeleting"), story.values("PodDeleting", "grace_ms")) == ([1860], [1000])
    assert story.verdict == "converged"


def test_with_the_gate_off_an_unhealthy_node_stays_and_is_a_finding():
    summary = sim.run(load(KEEPING, nodes(1), timeline=[unhealthy()])).summary
    fields = {finding["code"]: finding["field"] for finding in summary["findings"]}
    assert (summary["nodes"]["running"], fields["feature-gate-off"]) == (1, "karpenter.featureGates.NodeRepair")


@pytest.mark.parametrize(
    ("version", "length", "expected"),
    [
        ("1.14", {}, ["240 DrainForced n0", "240 NodeDeleting n0"]),
        ("1.14", {"for": "100s"}, []),
        ("1.12.0", {}, ["240 NodeDeleting n0"]),
        ("1.11", {}, []),
    ],
)
def test_failed_status_checks_delete_a_node_at_the_first_poll_after_two_minutes(version, length, expected):
    story = run(KEEPING, nodes(1), karpenter={"version": version}, timeline=[{"at": "70s", "failStatusCheck": length}])
    assert story.timeline("DrainForced", "NodeDeleting") == expected
    assert story.times("NodeConditionChanged")[0] == 120
