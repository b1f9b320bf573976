"""Argo Rollouts."""

import pytest

import sim
from sim.export import state_manifests
from sim.kube.rollouts import split_by_weight
from sim.live.redaction import redacted
from tests.support.autoscaling import demand, hpa, rollout
from tests.support.builders import pdb, workload
from tests.support.stories import Story, load, manifest, node, run

RESTART = {"at": "1m", "restart": {"target": "rollout/web"}}
STEPS = [{"setWeight": 20}, {"pause": {"duration": "5m"}}, {"analysis": {}}, {"setWeight": 60}, {"pause": {}}]
ROUTED = {"trafficRouting": {"istio": {}}}


def sizes_at(duration, *inputs, timeline=(RESTART,), **spec):
    """The replicas of each revision, oldest first."""
    story = run(node(), *inputs, timeline=timeline, duration=duration, **spec)
    return [revision.replicas for revision in story.cluster.workloads["rollout/default/web"].revisions.values()]


@pytest.mark.parametrize(
    ("replicas", "weight", "may_surge", "expected"),
    [
        (10, 10, True, (1, 9)),
        (10, 1, False, (1, 9)),
        (10, 1, True, (1, 10)),
        (10, 41, True, (4, 6)),
        (10, 99, False, (9, 1)),
        (1, 20, True, (1, 1)),
        (1, 20, False, (0, 1)),
        (3, 50, True, (2, 2)),
        (10, 100, True, (10, 0)),
    ],
)
def test_a_weight_becomes_the_nearest_counts(replicas, weight, may_surge, expected):
    assert split_by_weight(replicas, weight, may_surge) == expected


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, [[8, 2], [4, 6], [0, 10]]),
        (ROUTED, [[10, 2], [10, 6], [0, 10]]),
        (ROUTED | {"dynamicStableScale": True}, [[8, 2], [4, 6], [0, 10]]),
    ],
)
def test_a_canary_takes_its_steps(more, expected):
    web = rollout(canary={"steps": STEPS, **more})
    assert [sizes_at(duration, web) for duration in ("5m", "16m", "18m")] == expected


def test_a_canary_keeps_to_max_surge_and_max_unavailable():
    story = run(
        node(), rollout(canary={"maxSurge": 1, "maxUnavailable": 0}), timeline=[RESTART], timing={"podStop": "0s"}
    )
    figures = story.figures
    assert (figures["pods"]["created"], figures["workloads"]["rollout/default/web"]["lowestReady"]) == (20, 10)
    assert figures["pods"]["peak"] <= 12  # with one that is terminating


def test_set_canary_scale_and_the_time_of_a_promotion():
    web = rollout(canary={"steps": [{"setCanaryScale": {"replicas": 3}}, {"pause": {}}], **ROUTED})
    assert [sizes_at(duration, web, timing={"promotion": "1h"}) for duration in ("1h", "63m")] == [[10, 3], [0, 10]]


def test_blue_green_doubles_the_pods_until_the_old_ones_are_scaled_down():
    web = rollout(blueGreen={"previewReplicaCount": 2, "autoPromotionSeconds": 120, "scaleDownDelaySeconds": 300})
    assert [sizes_at(duration, web) for duration in ("3m", "8m", "9m")] == [[10, 2], [10, 10], [0, 10]]


def test_the_preview_of_blue_green_takes_no_load():
    web = rollout(4, blueGreen={"autoPromotionEnabled": False})
    timeline = [demand("30s", "rollout/web", cpu=2), RESTART]
    assert sizes_at("10m", web, hpa(kind="Rollout"), timeline=timeline) == [4, 4]


def test_a_second_change_starts_the_steps_again():
    again = {"at": "10m", "restart": {"target": "rollout/web"}}
    assert sizes_at("12m", rollout(canary={"steps": STEPS}), timeline=[RESTART, again]) == [8, 0, 2]


def referring(**more):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", **more}
    spec = {"replicas": 5, "workloadRef": reference, "strategy": {"canary": {"steps": STEPS}}}
    return manifest("argoproj.io/v1alpha1", "Rollout", "web", spec=spec)


def test_a_change_of_the_referenced_deployment_rolls_the_rollout():
    merge = {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}}
    patch = {"at": "1m", "patch": {"target": "deployment/web", "merge": merge}}
    assert sizes_at("3m", referring(), workload(replicas=0), timeline=[patch]) == [4, 1]
    with pytest.raises(sim.InputError, match="workloadRef: names deployment/default/web, which is not in the input"):
        load(referring())


@pytest.mark.parametrize(("policy", "running"), [("never", 8), ("onsuccess", 5), ("progressively", 5)])
def test_the_referenced_deployment_can_be_scaled_down(policy, running):
    assert run(node(), referring(scaleDown=policy), workload(replicas=3)).figures["pods"]["running"] == running


def test_a_pdb_counts_the_replicas_of_a_rollout():
    drain = {"at": "1m", "drain": {"node": "fixed"}}
    story = run(node(), rollout(), pdb(maxUnavailable="20%"), timeline=[drain], duration="5m")
    assert story.times("PodEvicted").count(60) == 2


def test_a_dump_goes_on_from_its_step():
    before = run(node(), rollout(canary={"steps": STEPS}), hpa(kind="Rollout"), timeline=[RESTART], duration="10m")
    after = Story(sim.load(*state_manifests(before.outcome.provider)))
    assert min(at for at in after.times("ReplicaSetScaled")) == 600
    assert (after.verdict, after.figures["pods"]["running"], after.figures["pods"]["created"]) == ("converged", 10, 14)


PREVIEW = {"previewReplicaCount": 2, "autoPromotionSeconds": 3600}
HOUR_LONG = {"steps": [{"setWeight": 20}, {"pause": {"duration": "1h"}}]}


def dump_of(duration="56m", **strategy):
    """The manifests, and the Rollout's status among them. The restart is at 1m, and pods start at once."""
    story = run(node(), rollout(**strategy), timeline=[RESTART], duration=duration, timing={"podStart": "0s"})
    dump = list(state_manifests(story.outcome.provider))
    return dump, next(one["status"] for one in dump if one["kind"] == "Rollout")


def first_resize(dump):
    return min(Story(sim.load(*dump)).times("ReplicaSetScaled"))


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    "strategy",
    [
        {"canary": HOUR_LONG},
        {"blueGreen": PREVIEW},
        {"blueGreen": {"scaleDownDelaySeconds": 3600}},
        {"canary": {"scaleDownDelaySeconds": 3600, **ROUTED}},
    ],
)
def test_a_dump_keeps_the_clocks_of_its_pause_and_its_old_pods(strategy, recorded):
    dump, status = dump_of(**strategy)
    if "blueGreen" in strategy:
        del status["currentStepIndex"]  # as Argo writes it
    dump = [redacted(one) if recorded and one["kind"] in ("Rollout", "ReplicaSet") else one for one in dump]
    assert first_resize(dump) == pytest.approx(300, abs=2)


@pytest.mark.parametrize(
    ("strategy", "change"),
    [
        ({"canary": HOUR_LONG}, {"pauseConditions": [{"reason": "CanaryPauseStep", "startTime": "2001-01-01"}]}),
        ({"canary": HOUR_LONG}, {"pauseConditions": None}),
        ({"blueGreen": PREVIEW}, {"pauseConditions": None}),
        (
            {"blueGreen": PREVIEW},
            {"pauseConditions": None, "controllerPause": False, "blueGreen": {"scaleUpPreviewCheckPoint": True}},
        ),
    ],
)
def test_a_dumped_pause_that_is_over_is_not_taken_again(strategy, change):
    dump, status = dump_of(**strategy)
    status |= change
    assert first_resize(dump) == 0
