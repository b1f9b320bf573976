"""Which domains a spread starts from. The pool `general` offers two zones, and `other` a third."""

import pytest

import sim
from tests.support.builders import FAMILY, ZONE, A, B, C, one_of, pool, spread, workload
from tests.support.stories import load

TAINTED = {"taints": [{"key": "team", "effect": "NoSchedule"}]}
TOLERANT = {"tolerations": [{"key": "team", "operator": "Exists"}]}
PINNED = {"nodeSelector": {"team": "web"}}


def required(*teams):
    terms = [{"matchExpressions": [one_of("team", team)]} for team in teams]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


def planned(domains, rules, other_template=None, other_labels=None):
    """How many of six pods are planned in each zone."""
    pools = [
        pool("general", one_of(ZONE, A, B), labels={"team": "web"}),
        pool("other", one_of(ZONE, C), labels=other_labels or {"team": "data"}, template=other_template),
    ]
    for one in pools:  # leave the family to the instance types
        spec = one["spec"]["template"]["spec"]
        spec["requirements"] = [requirement for requirement in spec["requirements"] if requirement["key"] != FAMILY]
    loaded = load(pools, workload(replicas=6, **rules), karpenter={"topologyDomains": domains})
    claims = sim.plan(loaded, only="provision").to_dict()["provision"]["nodeClaims"]
    return [sum(len(c["pods"]) for c in claims if one_of(ZONE, zone) in c["requirements"]) for zone in (A, B, C)]


@pytest.mark.parametrize(
    ("rules", "other_template", "reachable", "all_pools"),
    [
        pytest.param(spread() | PINNED, None, [3, 3, 0], [1, 1, 0], id="node selector"),
        pytest.param(spread() | required("web"), None, [3, 3, 0], [1, 1, 0], id="node affinity"),
        pytest.param(spread(nodeAffinityPolicy="Ignore") | PINNED, None, [1, 1, 0], [1, 1, 0], id="selector ignored"),
        pytest.param(spread(nodeTaintsPolicy="Honor"), TAINTED, [3, 3, 0], [3, 3, 0], id="taint honoured"),
        pytest.param(spread(nodeTaintsPolicy="Ignore"), TAINTED, [1, 1, 0], [1, 1, 0], id="taint ignored"),
        pytest.param(spread(nodeTaintsPolicy="Honor") | TOLERANT, TAINTED, [2, 2, 2], [2, 2, 2], id="tolerated"),
        pytest.param(spread(nodeTaintsPolicy="Ignore") | TOLERANT, TAINTED, [2, 2, 2], [2, 2, 2], id="both"),
        pytest.param(spread() | {"nodeSelector": {FAMILY: "m6i"}}, None, [2, 2, 2], [2, 2, 2], id="label of a type"),
    ],
)
def test_reachable_keeps_the_zones_of_pools_that_could_host_the_pod(rules, other_template, reachable, all_pools):
    assert planned("reachable", rules, other_template) == reachable
    assert planned("all-pools", rules, other_template) == all_pools


def test_any_one_term_of_an_affinity_keeps_a_zone():
    assert planned("reachable", spread() | required("web", "data")) == [2, 2, 2]


def test_a_label_that_the_other_pool_merely_lacks_is_no_conflict():
    assert planned("reachable", spread() | PINNED, other_labels={"unrelated": "label"}) == [1, 1, 0]
