"""Runs that must not pass for healthy: empty, cut short, incomplete, or with a class or a queue missing."""

import pytest
from msgspec.structs import replace

import sim
from sim.analysis.lint import lint
from sim.cli.summary_text import summary_lines
from tests.support.builders import pool, scale, scenario, summary, workload
from tests.support.stories import manifest, node


def node_class(name, kind="EC2NodeClass"):
    return manifest("karpenter.k8s.aws/v1", kind, name, spec={"amiFamily": "AL2023"})


def pool_of(name, **reference):
    return pool(template={"nodeClassRef": {"kind": "EC2NodeClass", "name": name} | reference})


def test_a_run_with_no_pod_and_no_node_says_so_and_meets_no_expected_verdict():
    empty = summary(pool(), scenario(expect={"verdict": "converged"}))
    assert "No pod and no node ever existed" in empty["headline"] and "--probe" in empty["headline"]
    assert [check["held"] for check in empty["expectations"]] == [False]
    assert not summary(node())["simulatedNothing"]
    assert not summary(workload(), scenario(scale("5m", "web", 0)))["simulatedNothing"]


def test_a_run_that_ends_before_its_last_input_does_not_claim_to_have_settled():
    inputs = workload(), scenario(scale("1h", "web", 3))
    cut_short = summary(*inputs, duration="10m")["headline"]
    assert "settled" not in cut_short and "ended at 10m, but its inputs go on until 1h" in cut_short
    assert "after the last input" in summary(*inputs, duration="2h")["headline"]


@pytest.mark.parametrize(("duration", "held"), [("10m", False), ("2h", True)])
def test_converged_is_expected_of_all_the_inputs(duration, held):
    result = summary(workload(), scenario(scale("1h", "web", 3), expect={"verdict": "converged"}), duration=duration)
    [check] = result["expectations"]
    assert (result["verdict"], check["held"]) == ("converged", held)
    assert held or "ended before its last input" in check["message"]


def test_an_incomplete_input_is_named_beside_the_verdict():
    result = sim.run(replace(sim.load(workload()), incomplete=("a.json is partial",))).summary
    verdict = " ".join(map(str, summary_lines(result))).partition("Run ")[0]
    assert "The input is incomplete" in verdict and "a.json is partial" in verdict


def test_a_pool_whose_class_is_missing_launches_nothing_and_the_finding_names_the_class():
    inputs = pool_of("defualt"), node_class("default"), workload()
    result = summary(*inputs)
    [finding] = result["findings"]
    assert (result["verdict"], result["nodes"]["launched"], finding["cause"]) == ("stuck", 0, "missing-node-class")
    assert "defualt" in finding["message"] and "did you mean default?" in finding["advice"]
    assert [one["code"] for one in lint(sim.load(*inputs[:2]))["findings"]] == ["missing-node-class"]


@pytest.mark.parametrize(
    "inputs",
    [
        [pool_of("gpu")],
        [node_class("gpu")],
        [pool_of("default", kind="NodeClass"), node_class("gpu")],
        [pool_of("cpu") | {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, node_class("gpu")],
    ],
    ids=["no class at all", "the default pool", "Auto Mode's own class", "a dumped pool that is Ready"],
)
def test_a_class_that_is_only_left_out_is_assumed(inputs):
    assert summary(*inputs, workload())["pods"]["running"] == 1


def test_a_pool_is_ready_while_its_class_exists():
    steps = {"at": "10m", "apply": node_class("gpu")}, {"at": "20m", "delete": {"target": "ec2nodeclass/gpu"}}
    result = summary(pool_of("gpu"), node_class("cpu"), workload(), scenario(*steps, scale("30m", "web", 20)))
    assert result["nodes"]["launched"] == 1 and result["pods"]["pending"] and result["pods"]["running"]


def test_without_a_queue_pods_are_lost_and_not_drained():
    deaf, hearing = (summary("no-interruption-queue", **{"karpenter.interruptionQueue": on}) for on in (False, True))
    assert [(one["pods"]["evicted"], one["pods"]["lost"]) for one in (deaf, hearing)] == [(0, 4), (4, 0)]
    assert "no-interruption-queue" not in [finding["code"] for finding in hearing["findings"]]
    assert lint(sim.load("no-interruption-queue"))["findings"][0]["code"] == "no-interruption-queue"


def test_a_cluster_without_spot_nodes_gets_no_finding_for_its_queue():
    assert summary(workload(), {"settings": {"clusterName": "a"}})["findings"] == []


@pytest.mark.parametrize(("version", "drained"), [("1.11", 0), ("1.12", 1)])
def test_scheduled_maintenance_needs_no_queue_from_1_12(version, drained):
    step = {"at": "10m", "interrupt": {"kind": "scheduled-change"}}
    result = summary(workload(), scenario(step, karpenter={"version": version, "interruptionQueue": False}))
    assert result["disruptions"]["interrupted"] == drained
