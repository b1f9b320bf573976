"""The gate: what fails it, and when the change is applied."""

import sim
from sim.experiments.check import check, pair_of
from sim.export import state_manifests
from tests.support.builders import ZONE, A, B, C, apart, one_of, pdb, pool, scenario, spread, workload

GENERAL = pool("general", one_of(ZONE, A, B))
RELABELLED = pool("general", one_of(ZONE, A, B), labels={"team": "shop"})
HEALTHY = [scenario(), GENERAL, workload("web", 3, **apart()), pdb(maxUnavailable=1)]
PINNED = [scenario(), GENERAL, workload("web", 4, 3, nodeSelector={"karpenter.sh/nodepool": "general"}, **spread())]


def checked(base, *change, ignore=(), **options):
    return check(pair_of(base, change, **options), ignore=ignore)


def statuses(found):
    return [(finding["code"], finding["status"]) for finding in found["findings"]]


def test_the_base_settles_and_then_takes_the_change():
    found = checked(HEALTHY, RELABELLED)
    assert found["ok"] and found["changeAtSeconds"] > 0
    assert (found["applied"], len(found["drift"]["nodes"]), found["evictions"]["extra"]) == (["nodepool/general"], 3, 3)
    assert 60 < found["drift"]["finishedAfterSeconds"] < 600
    assert found["cost"]["extraHourly"] == 0 < found["cost"]["extraTotal"]


def test_a_change_of_nothing_has_the_same_luck():
    found = checked(HEALTHY, *HEALTHY)
    assert found["ok"] and found["applied"] == []
    assert found["base"]["digest"] == found["change"]["digest"]


def test_a_trap_fails_the_gate_before_it_has_hurt():
    found = checked(PINNED, pool("other", one_of(ZONE, C)))
    assert (found["ok"], found["verdict"], statuses(found)) == (False, "converged", [("unreachable-domain", "new")])
    assert checked(PINNED, pool("other", one_of(ZONE, C)), ignore=["unreachable-domain"])["ok"]


def test_a_drift_that_never_ends_is_a_worse_verdict():
    found = checked([*HEALTHY, pdb(name="second", maxUnavailable=1)], RELABELLED)
    assert found["failures"][0] == "the verdict goes from converged to stuck"
    assert (len(found["drift"]["unreplaced"]), found["drift"]["finishedAfterSeconds"]) == (3, None)


def test_a_problem_that_was_there_fails_only_if_it_grows():
    ailing = [*HEALTHY, workload("huge", 2, 4000)]
    same, grown, cured = (
        checked(ailing, change) for change in (RELABELLED, workload("huge", 5, 4000), workload("huge", 0))
    )
    assert (same["ok"], statuses(same)) == (True, [("unschedulable-pod", "existing")])
    assert (grown["ok"], statuses(grown)) == (False, [("unschedulable-pod", "worse")])
    assert (cured["ok"], [finding["code"] for finding in cured["resolved"]]) == (True, ["unschedulable-pod"])


def test_prune_deletes_the_pools_that_the_change_lacks():
    renamed = pool("renamed", one_of(ZONE, A, B))
    assert checked(PINNED, renamed)["ok"]
    found = checked(PINNED, renamed, prune=True)
    assert (found["ok"], found["deleted"], found["change"]["pods"]["pending"]) == (False, ["nodepool/general"], 4)


def test_a_dump_takes_the_change_at_once():
    run = sim.run(sim.load(*HEALTHY))
    cluster = run.state_at()
    found = checked(list(state_manifests(run.provider(cluster))), RELABELLED)
    assert (found["ok"], found["changeAtSeconds"]) == (True, 0)
    assert found["drift"]["nodes"] == sorted(cluster.nodes.by_name)
