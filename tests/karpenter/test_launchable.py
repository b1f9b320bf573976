"""`topologyDomains: launchable`. The pool `general` offers the zones A and B, and `other` offers C."""

import pytest

import sim
from sim.experiments.mend import mend
from tests.support.builders import (
    PROTECTED,
    ZONE,
    A,
    B,
    C,
    one_of,
    pdb,
    pool,
    scale,
    spread,
    summary,
    workload,
)
from tests.support.faults import FAULTS
from tests.support.plans import PlanComparison
from tests.support.stories import TYPE, catalog, instance_type, load, manifest, node, run, with_spec

LAUNCHABLE = {"topologyDomains": "launchable"}
SET = {"karpenter.topologyDomains": "launchable"}
TAINT = {"key": "batch", "effect": "NoSchedule"}
GENERAL = pool("general", one_of(ZONE, A, B), labels={"team": "web"})
OTHER = pool("other", one_of(ZONE, C))
TAINTED = pool("other", one_of(ZONE, C), template={"taints": [TAINT]})
EVERYWHERE = pool("general", one_of(ZONE, A, B, C))
PINNED = {"nodeSelector": {"team": "web"}}
ON_OTHER = {"nodeSelector": {"karpenter.sh/nodepool": "other"}, "tolerations": [TAINT]}


def web(replicas=6, cpu=3, **rules):
    return workload("web", replicas, cpu, **spread() | rules)


def any_of(*terms):
    required = {"nodeSelectorTerms": [{"matchExpressions": [term]} for term in terms]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}}


def planned(*inputs, app="web", **spec):
    """How many of an app's pods the first pass plans on new nodes in each zone."""
    loaded = load(*inputs, **{"karpenter": LAUNCHABLE} | spec)
    claims = sim.plan(loaded, only="provision").to_dict()["provision"]["nodeClaims"]
    pods = [[pod for c in claims if one_of(ZONE, zone) in c["requirements"] for pod in c["pods"]] for zone in (A, B, C)]
    return [sum(f"/{app}-" in pod for pod in in_zone) for in_zone in pods]


def running(story):
    zones = [pod.node.labels[ZONE] for pod in story.cluster.pods.values() if pod.node and "/web-" in pod.key]
    return [zones.count(zone) for zone in (A, B, C)]


@pytest.mark.parametrize("name", ["pinned-spread", "stuck-drift", "tainted-zone", "phantom-zone"])
def test_the_shipped_stuck_spreads_converge(name):
    found = summary(name, **SET)
    assert (found["verdict"], found["findings"]) == ("converged", [])


@pytest.mark.parametrize(
    ("other", "rules"),
    [
        pytest.param(OTHER, PINNED, id="lacks the label"),
        pytest.param(TAINTED, {}, id="tainted"),
        pytest.param(pool("other", one_of(ZONE, "us-east-1f")), {}, id="no offering in its zone"),
        pytest.param(pool("other", one_of(ZONE, C), one_of(TYPE, "small")), {}, id="too small"),
        pytest.param(pool("other", one_of(ZONE, C), limits={"cpu": 0}), {}, id="switched off by its limits"),
        pytest.param(OTHER, PINNED | spread(nodeAffinityPolicy="Ignore"), id="affinity ignored"),
    ],
)
def test_the_zone_of_a_pool_that_can_never_host_the_pod_is_left_out(other, rules):
    assert planned(GENERAL, other, web(**rules)) == [3, 3, 0]
    assert planned(GENERAL, other, web(**rules), karpenter={"topologyDomains": "reachable"}) == [1, 1, 0]


def test_the_room_that_daemons_take_can_rule_a_zone_out():
    medium = pool("other", one_of(ZONE, C), one_of(TYPE, "medium"))
    assert planned(GENERAL, medium, web()) == [2, 2, 2]
    assert planned(GENERAL, medium, web(), workload("agent", cpu=2, kind="DaemonSet")) == [3, 3, 0]


def test_a_pool_with_no_nodes_keeps_its_zone_even_behind_a_soft_taint():
    soft = pool("other", one_of(ZONE, C), template={"taints": [TAINT | {"effect": "PreferNoSchedule"}]})
    assert planned(GENERAL, OTHER, web()) == [2, 2, 2]
    assert planned(GENERAL, soft, web(**spread(nodeTaintsPolicy="Honor"))) == [2, 2, 2]


def test_a_zone_that_is_short_of_capacity_still_counts():
    outage = {"at": "0s", "outage": {"zone": C, "for": "10m"}}
    during = run(EVERYWHERE, web(3), timeline=[outage, scale("1m", "web", 6)], karpenter=LAUNCHABLE, duration="150s")
    assert running(during) == [1, 1, 0]
    assert running(run(EVERYWHERE, web(), timeline=[outage], karpenter=LAUNCHABLE)) == [2, 2, 2]


@pytest.mark.parametrize(
    ("taints", "rules", "expected"),
    [
        pytest.param([TAINT], {}, [1, 1, 0], id="its taint is ignored"),
        pytest.param([TAINT], spread(nodeTaintsPolicy="Honor"), [3, 3, 0], id="its taint is honoured"),
        pytest.param([TAINT | {"effect": "PreferNoSchedule"}], spread(nodeTaintsPolicy="Honor"), [1, 1, 0], id="soft"),
        pytest.param([], PINNED, [3, 3, 0], id="it lacks the label"),
        pytest.param([], any_of(one_of(ZONE, A, B)) | spread(nodeAffinityPolicy="Ignore"), [1, 1, 0], id="ignored"),
        pytest.param([], any_of(one_of(ZONE, C), one_of(ZONE, A, B)), [1, 1, 0], id="it meets a dropped term"),
    ],
)
def test_a_node_counts_if_kube_scheduler_counts_it(taints, rules, expected):
    assert planned(GENERAL, node(cpu=1, zone=C, taints=taints), web(**rules)) == expected


@pytest.mark.parametrize("cpu", [1, 4], ids=["planned after", "planned before"])
def test_a_node_that_is_planned_for_another_pod_in_the_same_pass_counts(cpu):
    assert planned(GENERAL, TAINTED, web(), workload("etl", 1, cpu, **ON_OTHER)) == [1, 1, 0]
    assert planned(GENERAL, OTHER, web(**PINNED), workload("etl", 1, cpu, **ON_OTHER)) == [3, 3, 0]


def test_a_node_that_is_launched_but_not_yet_registered_counts():
    inputs = (GENERAL, TAINTED, web(0), workload("etl", **ON_OTHER))
    story = run(*inputs, timeline=[scale("8s", "web", 6)], karpenter=LAUNCHABLE)
    assert sorted(story.launched(ZONE)) == [A, B, C]


def test_pods_that_karpenter_would_put_in_one_group_keep_their_own_domains():
    pools = [pool("general", one_of(ZONE, A, B), labels={"team": "web"}), pool("other", labels={"team": "api"})]
    api = workload("api", 6, 2, nodeSelector={"team": "api"}, **spread())
    api["spec"]["template"]["metadata"]["labels"] = api["spec"]["selector"]["matchLabels"] = {"app": "web", "v": "2"}
    assert planned(pools, web(**PINNED), api) == [3, 3, 0]
    assert planned(pools, web(**PINNED), api, app="api") == [2, 2, 2]


def test_min_domains_is_met_only_by_domains_that_count():
    assert planned(GENERAL, TAINTED, web(**spread(minDomains=2))) == [3, 3, 0]
    assert planned(GENERAL, TAINTED, web(**spread(minDomains=3))) == [1, 1, 0]


def test_a_storage_class_can_rule_a_zone_out():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": [A, B]}]}]
    fields = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    zonal = manifest("storage.k8s.io/v1", "StorageClass", "zonal", allowedTopologies=allowed, **fields)
    disks = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "zonal"}}]
    database = with_spec(web(kind="StatefulSet"), podManagementPolicy="Parallel", volumeClaimTemplates=disks)
    assert running(run(EVERYWHERE, zonal, database, karpenter=LAUNCHABLE)) == [3, 3, 0]
    assert running(run(EVERYWHERE, zonal, database)) == [1, 1, 0]


def test_a_preference_does_not_narrow_the_domains():
    preferred = [{"weight": 1, "preference": {"matchExpressions": [one_of(ZONE, A)]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    assert planned(GENERAL, TAINTED, web(affinity=affinity)) == [3, 3, 0]


def test_a_pod_is_not_planned_where_its_other_hard_spread_has_no_label():
    racked = pool("general", one_of(ZONE, A, B), labels={"rack": "1"})
    both = spread()["topologySpreadConstraints"] + spread(key="rack")["topologySpreadConstraints"]
    assert planned(racked, OTHER, web(topologySpreadConstraints=both)) == [3, 3, 0]


def retiring_zone_c(*inputs):
    return run(
        EVERYWHERE,
        *inputs,
        timeline=[{"at": "5m", "apply": [pool("general", one_of(ZONE, A, B))]}],
        karpenter=LAUNCHABLE,
    )


def test_a_zone_is_retired_if_its_last_node_can_drain():
    assert running(retiring_zone_c(web())) == [3, 3, 0]
    assert running(retiring_zone_c(web(3), pdb(maxUnavailable=1))) in ([2, 1, 0], [1, 2, 0])


@pytest.mark.parametrize("rule", [{"maxSkew": 2}, {"nodeTaintsPolicy": "Honor"}], ids=str)
def test_a_zone_is_retired_if_kube_scheduler_lets_its_pods_leave_one_by_one(rule):
    story = retiring_zone_c(web(7, 1, **spread(**rule)), pdb(maxUnavailable=1))
    assert (story.verdict, running(story)[2], sum(running(story))) == ("converged", 0, 7)


def test_no_replacement_is_launched_for_a_drain_that_would_wait_for_it_for_ever():
    story = retiring_zone_c(web(), pdb(maxUnavailable=1))
    assert (story.verdict, running(story), len(story.launched())) == ("stuck", [2, 2, 2], 3)


def test_a_plan_is_not_reused_once_a_pdb_allows_more():
    timeline = [
        {"at": "5m", "apply": [pool("general", one_of(ZONE, A, B))]},
        {"at": "6m", "interrupt": {"zone": C, "kind": "scheduled-change"}},
        {"at": "6m1s", "apply": [pdb(maxUnavailable=9)]},
    ]
    loaded = load(EVERYWHERE, web(9, 1), pdb(maxUnavailable=1), timeline=timeline, karpenter=LAUNCHABLE)
    assert PlanComparison(loaded).repeats == 0


def test_a_node_that_cannot_drain_still_counts():
    inputs = (GENERAL, TAINTED, web(0), workload("etl", annotations=PROTECTED, **ON_OTHER))
    timeline = [{"at": "3m", "delete": {"target": "nodepool/other"}}, scale("5m", "web", 6)]
    story = run(*inputs, timeline=timeline, karpenter=LAUNCHABLE)
    assert (sorted(story.launched(ZONE)), running(story)) == ([A, B, C], [1, 1, 0])
    assert len(story.cluster.nodes.marked_for_deletion) == 1


def test_it_replaces_the_rule_of_an_earlier_release():
    assert planned(GENERAL, TAINTED, web(), karpenter=LAUNCHABLE | {"version": "1.0"}) == [3, 3, 0]


def test_more_instance_types_add_no_lookups():
    def examined(types):
        many = catalog(*(instance_type(f"size-{number}", 4, 0.1 + number / 1000) for number in range(types)))
        return run(many, GENERAL, OTHER, web(**PINNED), karpenter=LAUNCHABLE).outcome.counters.domains_examined

    assert examined(2) == examined(200) > 0


def test_the_smallest_cluster_that_is_stuck_only_under_launchable():
    """Karpenter sees only the first term's zone. `launchable` also counts the second's, and waits for its capacity."""
    inputs = (GENERAL, web(2, **any_of(one_of(ZONE, A), one_of(ZONE, B))))
    outage = [{"at": "0s", "outage": {"zone": B}}]
    for rule, expected in {"all-pools": [2, 0, 0], "reachable": [2, 0, 0], "launchable": [1, 0, 0]}.items():
        story = run(*inputs, timeline=outage, karpenter={"topologyDomains": rule}, settle="1h")
        assert (running(story), story.verdict == "converged") == (expected, rule != "launchable")


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.code.endswith("-domain")])
def test_a_finding_knows_whether_launchable_would_cure_it(name):
    inputs = FAULTS[name].inputs
    finding, after = summary(*inputs)["findings"][0], summary(*inputs, **SET)
    is_cured = finding["code"] not in [left["code"] for left in after["findings"]]
    assert finding["evidence"]["curedByLaunchable"] is is_cured
    assert ("topologyDomains=" in finding["advice"]) is is_cured
    assert not any("topologyDomains=" in left["advice"] for left in after["findings"])


@pytest.mark.parametrize("name", ["tainted-zone", "phantom-zone"])
def test_mend_offers_it_last_where_reachable_would_not_help(name):
    found = mend(name)
    last = found["mends"][-1]
    assert (last["set"], last["upstream"]) == (["karpenter.topologyDomains=launchable"], True)
    assert (last["verdict"], found["curedByReachable"]) == ("converged", False)
