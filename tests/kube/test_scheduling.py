"""kube-scheduler over time: scoring, retries and preemption."""

import pytest

from tests.support.builders import pdb, pool, workload
from tests.support.stories import manifest, node, pod, run

NO_LAUNCHES = pool(limits={"cpu": 0})


def urgent(**policy):
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000, **policy)
    return {"at": "1m", "apply": [priority, workload("urgent", priorityClassName="high")]}


@pytest.mark.parametrize(("scoring", "chosen"), [("LeastAllocated", "idle"), ("MostAllocated", "busy")])
def test_scoring_spreads_or_packs(scoring, chosen):
    nodes = [node("idle", 8), node("busy", 8), pod("old", "busy", cpu=4)]
    assert run(nodes, workload(), kubeScheduler={"scoring": scoring}).values("PodBound", "node") == [chosen]


def test_a_parked_pod_is_bound_as_soon_as_a_node_gains_its_label():
    story = run(node(), workload(nodeSelector={"rack": "a"}), timeline=[{"at": "1m", "label": {"add": {"rack": "a"}}}])
    assert story.timeline("PodUnschedulable", "PodBound") == ["0 PodUnschedulable web#1", "60 PodBound web#1"]


@pytest.mark.parametrize(
    ("close", "reopen"),
    [
        ({"cordon": {}}, {"uncordon": {}}),
        ({"taint": {"add": [{"key": "ill", "effect": "NoSchedule"}]}}, {"taint": {"remove": ["ill"]}}),
    ],
)
def test_a_closed_node_takes_no_pod_until_it_reopens(close, reopen):
    assert run(NO_LAUNCHES, node(), workload(), timeline=[close, {"at": "1m", **reopen}]).times("PodBound") == [60]


def test_preemption_ignores_a_pdb_and_keeps_the_room_for_the_preemptor():
    story = run(NO_LAUNCHES, node(cpu=1), workload(), pdb(maxUnavailable=0), timeline=[urgent()])
    assert story.timeline("PodNominated", "PodDeleting", "PodBound", since=60) == [
        "60 PodNominated urgent#1",
        "60 PodDeleting web#1",
        "62 PodBound urgent#1",
    ]


def test_karpenter_launches_for_the_victim_and_not_the_preemptor():
    story = run(pool(), node(cpu=1), workload(), timeline=[urgent()])
    assert [key.startswith("default/web") for (key,) in story.values("NodeClaimCreated", "pods")] == [True]


def test_a_pod_that_never_preempts_waits():
    story = run(NO_LAUNCHES, node(cpu=1), workload(), timeline=[urgent(preemptionPolicy="Never")])
    assert (story.times("PodDeleting"), story.verdict) == ([], "stuck")


def test_a_no_execute_taint_deletes_pods_when_their_toleration_ends():
    patient = workload("patient", tolerations=[{"key": "ill", "operator": "Exists", "tolerationSeconds": 45}])
    taint = {"at": "1m", "taint": {"add": [{"key": "ill", "effect": "NoExecute"}]}}
    story = run(NO_LAUNCHES, node(), workload(), patient, timeline=[taint], duration="2m")
    assert story.timeline("PodDeleting") == ["60 PodDeleting web#1", "105 PodDeleting patient#1"]


def test_a_large_cluster_is_sampled_from_where_the_last_pod_stopped():
    """Of 250 nodes each pod sees 120, so the three roomiest are found one by one, and then the walk wraps round."""
    roomy = {10: 32, 130: 64, 245: 128}
    nodes = [node(f"n{number:03}", roomy.get(number, 2)) for number in range(250)]
    assert run(nodes, workload(replicas=3)).values("PodBound", "node") == ["n010", "n130", "n245"]
