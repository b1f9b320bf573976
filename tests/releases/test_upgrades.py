"""What a release lacks, which release fixes a finding, and upgrading: on the timeline, in `mend` and in `check`."""

from pathlib import Path

import pytest

import sim
from sim.experiments.check import check, pair_of
from sim.experiments.mend import mend
from sim.export import state_manifests
from sim.model.units import DAY
from tests.support.autoscaling import cron, scaled_object
from tests.support.builders import FAMILY, ZONE, A, B, C, one_of, pool, scale, scenario, spread, summary, workload
from tests.support.stories import catalog, run, with_spec

CASES = Path(__file__).parents[1] / "cases" / "releases"
VERSION = "karpenter.version"
STATIC = {"karpenter.featureGates.StaticCapacity": True}
GPU = {"key": "gpu", "effect": "NoSchedule"}
AT_LEAST = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "Gte", "values": ["2"]}


def case(name):
    return CASES / name / "scenario.yaml"


def lacking(found):
    return [(one["object"], one["evidence"]["fixedIn"]) for one in found["findings"] if one["code"] == "not-in-release"]


@pytest.mark.parametrize(
    ("manifest", "old", "new"),
    [
        (pool(consolidationPolicy="Balanced"), "1.13", "1.14"),
        (pool("general", AT_LEAST), "1.8", "1.9"),
        (pool(labels={"node-role.kubernetes.io/worker": "yes"}), "1.8", "1.9"),
    ],
)
def test_a_node_pool_that_the_crd_refuses_does_not_exist(manifest, old, new):
    before, after = (summary(manifest, workload(), **{VERSION: version}) for version in (old, new))
    assert (before["nodes"]["launched"], lacking(before)) == (0, [("nodepool/general", new)])
    assert (after["nodes"]["launched"], lacking(after)) == (1, [])


def test_a_field_and_a_gate_that_the_release_lacks_are_ignored():
    inputs = (catalog(), with_spec(pool(), replicas=3), workload())
    before, after = (summary(*inputs, **STATIC, **{VERSION: version}) for version in ("1.7", "1.8"))
    assert (before["nodes"]["launched"], after["nodes"]["launched"]) == (1, 3)
    assert sorted(lacking(before)) == [("nodepool/general", "1.8"), ("scenario", "1.8")]


def test_a_pod_that_selects_a_label_which_the_release_lacks_waits_for_the_upgrade():
    inputs = (pool(), workload(nodeSelector={"karpenter.k8s.aws/instance-tenancy": "default"}))
    before = summary(*inputs, **{VERSION: "1.8"})
    assert (before["nodes"]["launched"], lacking(before)) == (0, [("deployment/default/web", "1.9")])
    assert "This is fixed in 1.9," in before["findings"][0]["advice"]
    upgrade = scenario({"at": "10m", "upgrade": {"version": "1.9"}}, karpenter={"version": "1.8"})
    after = summary(*inputs, upgrade)
    assert (after["pods"]["running"], after["findings"]) == (1, [])


def test_a_daemon_set_that_selects_such_a_label_runs_nowhere():
    agent = workload("agent", kind="DaemonSet", nodeSelector={"karpenter.k8s.aws/instance-capability-flex": "false"})
    assert lacking(summary(pool(), workload(), agent, **{VERSION: "1.6"})) == [("daemonset/default/agent", "1.7")]


def test_a_gpu_node_with_the_neuron_image_names_the_patch_that_fixes_it():
    training = workload(containers=[{"name": "main", "resources": {"limits": {"nvidia.com/gpu": 1}}}])
    (finding,) = summary(pool("gpu", one_of(FAMILY, "g5")), training, **{VERSION: "1.0.2"})["findings"]
    assert (finding["code"], finding["evidence"]["fixedIn"]) == ("never-initialized", "1.0.3")


def test_lint_names_a_field_of_pods_that_the_release_does_not_read(karpsim):
    done = karpsim("lint", case("do-not-disrupt-duration-1.11"), "--set", f"{VERSION}=1.11", "--json")
    assert [since for _, since in lacking(done.json)] == ["1.12"]


@pytest.mark.parametrize(
    ("name", "version", "code", "fixed_in"),
    [
        ("spread-honours-taints-1.2", "1.2", "unreachable-domain", "1.3"),
        ("empty-drifted-node-1.6.0", "1.6.0", "blocked-drift", "1.6.3"),
        ("volume-and-spread-1.8", "1.8", "unschedulable-pod", "1.9"),
        ("unevictable-pod-1.4", "1.3.0", "missed-saving", "1.3.4"),
    ],
)
def test_a_finding_names_the_release_that_fixes_it(name, version, code, fixed_in):
    (finding,) = (one for one in summary(case(name), **{VERSION: version})["findings"] if one["code"] == code)
    assert f"This is fixed in {fixed_in}," in finding["advice"]


def test_a_launch_loop_names_it_too():
    rules = {"priorityClassName": "system-node-critical", "nodeSelector": {"karpenter.sh/registered": "true"}}
    agent = workload("agent", kind="DaemonSet", **rules)
    finding = summary(catalog(), pool(), agent, workload(cpu=2), settle="1h", **{VERSION: "1.13"})["findings"][0]
    assert (finding["code"], finding["evidence"]["fixedIn"]) == ("launch-loop", "1.14")


def test_so_does_a_daemon_set_that_was_left_no_room():
    agent = workload("agent", kind="DaemonSet", nodeSelector={"karpenter.sh/registered": "true"})
    finding = summary(catalog(), pool(), agent, workload(cpu=2), settle="1h", **{VERSION: "1.13"})["findings"][0]
    assert (finding["code"], finding["evidence"]["fixedIn"]) == ("daemonset-no-room", "1.14")


def test_a_drain_that_no_release_would_finish_names_none():
    finding = summary(case("unevictable-pod-1.4"), **{VERSION: "1.3.0"})["findings"][0]
    assert (finding["code"], "fixed in" in finding["advice"]) == ("blocked-drain", False)


def test_a_finding_that_every_release_has_names_none():
    (finding,) = summary(pool(limits={"cpu": 2}), workload(replicas=9), **{VERSION: "1.2"})["findings"]
    assert "fixed in" not in finding["advice"]


def test_mend_proves_the_upgrade():
    mends = mend(case("empty-drifted-node-1.6.0"), set={VERSION: "1.6.0"})["mends"]
    assert (mends[0]["description"], mends[0]["verdict"]) == ("Upgrade Karpenter to 1.6.3", "converged")


def test_an_upgrade_on_the_timeline_changes_the_rules_from_then_on():
    timeline = [scale("5m", "web", 0), {"at": "10m", "drift": {}}, {"at": "1h", "upgrade": {"version": "1.7"}}]
    story = run(pool(consolidateAfter="Never"), workload(), timeline=timeline, karpenter={"version": "1.6.0"})
    assert 0 <= story.gap("KarpenterUpgraded", "NodeDeleting") <= 10


def test_an_upgrade_applies_what_the_old_release_dropped():
    karpenter = {"version": "1.7", "featureGates": {"StaticCapacity": True}}
    story = run(
        with_spec(pool(), replicas=2), timeline=[{"at": "1h", "upgrade": {"version": "1.8"}}], karpenter=karpenter
    )
    assert story.times("NodeClaimCreated") == [3600, 3600]


def test_a_state_after_an_upgrade_is_exported_with_the_new_release():
    upgrade = scenario({"at": "5m", "upgrade": {"version": "1.9"}}, karpenter={"version": "1.8"})
    stored = sim.run(sim.load(pool(), workload(), upgrade))
    assert sim.load(*state_manifests(stored.provider(stored.state_at()))).karpenter.version == "1.9"


def test_check_traces_a_difference_to_its_commit():
    pools = [pool("general", one_of(ZONE, A, B)), pool("gpu", one_of(ZONE, C), template={"taints": [GPU]})]
    spreading = workload(replicas=3, cpu=2, **spread(nodeTaintsPolicy="Honor"))
    pair = pair_of([catalog(), *pools, spreading], [], set={VERSION: "1.2"}, change_set={VERSION: "1.3"})
    found = check(pair)
    (cause,) = found["upgrade"]["causes"]
    assert (cause["setting"], cause["commit"][-9:]) == ("karpenter.behavior.readsSpreadPolicies", "45f73ec7a")
    assert cause["now"]["verdicts"] == found["upgrade"]["now"]["verdicts"] == ["stuck", "converged"]
    assert [edit["field"] for edit in found["edits"]] == [VERSION]


def test_check_fails_an_upgrade_whose_harm_shows_only_at_the_next_roll():
    spreading = workload(nodeSelector={"karpenter.sh/nodepool": "general"}, **spread())
    pair = pair_of([catalog(), pool(), spreading], [], set={VERSION: "1.8.3"}, change_set={VERSION: "1.8.4"})
    found = check(pair)
    (cause,) = found["upgrade"]["causes"]
    assert (found["ok"], cause["setting"]) == (False, "karpenter.behavior.domainsByInstanceType")
    assert (cause["now"]["verdicts"], cause["nextRoll"]["verdicts"]) == (None, ["converged", "stuck"])


def test_sweep_compares_releases(karpsim):
    arguments = ("--vary", f"{VERSION}=1.10,1.11", "--seeds", 1, "--jobs", 1, "--json")
    variants = karpsim("sweep", case("node-limit-1.10"), *arguments).json["variants"]
    assert [variant["runs"][0]["pods"]["pending"] for variant in variants] == [2, 3]


def test_a_buffer_is_filled_once_an_upgrade_brings_its_gate():
    spec = {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}, "replicas": 8}
    buffer = {"apiVersion": "autoscaling.x-k8s.io/v1beta1", "kind": "CapacityBuffer", "metadata": {"name": "spare"}}
    settings = {"version": "1.13", "featureGates": {"CapacityBuffer": True}}
    upgrade = scenario({"at": "10m", "upgrade": {"version": "1.14"}}, karpenter=settings)
    assert summary(pool(), workload(), buffer | {"spec": spec}, upgrade)["nodes"]["launched"] > 1


def test_an_upgrade_of_a_scheduled_cluster_is_costed_at_its_average_rate():
    office_hours = scaled_object(cron("0 8 * * *", "0 20 * * *", 30), minReplicaCount=1)
    base = [scenario(start="2026-03-02T00:00:00Z", karpenter={"version": "1.13"}), pool(), workload(), office_hours]
    found = check(pair_of(base, [], change_set={VERSION: "1.14"}, duration_ms=DAY))
    monthly = found["upgrade"]["now"]["cost"]["monthlyBefore"]
    assert monthly == found["cost"]["monthlyBefore"] > 3 * 730 * found["cost"]["hourlyBefore"]
