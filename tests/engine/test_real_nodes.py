"""What a node really has: its memory, its volume attachments and its addresses."""

import pytest

import sim
from sim.live.redaction import redacted
from sim.model.units import MIB
from tests.support.builders import FAMILY, A, one_of, pool, scenario, workload
from tests.support.stories import TYPE, Story, managed, manifest, with_spec

EBS = "ebs.csi.aws.com"


def pool_of(*types, **fields):
    return pool("general", one_of(FAMILY, "m5"), one_of(TYPE, *types), **{"consolidateAfter": "Never"} | fields)


def node_class(**spec):
    terms = {f"{name}SelectorTerms": [{"tags": {"a": "b"}}] for name in ("subnet", "securityGroup")}
    spec = {"role": "node", "amiSelectorTerms": [{"alias": "al2023@latest"}], **terms, **spec}
    return manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec=spec)


def cordoned_m5_large(memory_mib=7577, name="n1"):
    """Karpenter estimates 7577Mi, of which 674Mi are reserved."""
    claim, node = managed(name, zone=A, unschedulable=True, taints=[{"key": "closed", "effect": "NoSchedule"}])
    for one in (claim, node):
        one["metadata"]["labels"] |= {TYPE: "m5.large", FAMILY: "m5"}
    node["status"]["capacity"]["memory"] = f"{memory_mib}Mi"
    node["status"]["allocatable"] = node["status"]["capacity"] | {"memory": f"{memory_mib - 674}Mi"}
    return [claim, node]


def needing(mib, replicas=1):
    made = workload(replicas=replicas, cpu="100m")
    made["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = f"{mib}Mi"
    return made


def play(*inputs):
    story = Story(sim.load(*inputs))
    assert story.problems == []
    return story


@pytest.mark.parametrize(
    ("real", "request_mib", "launched"),
    [(7577, 6900, "m5.large"), (7400, 6900, "m5.xlarge"), (7577, 7000, "m5.xlarge"), (7800, 7000, "m5.large")],
)
def test_karpenter_sizes_nodes_by_the_memory_that_it_has_learned(real, request_mib, launched):
    story = play(node_class(), pool_of("m5.large", "m5.xlarge"), *cordoned_m5_large(real), needing(request_mib))
    assert (story.launched(), story.verdict) == ([launched], "converged")


def test_the_least_memory_wins_even_if_it_equals_the_estimate():
    nodes = [*cordoned_m5_large(7577), *cordoned_m5_large(7800, "n2")]
    assert play(node_class(), pool_of("m5.large", "m5.xlarge"), *nodes, needing(7000)).launched() == ["m5.xlarge"]


def test_a_new_image_returns_karpenter_to_its_estimate_until_a_node_teaches_it_again():
    timeline = scenario({"at": "1m", "drift": {}}, {"at": "2m", "scale": {"target": "deployment/web", "replicas": 1}})
    inputs = [node_class(), pool_of("m5.large", "m5.xlarge"), *cordoned_m5_large(7400), needing(6900, 0), timeline]
    story = play(*inputs)
    learned = {"m5.large": 7400 * MIB}
    assert story.values("MemoryLearned", "capacities") == [learned, {}, learned]
    assert (story.launched()[0], story.launched()[-1], story.verdict) == ("m5.large", "m5.xlarge", "converged")
    findings = sim.run(sim.load(*inputs)).summary["findings"]
    assert ("misjudged-size", "cloud.vmMemoryOverhead") in [(one["code"], one["field"]) for one in findings]


def shards(replicas):
    storage = manifest(
        "storage.k8s.io/v1", "StorageClass", "gp3", provisioner=EBS, volumeBindingMode="WaitForFirstConsumer"
    )
    claims = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "gp3"}}]
    made = workload("db", replicas, "10m", "StatefulSet")
    return [storage, with_spec(made, podManagementPolicy="Parallel", volumeClaimTemplates=claims)]


def test_new_nodes_attach_as_many_volumes_as_the_csi_nodes_of_their_pool():
    drivers = [{"name": EBS, "allocatable": {"count": 4}}]
    csi_node = manifest("storage.k8s.io/v1", "CSINode", "n1", spec={"drivers": drivers})
    story = play(pool_of("m5.xlarge", "m5.large"), *cordoned_m5_large(), csi_node, *shards(10))
    assert sorted(story.placement().values()) == [0, 2, 4, 4]


def test_a_saving_that_an_attach_limit_rules_out_is_not_reported():
    findings = sim.run(sim.load(pool_of("m5.xlarge"), *shards(40))).summary["findings"]
    assert [finding["code"] for finding in findings] == ["attach-limit"]


def cni(**env):
    made = workload("aws-node", cpu="10m", kind="DaemonSet", hostNetwork=True, tolerations=[{"operator": "Exists"}])
    made["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": name, **(value if isinstance(value, dict) else {"value": value})} for name, value in env.items()
    ]
    return made


CROWDED = [node_class(kubelet={"maxPods": 110}), pool_of("m5.large"), workload(replicas=40, cpu="10m")]
CUSTOM = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"


@pytest.mark.parametrize(
    ("daemon_sets", "running"),
    [
        ([], 40),
        ([cni()], 27),
        ([cni(**{CUSTOM: "true"})], 18),
        ([cni(ENABLE_POD_ENI="true")], 18),
        ([cni(MAX_ENI="1")], 9),
        ([cni(ENABLE_PREFIX_DELEGATION="true")], 40),
        ([cni(ENABLE_IPv6="true")], 40),
        ([cni(ENABLE_PREFIX_DELEGATION={"valueFrom": {"configMapKeyRef": {"name": "cni", "key": "prefix"}}})], 40),
    ],
)
def test_only_as_many_pods_start_as_the_node_has_addresses(daemon_sets, running):
    pods = sim.run(sim.load(*CROWDED, *daemon_sets)).summary["pods"]
    assert (pods["running"], pods["pending"]) == (running, 40 - running)


def test_custom_networking_needs_a_reserved_interface():
    inputs = [node_class(), pool_of("m5.large"), workload(replicas=25, cpu="10m"), cni(**{CUSTOM: "true"})]
    (finding,) = sim.run(sim.load(*inputs)).summary["findings"]
    assert (finding["code"], finding["field"]) == ("no-pod-address", "cloud.reservedENIs")
    assert sim.run(sim.load(*inputs, set={"cloud.reservedENIs": 1})).summary["verdict"] == "converged"


def test_waiting_pods_start_when_prefix_delegation_is_turned_on():
    story = play(*CROWDED, cni(), scenario({"at": "10m", "apply": [cni(ENABLE_PREFIX_DELEGATION="true")]}))
    assert (len(story.of("PodAddressRefused")), story.verdict) == (13, "converged")


def test_a_waiting_pod_takes_the_address_of_one_that_ends():
    job = with_spec(workload("etl", cpu="10m", kind="Job"), parallelism=40, completions=40)
    story = play(*CROWDED[:2], job, cni())
    assert (len(story.of("PodAddressRefused")), len(story.of("PodSucceeded"))) == (13, 40)


def test_a_recording_keeps_the_settings_that_decide_addresses_and_no_others():
    recorded = redacted(cni(**{CUSTOM: "true", "TOKEN": "hunter2"}))
    assert "hunter2" not in str(recorded)
    assert sim.run(sim.load(*CROWDED, recorded)).summary["pods"]["running"] == 18
