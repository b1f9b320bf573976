"""What is shrunk still shows its finding, and gives away no name."""

import pytest
import yaml

import sim
from sim.experiments.shrink import shrink, written
from sim.experiments.shrink.anonymous import anonymized
from sim.export import state_manifests
from tests.support.builders import (
    DRIFT,
    RUNS,
    ZONE,
    A,
    B,
    C,
    apart,
    causes,
    one_of,
    pdb,
    pool,
    scenario,
    spread,
    summary,
    workload,
)

SECRET = "acme"


def read_back(shrunk):
    return summary(*yaml.safe_load_all(shrunk.as_yaml()))


@pytest.mark.parametrize("selector", [{"karpenter.sh/nodepool": "batch"}, {}], ids=["elsewhere", "hiding it"])
def test_a_trap_among_fifty_workloads_comes_down_to_one_workload_and_two_pools(selector):
    others = [workload(f"other-{n}", 1 + n % 3, "750m", nodeSelector=selector) for n in range(50)]
    shrunk = shrink(sim.load("pinned-spread", *others))
    assert [one["kind"] for one in shrunk.manifests] == ["EC2NodeClass", "NodePool", "NodePool", "Deployment"]
    assert shrunk.manifests[-1]["spec"]["replicas"] == 3
    found = read_back(shrunk)
    assert (found["verdict"], found["findings"][0]["code"]) == ("stuck", "unreachable-domain")


def test_anonymize_leaves_nothing_that_the_user_named():
    label, taint = (
        {f"{SECRET}.com/team": f"{SECRET}-ml"},
        {"key": f"{SECRET}/gpu", "value": SECRET, "effect": "NoSchedule"},
    )
    own = pool(f"{SECRET}-own", one_of(ZONE, A, B), labels=label, template={"taints": [taint]})
    web = workload(
        SECRET, 4, 3, annotations={"token": SECRET}, nodeSelector=label, tolerations=[taint], **spread(SECRET)
    )
    web["metadata"]["namespace"] = f"{SECRET}-prod"
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": SECRET}]
    timeline = [
        {"at": "5m", "apply": [pool(f"{SECRET}-other", one_of(ZONE, C))]},
        {"at": "9m", "drift": {"nodePool": f"{SECRET}-own"}},
    ]
    shrunk = shrink(sim.load(scenario(*timeline, description=SECRET), own, web), anonymize=True)
    assert SECRET not in shrunk.as_yaml()
    assert shrunk.manifests[0]["kind"] == "Namespace"
    assert causes(read_back(shrunk)) == [("unreachable-domain", "unreachable-domain")]


def test_anonymize_keeps_only_values_that_are_known_to_be_public():
    keys = ("karpenter.sh/discovery", f"karpenter.sh/{SECRET}", "karpenter.k8s.aws/instance-family", ZONE)
    own = pool(labels=dict.fromkeys(keys, SECRET) | {"node.kubernetes.io/instance-type": "m5.large"})
    own["spec"]["template"]["spec"]["nodeClassRef"] = {"group": f"{SECRET}.io", "kind": SECRET, "name": SECRET}
    pod = workload("web", 1, nodeSelector={ZONE: "eu-west-1a"})
    pod["metadata"]["ownerReferences"] = [{"kind": SECRET, "name": SECRET}]
    settings = scenario({"at": "5m", "outage": {"zone": SECRET}}, cloud={"zones": [SECRET]}, newField=SECRET)
    text = str(anonymized([own, pod, settings]))
    assert (SECRET in text, "m5.large" in text, "eu-west-1a" in text, "5m" in text) == (False, True, True, True)


def test_a_dump_becomes_plain_manifests():
    run = sim.run(
        sim.load(scenario(DRIFT), pool(), workload("web", 3, **apart()), pdb(minAvailable=3), workload("other"))
    )
    shrunk = shrink(sim.load(*state_manifests(run.provider(run.state_at()))))
    assert shrunk.to_dict()["after"] == {"EC2NodeClass": 1, "NodePool": 1, "Deployment": 1, "PodDisruptionBudget": 1}
    assert causes(read_back(shrunk)) == [("blocked-drift", "strict-pdb")]


def test_a_dump_keeps_a_node_if_the_finding_needs_one():
    run = sim.run(sim.load(scenario(DRIFT), pool(budgets=[{"nodes": "0"}]), workload(SECRET, 3, **apart(SECRET))))
    dump = list(state_manifests(run.provider(run.state_at())))
    next(one for one in dump if one["kind"] == "Node")["metadata"]["annotations"] = {
        "karpenter.sh/do-not-disrupt": "true"
    }
    shrunk = shrink(sim.load(*dump, set={"nodepool/general:spec.disruption.budgets": "[{nodes: '1'}]"}), anonymize=True)
    assert shrunk.to_dict()["after"]["Node"] == 1
    assert SECRET not in shrunk.as_yaml() and "ip-10" not in shrunk.as_yaml()
    assert causes(read_back(shrunk))[0] == ("blocked-drift", "node-do-not-disrupt")


def test_every_action_of_a_timeline_is_written_as_it_was_read():
    web, nodes = {"target": "deployment/web"}, {"nodePool": "general", "count": 1}
    actions = [
        *({"scale": web | {"replicas": 2}}, {"restart": web}, {"deletePod": web}, {"drift": {}}, {"delete": web}),
        *({"interrupt": {"kind": "stopped", "share": "50%"}}, {"outage": {"zone": A, "for": "90s", "kill": True}}),
        *({"cordon": nodes}, {"uncordon": {}}, {"drain": nodes}, {"neverRegister": {"count": 2}}),
        {"label": {"add": {"a": "b"}, "remove": ["c"]}},
        {"taint": {"add": [{"key": "a", "effect": "NoExecute"}], "remove": ["b"]}},
    ]
    before = sim.load(scenario(*({"at": f"{n}m", **action} for n, action in enumerate(actions))), pool(), workload())
    assert sim.load(*written.from_scratch(before)).timeline == before.timeline


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("plain-drift", None, "no finding to keep"),
        ("drift-two-pdbs", "churn", "only blocked-drift"),
        ("plain-drift", "chrun", "churn"),
    ],
)
def test_it_needs_a_finding(name, code, words):
    with pytest.raises(sim.InputError, match=words):
        shrink(sim.load(RUNS / f"{name}.yaml"), code)


def test_the_last_resort_is_the_cluster_as_the_run_left_it(monkeypatch):
    monkeypatch.setattr(written, "from_scratch", lambda _: [])
    shrunk = shrink(sim.load(scenario(DRIFT), pool(), workload(), workload("other"), pdb(minAvailable=1)))
    assert shrunk.to_dict()["after"]["Node"] == 1
    assert causes(read_back(shrunk)) == [("blocked-drift", "strict-pdb")]
