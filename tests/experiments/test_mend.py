"""Each mend cures what it claims to, when given back as input."""

import json

import pytest
import yaml

from sim.experiments.mend import mend
from sim.inputs import parse_assignments
from tests.support.builders import (
    DRIFT,
    PROTECTED,
    RUNS,
    ZONE,
    A,
    B,
    C,
    apart,
    one_of,
    pdb,
    pool,
    scale,
    scenario,
    spread,
    summary,
    workload,
)
from tests.support.faults import FAULTS, TAINT

STUCK = [
    *("pinned-provision-all-pools", "pinned-drift-all-pools", "spread-phantom-zone"),
    *("drift-two-pdbs", "drift-affinity-to-daemonset", "daemonset-late-label-loop"),
]


def given_back(inputs, found, **settings):
    return summary(*inputs, *yaml.safe_load_all(found["patch"]), **settings, **parse_assignments(found["set"]))


@pytest.mark.parametrize("name", STUCK)
def test_each_mend_of_a_recorded_fault_converges_when_given_back(name):
    path = RUNS / f"{name}.yaml"
    found = mend(path, set={"duration": "3h"})
    assert found["verdict"] in ("stuck", "oscillating")
    assert not found["mends"][0]["upstream"]
    assert found["curedByReachable"] == name.startswith("pinned")
    for one in found["mends"]:
        after = given_back([path], one, duration="3h")
        assert (after["verdict"], after["cost"]["hourly"]) == ("converged", one["costHourly"])
        assert all(0 < figures["desired"] == figures["ready"] for figures in after["workloads"].values())


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.mendable])
def test_other_faults_are_mended(name):
    best = mend(*FAULTS[name].inputs)["mends"][0]
    assert best["verdict"] == "converged"
    assert FAULTS[name].code not in [left["code"] for left in best["leaves"]]


def test_causes_that_hide_one_another_get_one_mend():
    inputs = [
        scenario(DRIFT),
        pool(budgets=[{"nodes": "0"}]),
        workload("web", 2, annotations=PROTECTED),
        pdb(maxUnavailable=0),
    ]
    best = mend(*inputs)["mends"][0]
    assert "; and " in best["description"]
    assert given_back(inputs, best)["verdict"] == "converged"


def test_every_workload_in_one_trap_is_mended_at_once():
    pools = [pool("general", one_of(ZONE, A, B)), pool("other", one_of(ZONE, C))]
    apps = [workload(name, 3, 3, nodeSelector={"karpenter.sh/nodepool": "general"}, **spread(name)) for name in "abcd"]
    mends = mend(scenario(), *pools, *apps)["mends"]
    assert any(len(one["mergePatches"]) == 4 and one["verdict"] == "converged" for one in mends)


def test_an_object_of_the_timeline_is_patched_there():
    inputs = [scenario({"at": "5m", "apply": [workload()]}), pool(template=TAINT)]
    (best,) = mend(*inputs)["mends"]
    assert best["set"] == []
    assert given_back(inputs, best)["pods"]["running"] == 1


def test_a_pool_that_the_timeline_changes_later_is_mended_from_the_start():
    later = {"at": "10m", "patch": {"target": "nodepool/general", "merge": {"spec": {"limits": {"cpu": 100}}}}}
    dear = pool("memory", one_of("karpenter.k8s.aws/instance-family", "x2iedn"), consolidateAfter="Never")
    (best,) = mend(scenario(later), pool(), dear, workload())["mends"]
    assert best["set"] == ["nodepool/general:spec.weight=10"]


def test_a_node_selector_that_nothing_meets_can_be_dropped():
    inputs = [scenario(), pool(), workload(nodeSelector={"karpenter.sh/nodepool": "gone"})]
    (best,) = mend(*inputs)["mends"]
    assert best["set"] == ["deployment/default/web:spec.template.spec.nodeSelector.karpenter.sh/nodepool=null"]
    assert given_back(inputs, best)["verdict"] == "converged"


def test_a_pod_is_never_moved_to_another_architecture():
    assert mend(scenario(), pool(), workload(nodeSelector={"kubernetes.io/arch": "arm64"}))["mends"] == []


def test_a_rollout_with_no_room_to_surge_is_rolled_in_place():
    assert "maxSurge: 0" in mend(*FAULTS["a rollout with no zone for its extra pod"].inputs)["mends"][0]["description"]


def test_no_secret_reaches_a_mend():
    web = workload(annotations={"token": "hunter2"})
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "KEY", "value": "hunter2"}],
        "args": ["hunter2"],
    }
    found = mend(scenario(), pool(template=TAINT), web)
    assert found["mends"] and "hunter2" not in json.dumps(found)


def test_a_healthy_cluster_needs_none():
    found = mend(RUNS / "plain-drift.yaml")
    assert (found["mends"], found["simulated"]) == ([], 0)


def test_a_finding_that_is_gone_by_luck_is_not_cured():
    """One node of eight is lost, which seldom is the one that runs the single replica."""
    lost = {"at": "5m", "interrupt": {"kind": "terminated"}}
    cluster = [scenario(lost), pool(), workload("filler", 8, 1, **apart("filler")), workload("web", 1, "100m")]
    unlucky = next(seed for seed in range(50) if summary(*cluster, seed=seed)["findings"])
    found = mend(*cluster, set={"seed": unlucky})
    assert [finding["code"] for finding in found["findings"]] == ["workload-down"]
    assert found["simulated"] and not found["mends"]


def test_a_cure_names_what_it_brings_and_is_not_undone_by_the_next():
    job = workload("sync", cpu="100m")["spec"]["template"]
    job["spec"]["restartPolicy"] = "Never"
    spec = {"schedule": "*/5 * * * *", "jobTemplate": {"spec": {"template": job}}}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "sync"}, "spec": spec}
    shrunk = scenario(scale("20m", "web", 2), duration="2h")
    mends = mend(shrunk, pool(consolidateAfter="15m"), workload("web", 30), cron)["mends"]
    assert mends and all("do-not-disrupt" not in one["description"] for one in mends)
    assert {"code": "work-lost", "subject": "cronjob/default/sync"} in mends[0]["brings"]
