"""Emptiness, consolidation, drift and their budgets."""

import pytest

from tests.support.builders import CAPACITY, PROTECTED, ZONE, B, one_of, pdb, pool, scale, workload
from tests.support.stories import catalog, instance_type, managed, manifest, pod, run

DRIFT = {"at": "1m", "drift": {}}
EAGER = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}
NODE_CLASS = manifest(
    "karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec={"amiSelectorTerms": [{"alias": "al2023@v1"}]}
)


def occupied(name, size="small", cpu=2, **more):
    return [*managed(name, size, **more), pod(f"app-{name}", name, cpu, owner="Rollout")]


def patch(target, **spec):
    return {"at": "1m", "patch": {"target": target, "merge": {"spec": spec}}}


@pytest.mark.parametrize(
    ("policy", "after", "reasons"),
    [
        ("WhenEmptyOrUnderutilized", "0s", ["empty", "underutilized"]),
        ("Balanced", "0s", ["empty", "underutilized"]),
        ("WhenEmpty", "0s", ["empty"]),
        ("WhenEmptyOrUnderutilized", "Never", []),
    ],
)
def test_a_policy_says_what_may_go(policy, after, reasons):
    nodes = [*managed("idle", taints=[{"key": "k", "effect": "NoSchedule"}]), *occupied("roomy", "large")]
    story = run(pool(consolidationPolicy=policy, consolidateAfter=after), nodes)
    assert story.values("NodeDeleting", "reason") == reasons


@pytest.mark.parametrize(("policy", "launched"), [("WhenEmptyOrUnderutilized", ["small"]), ("Balanced", [])])
def test_balanced_leaves_a_saving_that_is_too_small_for_its_disruption(policy, launched):
    assert run(pool(consolidationPolicy=policy), occupied("roomy", "medium")).launched() == launched


def test_consolidate_after_runs_from_the_last_pod_event_and_validation_takes_fifteen_seconds():
    story = run(pool(consolidateAfter="5m"), managed("old"), workload(), timeline=[scale("2m", "web", 0)])
    assert 420 <= story.times("DisruptionProposed")[0] < 430
    assert story.gap("DisruptionProposed", "NodeDeleting") == 15


def test_a_pod_that_arrives_during_validation_saves_the_node():
    story = run(pool(**EAGER), managed("old"), workload(replicas=0), timeline=[scale("12s", "web", 1)])
    assert story.order("DisruptionProposed", "DisruptionRejected", "NodeDeleting") == [
        "DisruptionProposed old",
        "DisruptionRejected old",
    ]


def test_two_nodes_become_one_which_is_initialised_before_they_are_deleted():
    story = run(pool(**EAGER), occupied("one"), occupied("two"))
    assert [record.kind for record in story.of("NodeInitialized", "NodeDeleting")] == [
        *("NodeInitialized", "NodeDeleting", "NodeDeleting")
    ]
    assert (story.launched(), story.placement()) == (["medium"], {"node#1": 2})


@pytest.mark.parametrize(("gate", "cheaper_types", "launches"), [(False, 15, 0), (True, 14, 0), (True, 15, 1)])
def test_spot_to_spot_needs_its_gate_and_fifteen_cheaper_types(gate, cheaper_types, launches):
    types = [
        instance_type("large", 8, 0.32),
        *(instance_type(f"t{n}", 2, 0.1 + n / 1000) for n in range(cheaper_types)),
    ]
    spot_pool, old = pool("general", one_of(CAPACITY, "spot")), occupied("old", "large", capacity="spot")
    story = run(catalog(*types), spot_pool, old, karpenter={"featureGates": {"SpotToSpotConsolidation": gate}})
    assert len(story.launched()) == launches


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        (DRIFT, ["AMIDrift"]),
        (patch("nodepool/general", template={"metadata": {"labels": {"v": "2"}}}), ["NodePoolDrifted"]),
        (patch("nodepool/general", template={"spec": {"expireAfter": "100h"}}), ["NodePoolDrifted"]),
        (patch("nodepool/general", template={"spec": {"requirements": [one_of(ZONE, B)]}}), ["RequirementsDrifted"]),
        (patch("ec2nodeclass/default", userData="echo"), ["NodeClassDrift"]),
        (patch("ec2nodeclass/default", amiSelectorTerms=[{"alias": "al2023@v2"}]), ["AMIDrift"]),
        (patch("nodepool/general", template={"spec": {"requirements": []}}, weight=5, limits={"cpu": 99}), []),
    ],
)
def test_what_drifts_a_node_replaces_it_once(change, reasons):
    story = run(pool(consolidateAfter="Never"), NODE_CLASS, occupied("old"), timeline=[change])
    assert story.values("NodeDrifted", "reason") == reasons
    assert (len(story.launched()), story.verdict) == (len(reasons), "converged")


def test_drift_clears_when_its_cause_goes():
    narrow, widen = (patch("nodepool/general", template={"spec": {"requirements": r}}) for r in ([one_of(ZONE, B)], []))
    story = run(pool(budgets=[{"nodes": "0"}]), occupied("old"), timeline=[narrow, widen | {"at": "2m"}])
    assert (story.values("NodeDrifted", "reason"), story.verdict) == (["RequirementsDrifted", ""], "converged")


@pytest.mark.parametrize(
    ("budgets", "at_once"),
    [
        ([{"nodes": "10%"}], 1),
        ([{"nodes": "60%"}], 3),
        ([{"nodes": "100%"}, {"nodes": "2"}], 2),
        ([{"nodes": "0", "reasons": ["Empty"]}], 4),
        ([{"nodes": "0", "reasons": ["Drifted"]}], 0),
    ],
)
def test_the_least_budget_for_the_reason_bounds_a_drift_of_four_nodes(budgets, at_once):
    nodes = [managed(name) for name in "abcd"]
    story = run(pool(budgets=budgets, consolidateAfter="Never"), *nodes, timeline=[DRIFT])
    assert story.figures["nodes"]["peakDisrupting"] == at_once


def test_a_run_waits_for_a_budget_window_to_end():
    freeze = {"nodes": "0", "schedule": "0 0 * * mon", "duration": "2h"}
    story = run(pool(budgets=[freeze]), occupied("old"), timeline=[DRIFT])
    assert 7200 <= story.times("DisruptionStarted")[0] < 7210
    assert story.verdict == "converged"


@pytest.mark.parametrize("guard", [[workload(annotations=PROTECTED)], [workload(), pdb(maxUnavailable=0)]])
@pytest.mark.parametrize(("grace", "verdict"), [({}, "stuck"), ({"terminationGracePeriod": "5m"}, "converged")])
def test_a_guarded_pod_blocks_drift_unless_there_is_a_termination_grace_period(guard, grace, verdict):
    assert run(pool(template=grace), guard, timeline=[DRIFT]).verdict == verdict


def test_do_not_disrupt_on_a_node_blocks_even_emptiness():
    assert run(pool(**EAGER), managed("old", metadata={"annotations": PROTECTED})).times("NodeDeleting") == []


def test_a_command_whose_replacement_never_joins_is_rolled_back_after_ten_minutes():
    story = run(pool(), occupied("old"), timeline=[{"neverRegister": {}}, DRIFT])
    assert story.gap("DisruptionStarted", "DisruptionEnded") == 600
    assert story.values("DisruptionEnded", "failure") == ["the replacements did not initialise in time", ""]
    assert story.verdict == "converged"


def test_a_command_whose_launch_fails_is_rolled_back_and_evicts_nothing():
    story = run(pool(), occupied("old"), timeline=[{"outage": {}}, DRIFT])
    assert story.values("DisruptionEnded", "failure")[0] == "a replacement was deleted before it initialised"
    assert (story.times("PodEvicted"), story.verdict, story.ending.outstanding) == ([], "stuck", {"drifted": 1})
