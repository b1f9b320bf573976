import functools

import pytest

import sim
from sim.analysis.explain import explain_inputs, explain_run
from sim.export import state_manifests
from tests.support.builders import PROTECTED, RUNS, pool, workload


@functools.cache
def run_of(name):
    return sim.run(sim.load(RUNS / f"{name}.yaml"))


def first(run, kind):
    return next(run.records(kind)).subject


def section(answer, title):
    return "\n".join(next(found["lines"] for found in answer["sections"] if found["title"].startswith(title)))


def test_a_pending_pod_has_each_reason_and_the_pool_behind_each_domain():
    run = run_of("pinned-provision-all-pools")
    (group,) = explain_run(run)["groups"]
    answer = explain_run(run, group["pods"][0])
    assert (answer["cause"], len(group["pods"])) == ("unreachable-domain", 2)
    assert "2 nodes had insufficient resources" in section(answer, "kube-scheduler")
    assert "NodePool monitoring: unsatisfiable topology constraint" in section(answer, "Karpenter")
    assert "NodePool accelerators: incompatible requirements" in section(answer, "Karpenter")
    assert "us-west-2a: 0 pods, offered by NodePool accelerators; nothing can be" in section(answer, "Its spread")


@pytest.mark.parametrize(
    ("name", "kind", "links"),
    [
        ("plain-drift", "PodEvicted", ["new AMI", "drifted (AMIDrift)", "chosen as Drifted", "drain", "evicted"]),
        ("spot-storm-pdb", "PodEvicted", ["spot interruption", "drain (interrupted)", "evicted"]),
        ("spot-storm-pdb", "PodLost", ["spot interruption", "lost with its instance"]),
    ],
)
def test_a_pod_that_went_has_its_chain_of_causes(name, kind, links):
    chain = section(explain_run(run_of(name), first(run_of(name), kind)), "Why it was")
    places = [chain.index(link) for link in links]
    assert places == sorted(places)


def test_a_node_that_went_has_why_it_came_at_that_size_and_why_it_went():
    run = run_of("plain-drift")
    answer = explain_run(run, first(run, "NodeDeleting"))
    assert "(drifted)" in answer["headline"]
    assert "marked unschedulable" in section(answer, "Why it was launched")
    assert "c6a.2xlarge" in section(answer, "Why it has this size")
    assert "chosen as Drifted" in section(answer, "Why it was removed")


@pytest.mark.parametrize(
    ("name", "at_ms", "cause"),
    [
        ("drift-two-pdbs", None, "overlapping-pdbs"),
        ("pinned-consolidate-all-pools", None, "unreachable-domain"),
        ("consolidation-prefix-blocker", None, "price"),
        ("consolidation-prefix-blocker", 70_000, "consolidate-after"),
        ("consolidation-prefix-blocker", 10_000, "starting"),
        ("plain-drift", 60_000, "policy"),
    ],
)
def test_a_node_that_stays_has_the_pod_rule_or_timer_that_keeps_it(name, at_ms, cause):
    assert explain_run(run_of(name), first(run_of(name), "NodeClaimCreated"), at_ms)["cause"] == cause


def test_a_workload_and_a_pool_have_their_story():
    web, general = (explain_run(run_of("plain-drift"), name) for name in ("deploy/web", "nodepool/general"))
    assert "35 of 35 pods ready, after 35 evictions" in web["headline"]
    assert section(web, "Evictions").startswith("35: drift")
    assert section(general, "Nodes removed") == "5: drifted"


@pytest.mark.parametrize("name", ["daemonset-late-label-loop", "spot-storm-pdb", "spread-zone-outage"])
def test_every_subject_can_be_explained_in_mid_flight(name):
    run = run_of(name)
    for at_ms in (2_000, 152_000, 272_000):
        subjects = {record.subject for record in run.records(["PodCreated", "NodeClaimCreated"], to_ms=at_ms)}
        assert all(explain_run(run, subject, at_ms)["headline"] for subject in [None, *subjects])


def test_a_dump_is_answered_as_it_is_now():
    run = run_of("drift-two-pdbs")
    dump = sim.load(*state_manifests(run.provider(run.state_at())))
    (group,) = explain_inputs(dump)["groups"]
    assert (group["cause"], len(group["nodes"]), group["dollarsPerHour"]) == ("overlapping-pdbs", 3, 0.2295)
    assert "is drifted but not yet replaced" in explain_inputs(dump, group["nodes"][0])["headline"]


def test_pending_pods_come_before_dearer_nodes():
    first, second, *_ = explain_run(run_of("spread-zone-outage"))["groups"]
    assert first["pods"] and not second["pods"]
    assert first["dollarsPerHour"] < second["dollarsPerHour"]


def test_what_cannot_be_explained_is_bad_input():
    run = run_of("plain-drift")
    last = list(run.records("NodeClaimCreated"))[-1].subject
    for name, at_ms, words in [
        ("deployment/wbe", None, "web"),
        (last, 0, "does not exist yet"),
        (None, 10**9, "outside"),
        (None, -1000, "outside"),
    ]:
        with pytest.raises(sim.InputError, match=words):
            explain_run(run, name, at_ms)


def test_a_protection_with_no_end_has_none_in_a_dump_either():
    run = sim.run(sim.load(pool(), workload(annotations=PROTECTED)))
    (group,) = explain_inputs(sim.load(*state_manifests(run.provider(run.state_at()))))["groups"]
    assert "do-not-disrupt" in str(group) and "for another" not in str(group)
