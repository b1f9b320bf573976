"""The causes and cures of nodes that start badly, are misjudged, or never launch."""

import pytest

import sim
from sim.experiments.check.unmodelled_changes import unmodelled_between
from sim.experiments.mend import mend
from tests.support.builders import CAPACITY, causes, one_of, pool, scale, scenario, summary, workload
from tests.support.stories import manifest

TYPE = "node.kubernetes.io/instance-type"
FUSE = "example.com/fuse"
NO_SPOT = {"outage": {"capacityType": "spot"}}


def requesting(resource, amount):
    made = workload()
    made["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {resource: amount}
    return made


def overlay(*requirements):
    spec = {"requirements": list(requirements), "capacity": {FUSE: 4}}
    return manifest("karpenter.sh/v1alpha1", "NodeOverlay", "fuse", spec=spec)


def node_class(alias="al2023@latest", **spec):
    return manifest(
        "karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec={"amiSelectorTerms": [{"alias": alias}], **spec}
    )


def shrinking(*timeline):
    """A large node that is left with one pod, in a pool that allows spot too."""
    both = pool("general", one_of(CAPACITY, "spot", "on-demand"), one_of(TYPE, "m6i.large", "m6i.2xlarge"))
    return both, workload(replicas=7), scenario(*timeline, scale("10m", "web", 1), duration="30m")


@pytest.mark.parametrize(
    ("overlays", "gate", "cause", "blamed"),
    [
        ([], False, "unknown-resource", "deployment/default/web"),
        ([overlay()], False, "feature-gate-off", "scenario"),
        ([overlay(one_of(TYPE, "none.large"))], True, "unknown-resource", "nodeoverlay/fuse"),
    ],
)
def test_a_resource_that_no_type_has_points_to_overlays(overlays, gate, cause, blamed):
    gates = scenario(karpenter={"featureGates": {"NodeOverlay": gate}})
    (finding,) = summary(pool(), requesting(FUSE, 1), gates, *overlays)["findings"]
    assert (finding["cause"], finding["object"]) == (cause, blamed)
    assert "NodeOverlay" in finding["advice"]


def test_a_replacement_that_is_held_to_spot_is_a_finding_only_while_it_fails():
    failing = ("failing-launch", "spot-only-replacement")
    assert failing in causes(summary(*shrinking(NO_SPOT)))
    assert failing not in causes(summary(*shrinking({"outage": {"capacityType": "spot", "for": "15m"}})))


@pytest.mark.parametrize(
    ("inputs", "description"),
    [
        (["startup-taint"], "tolerate"),
        (["too-few-addresses"], "maxPods"),
        (["time-sliced-gpus"], "NodeOverlay"),
        (["node-overlay"], "weight"),
        (shrinking(NO_SPOT), "on-demand"),
    ],
)
def test_mend_cures_it(inputs, description):
    assert description in mend(*inputs)["mends"][0]["description"]


def test_a_node_that_an_old_release_sizes_wrongly_says_which_release_fixes_it():
    raid = node_class("bottlerocket@latest", instanceStorePolicy="RAID0")
    with_store = pool("general", one_of("karpenter.k8s.aws/instance-family", "m5d"))
    found = summary(raid, with_store, requesting("ephemeral-storage", "50Gi"), **{"karpenter.version": "1.0"})
    assert [(one["field"], one["evidence"]["fixedIn"]) for one in found["findings"]] == [
        ("spec.instanceStorePolicy", "1.1")
    ]


def test_a_release_with_no_repair_is_not_told_to_turn_on_its_gate():
    unhealthy = scenario({"at": "10m", "unhealthy": {"condition": "KernelReady"}}, karpenter={"version": "1.0"})
    assert causes(summary(pool(), workload(), unhealthy)) == [("blocked-repair", "blocked-repair")]


@pytest.mark.parametrize(("version", "codes"), [("1.2", []), ("1.5", ["feature-gate-off"]), ("1.6", [])])
def test_reservations_need_their_gate(version, codes):
    reservation = {"id": "cr-1", "instanceType": "m6i.large", "availabilityZone": "us-east-1a"}
    reserved = node_class() | {"status": {"capacityReservations": [reservation | {"availableInstanceCount": 1}]}}
    found = summary(reserved, pool(), workload(), **{"karpenter.version": version})
    assert [one["code"] for one in found["findings"]] == codes


@pytest.mark.parametrize(("version", "codes"), [("1.4", ["not-in-release"]), ("1.5", [])])
def test_a_field_within_a_list_is_dropped_by_a_release_that_lacks_it(version, codes):
    disks = [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "50Gi", "volumeInitializationRate": 100}}]
    found = summary(node_class(blockDeviceMappings=disks), pool(), workload(), **{"karpenter.version": version})
    assert [one["code"] for one in found["findings"]] == codes


def test_the_change_to_huge_pages_is_listed_only_for_an_input_that_uses_them():
    def is_listed(one):
        return any("Huge" in change["effect"] for change in unmodelled_between("1.6", "1.7", sim.load(pool(), one)))

    assert (is_listed(requesting("hugepages-2Mi", "1Gi")), is_listed(workload())) == (True, False)
