"""What the statuses of node classes and overlays imply, and actions that touch nothing."""

import pytest

import sim
from tests.support.builders import pool, scenario, summary, workload

FAILED = {"conditions": [{"type": "SubnetsReady", "status": "False", "reason": "SubnetsNotFound"}]}
HEALTHY = {"conditions": [{"type": "SubnetsReady", "status": "True"}]}


def node_class(status):
    spec = {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
    head = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    return head | {"spec": spec, "status": status}


def test_a_failed_node_class_makes_its_pool_unready():
    found = summary(pool(), node_class(FAILED), workload())
    assert (found["nodes"]["launched"], found["findings"][0]["cause"]) == (0, "node-class-not-ready")


def test_a_pool_is_ready_again_when_its_node_class_recovers():
    recovery = scenario({"at": "10m", "apply": [node_class(HEALTHY)]})
    found = summary(recovery, pool(), node_class(FAILED), workload())
    assert (found["verdict"], found["nodes"]["launched"]) == ("converged", 1)
    assert found["simulatedSeconds"] > 600


@pytest.mark.parametrize("has_status", [True, False])
def test_an_overlay_with_a_status_shows_that_its_gate_is_on(has_status):
    overlay = {
        "apiVersion": "karpenter.sh/v1alpha1",
        "kind": "NodeOverlay",
        "metadata": {"name": "plan"},
        "spec": {"requirements": [], "priceAdjustment": "-10%"},
        "status": {"conditions": [{"type": "ValidationSucceeded", "status": "True"}] if has_status else []},
    }
    assert sim.load(pool(), overlay).karpenter.node_overlay is has_status


@pytest.mark.parametrize("taints", [[], [{"key": "example.com/boot", "effect": "NoSchedule"}]])
def test_never_initialize_warns_if_it_affects_no_node(taints):
    found = summary(scenario({"neverInitialize": {}}), pool(template={"startupTaints": taints}), workload())
    warned = any(warning.startswith("neverInitialize at 0s had no effect") for warning in found["warnings"])
    assert warned is not bool(taints)
