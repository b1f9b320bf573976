"""Each root cause is found by its general rule."""

import pytest

from sim.analysis.findings.observers.timeouts import Timeouts
from sim.state.cluster import Cluster
from sim.state.events import ControllerTimedOut
from tests.support.builders import (
    DRIFT,
    ZONE,
    A,
    B,
    C,
    apart,
    causes,
    one_of,
    pdb,
    pool,
    scale,
    scenario,
    spread,
    summary,
    workload,
)
from tests.support.faults import FAULTS

TRAP = [scenario(), pool("general", one_of(ZONE, A, B)), pool("other", one_of(ZONE, C))]
PIN = {"nodeSelector": {"karpenter.sh/nodepool": "general"}}


@pytest.mark.parametrize("name", FAULTS)
def test_the_top_finding_names_the_root_cause(name):
    fault = FAULTS[name]
    found = summary(*fault.inputs)
    assert causes(found)[0] == (fault.code, fault.cause)
    assert fault.words in found["findings"][0]["message"]


def test_many_pods_and_workloads_with_one_cause_are_one_finding():
    apps = [workload(f"app-{n}", 100, "100m") for n in range(10)]
    (finding,) = summary(scenario(), pool(limits={"cpu": 0}), *apps)["findings"]
    assert (finding["size"], len(finding["affected"])) == (1000, 10)
    assert (finding["object"], finding["field"]) == ("nodepool/general", "spec.limits.cpu")


def test_many_workloads_in_one_trap_are_one_finding():
    (finding,) = summary(*TRAP, *(workload(name, 4, 3, **PIN, **spread(name)) for name in "abcde"))["findings"]
    assert (finding["code"], len(finding["affected"])) == ("unreachable-domain", 5)


def test_a_workload_too_small_to_notice_a_trap_has_no_finding():
    assert summary(*TRAP, workload("web", 2, 3, **PIN, **spread()))["findings"] == []


@pytest.mark.parametrize(
    ("name", "cured"),
    [
        ("pinned by a label that the other pool lacks", False),
        ("a spread over capacity types, pinned to an on-demand pool", True),
    ],
)
def test_it_knows_whether_reachable_would_cure_a_trap(name, cured):
    inputs = FAULTS[name].inputs
    assert summary(*inputs)["findings"][0]["evidence"]["curedByReachable"] is cured
    assert (summary(*inputs, **{"karpenter.topologyDomains": "reachable"})["verdict"] == "converged") is cured


def test_findings_are_sorted_by_harm():
    gap = pool(budgets=[{"nodes": "1", "reasons": ["Empty"], "schedule": "@daily", "duration": "1h"}])
    found = summary(scenario(DRIFT), gap, workload("web", 2), pdb(maxUnavailable=0), workload("huge", cpu=4000))
    assert [code for code, _ in causes(found)] == ["unschedulable-pod", "blocked-drift", "budget-gap"]


def test_a_pdb_that_waits_for_a_pending_pod_is_traced_to_that_pod():
    inputs = [
        scenario(scale("5m", "web", 4), DRIFT),
        pool(),
        workload("web", 3, **apart(key=ZONE)),
        pdb(maxUnavailable=1),
    ]
    found = summary(*inputs)
    assert causes(found) == [("unschedulable-pod", "anti-affinity"), ("blocked-drift", "anti-affinity")]
    assert "PDB web allows no eviction while 1 pod is pending" in found["findings"][1]["message"]


def test_a_homeless_pod_on_a_draining_node_stops_every_other_drift():
    timeline = [{"at": "5m", "delete": {"target": "nodepool/old"}}, DRIFT]
    stranded = workload("db", 1, nodeSelector={"karpenter.sh/nodepool": "old"})
    found = summary(
        scenario(*timeline), pool(), pool("old"), stranded, pdb("db", minAvailable=1), workload("web", 2, **PIN)
    )
    assert causes(found) == [("blocked-drain", "strict-pdb"), ("blocked-drift", "selector")]
    assert "must first find room for pod default/db" in found["findings"][1]["message"]


def test_a_static_pool_gets_advice_that_fits_it():
    static = pool()
    static["spec"] |= {"replicas": 0}
    (finding,) = summary(scenario(karpenter={"featureGates": {"StaticCapacity": True}}), static, workload())["findings"]
    assert finding["cause"] == "static-pool-full"
    assert "spec.replicas" in finding["advice"]


def test_scaling_and_rollouts_are_not_outages():
    timeline = [scale("5m", "web", 9), {"at": "10m", "restart": {"target": "deployment/web"}}, scale("20m", "web", 0)]
    assert summary(scenario(*timeline), pool(), workload("web", 3), pdb(maxUnavailable=1))["findings"] == []


def test_an_outage_has_its_length_and_its_time_to_recover():
    slow = workload("web", 3, "500m", annotations={"karpsim/start-time": "90s"})
    (finding,) = summary(scenario(DRIFT), pool(), slow)["findings"]
    assert finding["code"] == "workload-down"
    assert 90 <= finding["evidence"]["seconds"] <= finding["evidence"]["recoverySeconds"] <= 95


def test_budgets_that_cover_the_week_between_them_leave_no_gap():
    halves = [{"nodes": "1", "schedule": f"0 {hour} * * *", "duration": "12h"} for hour in (3, 15)]
    assert summary(scenario(), pool(budgets=halves), workload())["findings"] == []


def test_time_outs_of_one_controller_are_one_finding():
    timeouts, cluster = Timeouts(), Cluster()
    for untried in (40, 900):
        timeouts.note(cluster, ControllerTimedOut("single-node", untried))
    (finding,) = timeouts.findings()
    assert (finding.code, finding.size) == ("controller-timeout", 2)
    assert "900 nodes untried" in finding.message


def test_a_slow_solve_is_a_time_out():
    slow = scenario(duration="3m", karpenter={"computeTime": "calibrated", "computeFactor": 1000})
    found = summary(slow, pool(), workload("web", 1500, "100m"))
    assert ("controller-timeout", "time-out") in causes(found)
