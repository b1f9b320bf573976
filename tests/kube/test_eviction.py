"""PodDisruptionBudget arithmetic, and the eviction API's refusals."""

import pytest

from sim.kube.eviction import disruptions_allowed, eviction_refusal
from tests.support.builders import pdb, workload
from tests.support.stories import node, pod, run


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ({"minAvailable": 5}, 2),
        ({"minAvailable": 9}, 0),
        ({"minAvailable": "50%"}, 3),
        ({"maxUnavailable": 2}, 2),
        ({"maxUnavailable": "30%"}, 3),
        ({"maxUnavailable": 0}, 0),
    ],
)
def test_what_a_pdb_allows_of_seven_ready_pods(rule, allowed):
    cluster = run(node(), workload(replicas=7), pdb(**rule)).cluster
    assert disruptions_allowed(cluster, cluster.pdbs["default/web"]) == allowed


def refusals(*inputs, **spec):
    cluster = run(node(), *inputs, **spec).cluster
    return [eviction_refusal(cluster, one) for one in cluster.pods.values()]


def test_max_unavailable_over_pods_with_no_owner_blocks_for_ever():
    assert refusals(pod("web", "fixed"), pdb(maxUnavailable=1)) == ["PDB default/web allows no disruption"]


def test_two_pdbs_refuse_whatever_they_allow():
    found = refusals(workload(), pdb(maxUnavailable=1), pdb(name="again", maxUnavailable=1))
    assert found == ["more than one PDB selects it: default/again, default/web"]


def test_a_pod_that_has_not_started_is_evicted_without_asking():
    assert refusals(workload(), pdb(maxUnavailable=0), duration="1s") == [""]


@pytest.mark.parametrize(
    ("rule", "refused"),
    [
        ({"minAvailable": 1}, [True, False]),
        ({"minAvailable": 2}, [True, True]),
        ({"minAvailable": 2, "unhealthyPodEvictionPolicy": "AlwaysAllow"}, [True, False]),
    ],
)
def test_an_unready_pod_goes_if_the_budget_is_met_or_the_policy_allows(rule, refused):
    unready = pod("web-2", "fixed") | {
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    }
    assert list(map(bool, refusals(pod("web-1", "fixed"), unready, pdb(**rule), duration="1s"))) == refused


def test_the_budget_returns_when_the_replacement_is_ready():
    steps = [{"at": "30s", "uncordon": {}}, {"at": "1m", "drain": {"node": "old"}}]
    story = run(
        node("old"), node("new", unschedulable=True), workload(replicas=2), pdb(maxUnavailable=1), timeline=steps
    )
    assert story.times("PodEvicted") == [60, 66.3]  # the first retry after 65 s
