"""The gate: what fails it, what does not, and when the change is applied."""

import pytest

import sim
from sim.experiments.check import CostLimit, Policy, check, pair_of
from sim.export import state_manifests
from sim.model.errors import InputError
from sim.model.scenario import Acceptance
from sim.model.units import DAY
from tests.support.autoscaling import cron, scaled_object
from tests.support.builders import CAPACITY, ZONE, A, B, C, apart, one_of, pdb, pool, scenario, spread, workload

ZONES = one_of(ZONE, A, B)
GENERAL = pool("general", ZONES)
RELABELLED = pool("general", ZONES, labels={"team": "shop"})
WEB = workload("web", 3, **apart())
HEALTHY = [scenario(), GENERAL, WEB, pdb(maxUnavailable=1)]
PINNED = [scenario(), GENERAL, workload("web", 4, 3, nodeSelector={"karpenter.sh/nodepool": "general"}, **spread())]
SPOT = pool("general", ZONES, one_of(CAPACITY, "spot"))


def checked(base, *change, policy=None, **options):
    return check(pair_of(base, change, **options), policy)


def statuses(found):
    return [(finding["code"], finding["status"]) for finding in found["findings"]]


def faults(found):
    return [(finding["cause"], finding["shownBy"]) for finding in found["findings"] if finding["fails"]]


def test_the_base_settles_and_then_takes_the_change():
    found = checked(HEALTHY, RELABELLED)
    assert found["ok"] and found["changeAtSeconds"] > 0
    assert (found["applied"], len(found["drift"]["nodes"]), found["evictions"]["extra"]) == (["nodepool/general"], 3, 3)
    assert 60 < found["drift"]["finishedAfterSeconds"] < 600
    assert found["cost"]["extraHourly"] == 0 < found["cost"]["extraTotal"]


def test_a_change_of_nothing_has_the_same_luck():
    found = checked(HEALTHY, *HEALTHY)
    assert found["ok"] and found["applied"] == found["edits"] == found["rehearsals"] == []
    assert found["base"]["digest"] == found["change"]["digest"]


def test_a_dump_takes_the_change_at_once():
    run = sim.run(sim.load(*HEALTHY))
    cluster = run.state_at()
    found = checked(list(state_manifests(run.provider(cluster))), RELABELLED)
    assert (found["ok"], found["changeAtSeconds"]) == (True, 0)
    assert found["drift"]["nodes"] == sorted(cluster.nodes.by_name)


def test_an_unreachable_domain_fails_the_gate_before_it_has_hurt():
    other = pool("other", one_of(ZONE, C))
    found = checked(PINNED, other)
    assert (found["ok"], found["verdict"], statuses(found)) == (False, "converged", [("unreachable-domain", "new")])
    assert checked(PINNED, other, policy=Policy(ignore=["unreachable-domain"]))["ok"]


def test_a_roll_that_meets_an_old_blocker_fails_and_names_it():
    found = checked([*HEALTHY, pdb(name="second", maxUnavailable=1)], RELABELLED)
    assert (faults(found), found["verdict"]) == ([("overlapping-pdbs", "change")], "stuck")
    assert [(len(one["nodes"]), one["object"]) for one in found["drift"]["blockers"]] == [(3, "pdb/default/second")]


def test_an_old_blocker_does_not_fail_a_change_that_rolls_nothing():
    found = checked([*HEALTHY, pdb(maxUnavailable=0)], workload("web", 5, **apart()))
    assert (found["ok"], statuses(found)) == (True, [("blocked-drift", "existing")])


def test_a_new_image_for_an_old_blocker_passes_on_a_dump():
    run = sim.run(sim.load(*HEALTHY, pdb(maxUnavailable=0)))
    dump = list(state_manifests(run.provider(run.state_at())))
    found = checked(dump, change_set={"deployment/web:spec.template.spec.containers[0].image": "web:2"})
    assert (found["ok"], statuses(found)) == (True, [("blocked-drift", "existing")])


def test_a_new_blocker_fails_even_behind_an_old_one():
    base = [scenario(), GENERAL, workload("web", 1, "100m"), workload("db", 1, "100m"), pdb("db", maxUnavailable=0)]
    found = checked(base, pdb(maxUnavailable=0))
    assert [one["object"] for one in found["findings"] if one["fails"]] == ["pdb/default/web"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (pdb(minAvailable=3), "strict-pdb"),
        (pool("general", ZONES, budgets=[{"nodes": "0"}]), "zero-budget"),
        (pool("general", ZONES, limits={"cpu": 2}), "limits"),
        (workload("web", 3, annotations={"karpenter.sh/do-not-disrupt": "true"}, **apart()), "do-not-disrupt"),
    ],
)
def test_a_rehearsal_shows_harm_that_waits_for_the_next_roll(change, cause):
    found = checked(HEALTHY, change)
    assert not found["ok"] and found["seeds"] == 3
    assert {one for one, _ in faults(found)} == {cause}
    assert cause == "do-not-disrupt" or {shown_by for _, shown_by in faults(found)} <= {"drift", "node-loss"}


def test_a_budget_that_opens_after_the_run_is_not_stuck():
    freeze = {"nodes": "0", "schedule": "0 0 * * mon", "duration": "120h"}
    assert checked(HEALTHY, pool("general", ZONES, labels={"v": "2"}, budgets=[{"nodes": "10%"}, freeze]))["ok"]


def test_opening_a_budget_is_not_blamed_for_the_limit_behind_it():
    closed, opened = (pool("general", ZONES, limits={"cpu": 6}, budgets=[{"nodes": nodes}]) for nodes in "01")
    found = checked([*HEALTHY, closed], opened)
    assert found["ok"] and [one["cause"] for one in found["resolved"]] == ["zero-budget"]


def test_only_the_pools_that_the_change_touches_are_rehearsed():
    batch = workload("batch", 2, nodeSelector={"karpenter.sh/nodepool": "other"})
    base = [
        *HEALTHY,
        pool("other", ZONES),
        batch,
        workload("web", 3, nodeSelector={"karpenter.sh/nodepool": "general"}),
    ]
    found = checked(base, pdb("batch", maxUnavailable=1))
    assert [(one["name"], one["nodePools"]) for one in found["rehearsals"]] == [
        ("drift", ["other"]),
        ("node-loss", ["other"]),
    ]


def test_a_problem_that_was_there_fails_only_if_it_grows():
    ailing = [*HEALTHY, workload("huge", 2, 4000)]
    changes = RELABELLED, workload("huge", 5, 4000), workload("huge", 0)
    same, grown, cured = (checked(ailing, change) for change in changes)
    assert (same["ok"], statuses(same)) == (True, [("unschedulable-pod", "existing")])
    assert (grown["ok"], statuses(grown)) == (False, [("unschedulable-pod", "worse")])
    assert (cured["ok"], [finding["code"] for finding in cured["resolved"]]) == (True, ["unschedulable-pod"])


@pytest.mark.parametrize("replicas", [1, 2])
def test_the_restart_that_any_roll_brings_is_reported_and_is_low(replicas):
    base = [scenario(), GENERAL, workload("web", replicas, "100m")]
    found = checked(base, RELABELLED)
    assert found["ok"] and [one["code"] for one in found["findings"]] == ["workload-down"]
    assert not checked(base, RELABELLED, policy=Policy("low"))["ok"]


def test_a_job_that_happens_to_run_when_the_roll_comes_does_not_fail_it():
    job = workload("report", kind="Job", annotations={"karpsim/run-time": "30m"}, restartPolicy="Never")
    run = sim.run(sim.load(scenario(duration="5m"), GENERAL, job))
    found = checked(list(state_manifests(run.provider(run.state_at()))), RELABELLED, set={"duration": "2h"})
    assert found["ok"] and [(one["code"], one["severity"]) for one in found["findings"]] == [("work-lost", "low")]


def test_an_outage_fails_once_enough_seeds_show_that_the_change_brings_it():
    guarded = [scenario(), GENERAL, workload("web", 2, "100m"), pdb(maxUnavailable=1)]
    change = RELABELLED, pdb(maxUnavailable=2)
    found = checked(guarded, *change)
    assert (faults(found), found["findings"][0]["seeds"]) == (
        [("no-pdb", "change")],
        {"worse": 8, "of": 8, "steady": True},
    )
    assert checked(guarded, *change, policy=Policy(most_seeds=4))["ok"]


def test_an_accepted_blocker_passes_and_a_stale_entry_is_reported():
    accept = Acceptance("blocked-drift", "pdb/web", "Known."), Acceptance("churn")
    found = checked(HEALTHY, pdb(maxUnavailable=0), accept=accept)
    assert (found["ok"], found["unmatchedAccept"]) == (True, ["churn"])
    assert [(one["reason"], one["shownBy"]) for one in found["accepted"]] == [("Known.", "drift")]


def test_an_accepted_finding_that_only_lint_has_is_listed():
    unused = pool("unused", ZONES, budgets=[{"nodes": "0"}])
    found = checked([scenario(), GENERAL], unused, accept=(Acceptance("blocked-drift", reason="Frozen."),))
    assert found["ok"] and [(one["reason"], one["shownBy"]) for one in found["accepted"]] == [("Frozen.", "lint")]


@pytest.mark.parametrize(("limit", "ok"), [("10%", False), ("300%", True), ("$20", False), ("1,000", True)])
def test_a_limit_on_cost(limit, ok):
    found = checked([*HEALTHY, SPOT], GENERAL, policy=Policy(max_cost_rise=CostLimit.parse(limit)))
    assert (found["ok"], found["cost"]["material"]) == (ok, True)


def test_a_cost_that_a_schedule_brings_for_part_of_the_day_is_averaged():
    def office_hours(replicas):
        return scaled_object(cron("0 8 * * *", "0 20 * * *", replicas), minReplicaCount=1)

    base = [scenario(start="2026-03-02T00:00:00Z"), GENERAL, workload(), office_hours(2)]
    found = checked(base, office_hours(30), policy=Policy(max_cost_rise=CostLimit.parse("100%")), duration_ms=DAY)
    cost = found["cost"]
    assert (found["ok"], cost["extraHourly"]) == (False, 0)
    assert cost["extraMonthly"] == pytest.approx(cost["extraTotal"] / 24 * 730, abs=0.01)


def test_a_cost_that_shows_only_at_the_next_roll():
    dear = pool("dear", ZONES, consolidationPolicy="WhenEmpty")
    dear["spec"]["weight"] = 100
    found = checked([*HEALTHY, SPOT], dear, policy=Policy(max_cost_rise=CostLimit.parse("10%")))
    assert (found["failures"], found["cost"]["extraHourly"]) == (["cost rises by more than 10% at the next roll"], 0)


@pytest.mark.parametrize("text", ["", "-5%", "ten", "1,5", "nan"])
def test_a_bad_limit_is_refused(text):
    with pytest.raises(InputError, match="percentage or dollars"):
        CostLimit.parse(text)


def test_prune_deletes_the_pools_that_the_change_lacks():
    renamed = pool("renamed", ZONES)
    kept = checked(PINNED, renamed)
    assert (kept["ok"], kept["kept"]) == (True, ["nodepool/general"])
    found = checked(PINNED, renamed, prune="pools")
    assert (found["ok"], found["deleted"], found["change"]["pods"]["pending"]) == (False, ["nodepool/general"], 4)


def test_prune_all_deletes_only_of_the_kinds_that_the_change_holds():
    renamed = pdb(name="renamed", maxUnavailable=1)
    assert not checked(HEALTHY, renamed)["ok"]
    found = checked(HEALTHY, renamed, prune="all")
    assert (found["ok"], found["deleted"], len(found["kept"])) == (True, ["pdb/default/web"], 2)


def test_a_pruned_node_class_leaves_its_pool_unable_to_launch():
    def node_class(name):
        spec = {"amiSelectorTerms": [{"alias": "al2023@v1"}]}
        return {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": name}, "spec": spec}

    found = checked([*HEALTHY, node_class("default")], node_class("renamed"), prune="all")
    assert faults(found) == [("missing-node-class", "change")]


def test_a_pruned_priority_class_leaves_its_pods_unable_to_come_back():
    def priority_class(name):
        return {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": 9}

    base = [*HEALTHY, workload("web", 3, priorityClassName="high"), priority_class("high")]
    assert ("deleted-class", "drift") in faults(checked(base, priority_class("renamed"), prune="all"))


@pytest.mark.parametrize("prune", ["nothing", "all"])
def test_the_last_object_of_a_kind_is_named_as_kept_if_the_change_is_the_whole_folder(prune):
    assert pair_of(HEALTHY, [GENERAL, WEB], prune=prune).kept == ["pdb/default/web"]
    assert pair_of(HEALTHY, [RELABELLED]).kept == []


def test_the_nodes_of_a_deleted_pool_are_counted():
    found = checked(HEALTHY, pool("renamed", ZONES), prune="all")
    assert (found["drift"]["nodes"], found["drift"]["deleted"]["nodes"]) == ([], 3)
    assert 60 < found["drift"]["deleted"]["finishedAfterSeconds"] < 600


def test_one_seed_with_a_volume_in_a_removed_zone_fails_and_tells_the_roll():
    """Of the first three seeds, only the second has the volume in that zone."""
    base = [scenario(seed=11), pool("general", one_of(ZONE, A, B, C)), workload("db", 1, kind="StatefulSet")]
    base[-1]["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}}]
    found = checked(base, pool("general", one_of(ZONE, A, C)))
    assert (found["ok"], found["verdict"], len(found["drift"]["unreplaced"])) == (False, "converged", 1)


def test_an_expiry_of_minutes_fails():
    found = checked(HEALTHY, change_set={"nodepool/general:spec.template.spec.expireAfter": "20m"})
    assert faults(found) == [("short-expiry", "lint")]


def test_edits_are_named_by_field_and_a_secret_is_not_shown():
    settings = {
        "karpenter.preferencePolicy": "Ignore",
        "pdb/web:spec.maxUnavailable": 2,
        "deployment/web:spec.template.spec.containers[0].env": [{"name": "TOKEN", "value": "hunter2"}],
    }
    assert [tuple(edit) for edit in pair_of(HEALTHY, [], change_set=settings).edits] == [
        ("settings", "karpenter.preferencePolicy", "Respect", "Ignore"),
        ("deployment/default/web", "spec.template.spec.containers[main].env[TOKEN]", None, None),
        ("pdb/default/web", "spec.maxUnavailable", "1", "2"),
    ]
