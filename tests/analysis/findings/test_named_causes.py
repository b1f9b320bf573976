"""Causes that hide behind a plainer symptom are named, `mend` cures each, and look-alikes are left alone."""

import pytest

import sim
from sim.analysis.explain import explain_run
from sim.experiments.mend import mend
from tests.support.builders import (
    CAPACITY,
    FAMILY,
    ZONE,
    A,
    B,
    apart,
    causes,
    one_of,
    pool,
    scale,
    scenario,
    spread,
    summary,
    workload,
)
from tests.support.faults import TAINT

TYPE, OS = "node.kubernetes.io/instance-type", "kubernetes.io/os"
LARGE = one_of(TYPE, "m6i.large")


def node_class(status=None, **spec):
    spec = {"amiSelectorTerms": [{"alias": "al2023@latest"}], **spec}
    found = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    return found | {"spec": spec, "status": status or {}}


def with_container(found, **fields):
    found["spec"]["template"]["spec"]["containers"][0] |= fields
    return found


def requesting(name="web", replicas=1, **requests):
    return with_container(workload(name, replicas), resources={"requests": requests})


def weighted(found, weight):
    return found | {"spec": found["spec"] | {"weight": weight}}


def failing(*conditions):
    return {"conditions": [{"type": kind, "status": "False", "reason": why} for kind, why in conditions]}


def database(placement=None):
    found = workload("db", 3, 1.5, kind="StatefulSet", **(placement or spread("db")))
    found["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {}}]
    return found


def on_port(found):
    return with_container(found, ports=[{"containerPort": 80, "hostPort": 8080}])


FLAPPING = [scale(f"{minute}m", "batch", 4 + minute % 8) for minute in range(12, 120, 4)]
NAMED = {
    "a dear pool with a higher weight": (
        [scenario(), weighted(pool("memory", one_of(FAMILY, "x2iedn")), 50), pool(), workload(replicas=3)],
        ("pool-order", "its weight is 50 against 0", "NodePool general weight: 60"),
    ),
    "plain pods on accelerators": (
        [scenario(), pool(), pool("inference", one_of(FAMILY, "inf2")), workload(replicas=3)],
        ("idle-accelerators", "ask for no aws.amazon.com/neuron", "the taint aws.amazon.com/neuron"),
    ),
    "plain pods with only a GPU pool": (
        [scenario(), pool("gpu", one_of(FAMILY, "g5")), workload(replicas=3)],
        ("no-plain-pool", "ask for no nvidia.com/gpu", "Add a NodePool plain"),
    ),
    "plain pods that the other pool keeps out": (
        [scenario(), pool(template=TAINT), pool("gpu", one_of(FAMILY, "g4dn")), workload(replicas=3)],
        ("no-plain-pool", "no pool without them takes", "Add a NodePool plain"),
    ),
    "plain pods that the other pool has no room for": (
        [scenario(), pool(limits={"cpu": 2}), pool("accelerated", one_of(FAMILY, "g5")), workload(replicas=3)],
        ("limits", "g5.xlarge", "Raise the limits of NodePool general"),
    ),
    "the estimate of memory": (
        [scenario(), pool("general", LARGE), requesting(cpu=1, memory="7000Mi")],
        ("vm-memory-overhead", "vmMemoryOverheadPercent", "vmMemoryOverheadPercent"),
    ),
    "the default disk": (
        [scenario(), node_class(), pool(), requesting(**{"cpu": 1, "ephemeral-storage": "60Gi"})],
        ("node-class-disk", "a volume of 20Gi", "volumeSize of 77Gi"),
    ),
    "a Windows pool that shares a Linux class": (
        [scenario(), node_class(), pool(), pool("win", one_of(OS, "windows")), workload(nodeSelector={OS: "windows"})],
        ("ami-family", "always means Linux", "Add a node class win-windows2022"),
    ),
    "a class that finds no subnet": (
        [
            scenario(),
            node_class(failing(("SubnetsReady", "SubnetsNotFound"), ("Ready", ""))),
            pool() | {"status": failing(("Ready", ""))},
            workload(),
        ],
        ("node-class-not-ready", "finds no subnet", "subnetSelectorTerms"),
    ),
    "a startup taint under taints": (
        [
            scenario(),
            pool(template={"taints": [{"key": "cni.istio.io/not-ready", "effect": "NoSchedule"}]}),
            workload(),
        ],
        ("startup-taint-in-taints", "under taints", "startupTaints"),
    ),
    "a volume in a dead zone": (
        [scenario({"at": "20m", "outage": {"zone": B, "kill": True}}, duration="1h"), pool(), database()],
        ("volume-in-outage", f"is in {B}", "EFS"),
    ),
    "a taint that Karpenter itself removes": (
        [
            scenario(),
            pool(template={"taints": [{"key": "karpenter.sh/unregistered", "effect": "NoExecute"}]}),
            workload(),
        ],
        ("startup-taint-in-taints", "under taints", "startupTaints"),
    ),
    "a volume and a spread in a zone that came back": (
        [scenario({"at": "20m", "outage": {"zone": B, "kill": True, "for": "45m"}}), pool(), database()],
        ("volume-in-outage", f"is in {B}", "ScheduleAnyway"),
    ),
    "a volume in a dead zone, behind an anti-affinity": (
        [
            scenario({"at": "20m", "outage": {"zone": B, "kill": True}}, duration="1h"),
            pool(),
            database(apart("db", ZONE)),
        ],
        ("volume-in-outage", f"is in {B}", "podAntiAffinity of db a preferred one"),
    ),
    "a pod too large for a list of types": (
        [scenario(), pool("general", LARGE), requesting(cpu=4)],
        ("too-large", "large enough", "but keep it to amd64"),
    ),
    "a timer that scaling restarts": (
        [
            scenario(scale("10m", "web", 1), *FLAPPING, duration="118m"),
            pool(consolidateAfter="10m"),
            workload("web", 30),
            workload("batch", 4, "100m"),
        ],
        ("restless", "never elapses", "consolidateAfter: 1m"),
    ),
    "a host port of a DaemonSet": (
        [scenario(), pool(), on_port(workload()), on_port(workload("proxy", cpu="10m", kind="DaemonSet"))],
        ("ports", "host port 8080", "from host port 8080 to 8081"),
    ),
    "a pod larger than any machine": (
        [scenario(), pool(), workload(cpu=5000)],
        ("too-large", "large enough", "Lower the requests of web"),
    ),
}


def test_pods_that_select_a_gpu_pool_are_meant_to_run_there():
    gpu = pool("gpu", one_of(FAMILY, "g5"), labels={"gpu": "yes"})
    assert causes(summary(gpu, workload(nodeSelector={"gpu": "yes"}))) == []


@pytest.mark.parametrize("name", NAMED)
def test_a_cause_is_named_and_cured(name):
    inputs, (cause, words, cure) = NAMED[name]
    found = mend(*inputs)
    assert found["findings"][0]["cause"] == cause
    assert words in found["findings"][0]["message"]
    assert any(cure in one["description"] for one in found["mends"])
    assert not any(
        "Let web tolerate" in one["description"] or "selecting" in one["description"] for one in found["mends"]
    )


def test_a_skew_that_exists_is_mended_by_a_restart():
    outage = {"at": "0s", "outage": {"zone": A, "for": "20m"}}
    widen = {"template": {"spec": {"requirements": [one_of(CAPACITY, "on-demand"), LARGE]}}}
    inputs = [
        scenario(outage, {"at": "5m", "patch": {"target": "nodepool/general", "merge": {"spec": widen}}}),
        pool("general", LARGE, one_of(ZONE, B)),
        workload("web", 6, 1, **spread()),
    ]
    found = mend(*inputs)
    assert found["findings"][0]["code"] == "skewed-spread"
    assert any("restart web" in one["description"].lower() and not one["leaves"] for one in found["mends"])


HEALTHY = {
    "the cheaper pool comes first": [pool("a-memory", one_of(FAMILY, "x2iedn")), pool(), workload(replicas=3)],
    "a slightly dearer pool is preferred": [
        weighted(pool("intel", one_of(FAMILY, "c6i")), 10),
        pool("amd", one_of(FAMILY, "c6a")),
        workload(replicas=3),
    ],
    "a Savings Plan is used up before spot": [
        weighted(pool("plan", limits={"cpu": 100}), 50),
        pool("spot", one_of(CAPACITY, "spot")),
        workload(replicas=3),
    ],
    "pods ask for the GPUs": [pool(), pool("gpu", one_of(FAMILY, "g5")), requesting(**{"nvidia.com/gpu": 1})],
    "pods ask for the dear pool": [
        pool(),
        pool("gpu", one_of(FAMILY, "g5")),
        workload(nodeSelector={"karpenter.sh/nodepool": "gpu"}),
    ],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_an_order_of_pools_that_is_meant_is_no_finding(name):
    assert causes(summary(scenario(), *HEALTHY[name])) == []


def test_a_cheaper_pool_of_another_architecture_is_advised_with_that_price():
    pools = weighted(pool("x86", one_of(FAMILY, "m5")), 50), pool("arm", one_of(FAMILY, "c6g"))
    found = mend(scenario(), *pools, workload(replicas=8))
    assert "images must then run on arm64" in found["findings"][0]["advice"]
    assert "images must then run on arm64" in found["mends"][0]["tradeoff"]


def test_pods_are_not_advised_to_a_cheaper_pool_of_another_system():
    windows = node_class(amiSelectorTerms=[{"alias": "windows2022@latest"}]) | {"metadata": {"name": "win"}}
    reference = {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "win"}}
    dear = weighted(pool("win", one_of(FAMILY, "x2iedn"), template=reference), 50)
    found = summary(scenario(), node_class(), windows, dear, pool(), workload(replicas=3))
    assert list(found["cost"]["byNodePool"]) == ["win"] and causes(found) == []


def test_a_pod_that_needs_all_of_a_machines_memory_is_not_blamed_on_the_estimate():
    found = summary(scenario(), pool("general", LARGE), requesting(cpu=1, memory="8Gi"))
    assert causes(found) == [("unschedulable-pod", "too-large")]


def test_explain_names_the_label_that_drifted_a_node_by_either_name():
    relabel = {"spec": {"template": {"metadata": {"labels": {"team": "shop"}}}}}
    run = sim.run(
        sim.load(scenario({"at": "10m", "patch": {"target": "nodepool/general", "merge": relabel}}), pool(), workload())
    )
    (node,) = run.state_at(5 * 60_000).nodes
    by_claim, by_node = (explain_run(run, f"node/{name}") for name in (node.id, node.name))
    assert by_claim == by_node
    assert by_node["subject"] == f"node/{node.name}" != f"node/{node.id}"
    sections = {section["title"]: section["lines"] for section in by_node["sections"]}
    assert sections["Why it drifted"] == [
        "NodePoolDrifted: the template of NodePool general has changed in the label team"
    ]
    assert all(f"node {node.name} " in line for line in sections["History"])


def test_a_blocked_drift_names_the_requirement_that_the_node_no_longer_meets():
    narrowed = {"spec": {"template": {"spec": {"requirements": [one_of(FAMILY, "r6i")]}}}}
    patch = {"at": "10m", "patch": {"target": "nodepool/general", "merge": narrowed}}
    run = sim.run(sim.load(scenario(patch), pool(budgets=[{"nodes": "0"}]), workload()))
    for told in (run.summary["findings"][0], explain_run(run)["groups"][0]):
        assert f"requires {FAMILY} In [r6i]" in told["message"]


def test_explain_puts_pending_pods_first_and_advises_only_what_saves():
    full = pool("general", LARGE, limits={"cpu": 4}, consolidationPolicy="WhenEmpty")
    found = explain_run(sim.run(sim.load(scenario(), full, workload("web", 3, 1.5))))
    assert [(group["cause"], bool(group["advice"])) for group in found["groups"]] == [
        ("limits", True),
        ("policy", False),
    ]
    assert found["costHourly"] == pytest.approx(0.192)
    loose = [scenario(scale("10m", "web", 1)), pool(consolidationPolicy="WhenEmpty"), workload("web", 12)]
    (group,) = explain_run(sim.run(sim.load(*loose)))["groups"]
    assert group["advice"] and 0 < group["savesHourly"] < group["dollarsPerHour"]


def test_a_failed_node_class_is_reported_while_another_pool_takes_the_pods():
    sound = node_class() | {"metadata": {"name": "sound"}}
    other = pool(template={"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "sound"}})
    broken = node_class(failing(("AMIsReady", "AMINotFound")))
    found = summary(scenario(), broken, pool("preferred"), sound, other, workload())
    assert causes(found) == [("missing-node-class", "node-class-not-ready")]


def test_every_command_takes_either_name_of_a_node_and_shows_the_nodes(karpsim):
    protect = "node/general-1:metadata.annotations.karpenter.sh/do-not-disrupt='true'"
    assert karpsim("run", "missing-label", "--set", protect, "--json").json["verdict"] == "stuck"
    for name in ("node/general-1", "node/node-1"):
        for shown in (karpsim("state"), karpsim("events", "--subject", name), karpsim("explain", name)):
            assert "node-1" in shown.out and "general-1" not in shown.out
