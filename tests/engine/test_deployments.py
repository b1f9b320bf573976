"""Deployments and ReplicaSets, and pods with no modelled owner."""

import pytest

from tests.support.builders import pool, workload
from tests.support.stories import manifest, node, pod, run, with_spec

RESTART = {"at": "1m", "restart": {"target": "deployment/web"}}
COMINGS_AND_GOINGS = ("PodCreated", "PodDeleting")


def scale(replicas, at="1m", target="deployment/web"):
    return {"at": at, "scale": {"target": target, "replicas": replicas}}


def rolling(replicas, surge, unavailable, **more):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return with_spec(workload(replicas=replicas), strategy=strategy, **more)


def patch_template(target, template):
    return {"at": "1m", "patch": {"target": target, "merge": {"spec": {"template": template}}}}


def sizes(story):
    return [len(revision.pods) for revision in story.cluster.workloads["deployment/default/web"].revisions.values()]


NOWHERE = patch_template("deployment/web", {"spec": {"nodeSelector": {"no": "node"}}})


def test_a_surge_starts_each_new_pod_before_an_old_one_goes():
    story = run(node(), rolling(2, surge=1, unavailable=0), timeline=[RESTART])
    assert story.times("PodCreated") == [0, 0, 60, 65]
    assert story.times("PodDeleting") == [65, 70]
    assert story.figures["workloads"]["deployment/default/web"]["lowestReady"] == 2


def test_without_a_surge_an_old_pod_goes_first():
    story = run(node(), rolling(2, surge=0, unavailable=1), timeline=[RESTART])
    assert [record.kind for record in story.of(*COMINGS_AND_GOINGS)][2:] == ["PodDeleting", "PodCreated"] * 2
    assert story.times("PodDeleting") == [60, 65]


def test_min_ready_seconds_slows_each_step():
    story = run(node(), rolling(2, surge=1, unavailable=0, minReadySeconds=20), timeline=[RESTART])
    assert story.times("PodDeleting") == [85, 110]


def test_recreate_waits_until_the_old_pods_are_gone():
    story = run(node(), with_spec(workload(replicas=2), strategy={"type": "Recreate"}), timeline=[RESTART])
    assert story.times("PodDeleting") == [60, 60]
    assert story.times("PodCreated") == [0, 0, 62, 62]


def test_ten_replicas_whose_new_pods_never_start_stop_at_eight_and_five():
    story = run(node(), workload(replicas=10), timeline=[NOWHERE])
    assert (sizes(story), story.verdict) == ([8, 5], "stuck")


def test_scaling_in_mid_rollout_is_shared_in_proportion():
    story = run(node(), rolling(10, surge=3, unavailable=2), timeline=[NOWHERE, scale(15, at="2m")])
    assert sizes(story) == [11, 7]


def test_a_scale_down_takes_pending_pods_and_then_the_most_crowded_node():
    story = run(node("big", 3), node("small", 1), pool(limits={"cpu": 0}), workload(replicas=5), timeline=[scale(1)])
    assert story.placement() == {"big": 0, "small": 1}


def test_a_scale_down_takes_the_newest_pods():
    story = run(node(), workload(), timeline=[scale(2, at="10m"), scale(1, at="11m")])
    assert story.order("PodDeleting") == ["PodDeleting web#2"]


def test_a_deleted_pod_is_replaced_while_it_terminates():
    story = run(node(), workload(), timeline=[{"at": "1m", "deletePod": {"target": "deployment/web"}}])
    assert story.timeline(*COMINGS_AND_GOINGS, "PodRemoved", "PodReady", since=60) == [
        "60 PodDeleting web#1",
        "60 PodCreated web#2",
        "62 PodRemoved web#1",
        "65 PodReady web#2",
    ]


def test_a_replica_set_scales_but_never_rolls():
    changed = patch_template("replicaset/web", {"metadata": {"labels": {"v": "2"}}})
    story = run(node(), workload(kind="ReplicaSet"), timeline=[changed, scale(2, "2m", "replicaset/web")])
    assert story.timeline(*COMINGS_AND_GOINGS) == ["0 PodCreated web#1", "120 PodCreated web#2"]


def test_applying_and_deleting_a_workload_makes_and_removes_its_pods():
    story = run(node(), timeline=[{"at": "1m", "apply": [workload()]}, {"at": "2m", "delete": RESTART["restart"]}])
    assert story.timeline(*COMINGS_AND_GOINGS) == ["60 PodCreated web#1", "120 PodDeleting web#1"]


def test_an_autoscaler_holds_its_min_replicas():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 3, "maxReplicas": 9}
    autoscaler = manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)
    story = run(node(), workload(), autoscaler, timeline=[scale(4), scale(1, at="2m")])
    assert (story.times("PodCreated"), story.times("PodDeleting")) == ([0, 0, 0, 60], [120])


def test_a_readiness_probe_delays_readiness():
    probed = workload()
    probed["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = {"initialDelaySeconds": 40}
    assert run(node(), probed).times("PodReady") == [45]


def test_an_annotation_sets_the_start_time():
    assert run(node(), workload(annotations={"karpsim/start-time": "90s"})).times("PodReady") == [90]


@pytest.mark.parametrize(("owner", "created"), [(None, [0]), ("Rollout", [0, 60]), ("StatefulSet", [0, 62])])
def test_an_evicted_pod_comes_back_only_if_it_has_a_controller(owner, created):
    drain = {"at": "1m", "drain": {"node": "old"}}
    story = run(node("old"), node("new"), pod("app-0", "old", owner=owner), timeline=[drain])
    assert story.times("PodCreated") == created
