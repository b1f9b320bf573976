"""Karpenter initializes a NodeClaim by what its Node reports, and waits for ever if the Node lacks something."""

import pytest

import sim
from sim.model.labels import NODE_POOL
from tests.support.builders import FAMILY, one_of, pool, scenario, workload
from tests.support.stories import Story, claim, load, manifest, node, run

GPU = "nvidia.com/gpu"
TAINT = {"key": "cni.example.com/cilium-not-ready", "effect": "NoSchedule"}
WITH_STARTUP_TAINT = pool(template={"startupTaints": [TAINT]})
ANY_TAINT = [{"operator": "Exists"}]
GPU_POOL = pool("general", one_of(FAMILY, "g5"), template={"taints": [{"key": GPU, "effect": "NoSchedule"}]})


def trainer(resource=GPU):
    made = workload("trainer")
    made["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {resource: 1}
    return made


def daemon(name, **pod):
    return workload(name, cpu="10m", kind="DaemonSet", **pod)


def starting_node(since, taints=(), **requests):
    """A registered node of the input that is not initialized. The run starts at midnight."""
    made = claim("n1", conditions=(), startupTaints=[TAINT], resources={"requests": requests})
    labels = made["metadata"]["labels"] | {"karpenter.sh/registered": "true"}
    created = {"creationTimestamp": f"2026-01-04T{since}:00Z"}
    return [made, node("n1", 2, labels=labels, metadata=created, taints=list(taints))]


def test_a_node_that_starts_well_is_initialized():
    story = run(WITH_STARTUP_TAINT, workload(), daemon("cilium", tolerations=ANY_TAINT))
    assert (story.verdict, len(story.of("NodeInitialized"))) == ("converged", 1)


def test_a_daemon_set_that_only_shares_a_company_name_with_the_taint_is_not_its_agent():
    assert run(WITH_STARTUP_TAINT, workload(), daemon("example-logger")).verdict == "converged"


EBS_TAINT = {"key": "ebs.csi.aws.com/agent-not-ready", "effect": "NoSchedule"}
OWN_TAINT = {"key": "example.com/node-setup", "effect": "NoSchedule"}


def tolerating(*taints):
    return [{"key": taint["key"], "operator": "Exists"} for taint in taints]


def with_container(made, **fields):
    made["spec"]["template"]["spec"]["containers"][0] |= fields
    return made


@pytest.mark.parametrize(
    ("taints", "others", "blamed"),
    [
        ([TAINT], [daemon("cilium"), daemon("cilium-envoy", tolerations=ANY_TAINT)], "tolerations"),
        ([TAINT], [daemon("cilium", tolerations=ANY_TAINT, nodeSelector={NODE_POOL: "other"})], "nodeSelector"),
        ([TAINT], [daemon("cilium", tolerations=ANY_TAINT, nodeSelector={"set-by-an-operator": "x"})], None),
        ([TAINT], [daemon("kube-proxy")], None),
        ([TAINT], [daemon("kube-proxy"), node(cpu=0)], "startupTaints"),
        ([OWN_TAINT], [daemon("kube-proxy"), node(cpu=0)], None),
        ([OWN_TAINT], [daemon("setup-logs")], "tolerations"),
        ([OWN_TAINT], [daemon("setup-logs"), claim("n1", startupTaints=[OWN_TAINT]), node("n1", cpu=0)], None),
        ([OWN_TAINT], [daemon("setup-logs"), daemon("bootstrap", tolerations=tolerating(OWN_TAINT))], None),
        (
            [TAINT, EBS_TAINT],
            [daemon("cilium", tolerations=tolerating(TAINT)), daemon("ebs", tolerations=tolerating(EBS_TAINT))],
            "tolerations",
        ),
        (
            [TAINT, EBS_TAINT],
            [daemon("cilium", tolerations=ANY_TAINT), daemon("ebs", tolerations=tolerating(EBS_TAINT))],
            None,
        ),
    ],
)
def test_a_startup_taint_stays_only_if_no_agent_can_remove_it(taints, others, blamed):
    findings = sim.run(load(pool(template={"startupTaints": taints}), workload(), *others)).summary["findings"]
    fields = [one["field"].rpartition(".")[2] for one in findings if one["code"] == "never-initialized"]
    assert fields == ([blamed] if blamed else [])


def test_a_node_that_keeps_its_startup_taint_is_neither_replaced_nor_removed():
    story = run(WITH_STARTUP_TAINT, workload(), timeline=[{"neverInitialize": {}}], duration="3h")
    assert (story.verdict, story.launched(), story.of("NodeDeleting")) == ("stuck", ["small"], [])
    assert story.values("StartupStalled", "reason") == [f"has the taint {TAINT['key']}:NoSchedule"]


@pytest.mark.parametrize(
    "cure", [{"taint": {"remove": [TAINT["key"]]}}, {"apply": [daemon("cilium", tolerations=ANY_TAINT)]}]
)
def test_an_agent_that_does_not_tolerate_its_taint_stalls_the_node_until_that_is_cured(cure):
    story = run(WITH_STARTUP_TAINT, workload(), daemon("cilium"), timeline=[{"at": "10m", **cure}])
    assert (story.verdict, len(story.of("StartupStalled"))) == ("converged", 1)
    assert 600 <= story.times("NodeInitialized")[0] < 620


@pytest.mark.parametrize("lack", [{"taints": [TAINT]}, {GPU: 1}])
@pytest.mark.parametrize(("since", "initialized"), [("23:58", True), ("18:00", False)])
def test_a_node_of_the_input_finishes_starting_only_if_it_is_young(lack, since, initialized):
    story = run(pool(consolidateAfter="Never"), starting_node(since, **lack))
    assert (story.cluster.nodes["n1"].initialized, story.cluster.nodes["n1"].stalled) == (initialized, not initialized)


def test_a_stalled_node_with_no_pod_waiting_is_still_a_finding():
    (finding,) = sim.run(load(pool(), starting_node("18:00", [TAINT]))).summary["findings"]
    assert (finding["code"], finding["field"]) == ("never-initialized", "spec.template.spec.startupTaints")


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ([], "converged"),
        ([daemon("fluent-bit")], "converged"),
        ([daemon("nvidia-device-plugin", tolerations=ANY_TAINT)], "converged"),
        ([daemon("nvidia-device-plugin")], "stuck"),
        ([with_container(daemon("nvdp"), image="nvcr.io/nvidia/k8s-device-plugin:v0.17.0")], "stuck"),
        ([daemon("kube-proxy", tolerations=ANY_TAINT), node(cpu=1)], "stuck"),
        ([daemon("kube-proxy", tolerations=ANY_TAINT), daemon("gpu-operator-worker"), node(cpu=1)], "converged"),
        ([scenario({"neverInitialize": {"resource": GPU}})], "stuck"),
        ([scenario({"neverInitialize": {"resource": "amd.com/gpu"}})], "converged"),
    ],
)
def test_a_gpu_is_advertised_unless_the_input_shows_otherwise(others, verdict):
    story = Story(sim.load(GPU_POOL, trainer(), *others))
    assert (story.verdict, len(story.launched()), story.problems) == (verdict, 1, [])


def test_the_finding_names_a_plugin_that_is_kept_off_the_node():
    (finding,) = sim.run(sim.load(GPU_POOL, trainer(), daemon("nvidia-device-plugin"))).summary["findings"]
    assert (finding["object"], finding["field"]) == (
        "daemonset/default/nvidia-device-plugin",
        "spec.template.spec.tolerations",
    )


@pytest.mark.parametrize(
    ("daemon_sets", "codes"),
    [([], []), (["kube-proxy"], ["never-initialized"]), (["kube-proxy", "smarter-device-manager"], [])],
)
def test_a_device_that_only_an_overlay_promises_needs_a_plugin(daemon_sets, codes):
    spec = {"requirements": [], "capacity": {"example.com/fuse": 4}}
    overlay = manifest("karpenter.sh/v1alpha1", "NodeOverlay", "fuse", spec=spec)
    gate = scenario(karpenter={"featureGates": {"NodeOverlay": True}})
    daemons = [daemon(name, tolerations=ANY_TAINT) for name in daemon_sets]
    findings = sim.run(sim.load(pool(), overlay, gate, trainer("example.com/fuse"), *daemons)).summary["findings"]
    assert [finding["code"] for finding in findings] == codes
    assert all("NodeOverlay" in finding["advice"] for finding in findings)


@pytest.mark.parametrize(("enabled", "verdict"), [("true", "converged"), ("false", "stuck")])
def test_a_pod_interface_needs_the_setting_of_the_cni(enabled, verdict):
    cni = with_container(daemon("aws-node"), env=[{"name": "ENABLE_POD_ENI", "value": enabled}])
    assert sim.run(sim.load(pool(), cni, trainer("vpc.amazonaws.com/pod-eni"))).verdict == verdict


def test_a_plugin_is_known_by_its_mount_and_no_private_word_is_kept():
    volumes = [{"name": "plugins", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}]
    agent = with_container(daemon("hardware", volumes=volumes), image="acme.example/secret-project:1")
    (read,) = (one for one in sim.load(agent).initial.objects if one.key.startswith("daemonset/"))
    assert read.agent_words == ("device", "plugin")


@pytest.mark.parametrize("suffix", ["", ":v1-amd", "@sha256:abc"])
def test_a_plugin_is_known_by_its_image_in_a_registry_with_a_port(suffix):
    agent = with_container(daemon("hardware"), image=f"mirror.example:5000/nvidia/k8s-device-plugin{suffix}")
    (read,) = (one for one in sim.load(agent).initial.objects if one.key.startswith("daemonset/"))
    assert read.agent_words == ("device", "nvidia", "plugin")
