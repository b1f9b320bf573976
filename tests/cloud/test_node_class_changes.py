"""Drift and launches where the recordings of the AWS provider do not reach."""

import json

import pytest

import sim
from sim.analysis.catalog import list_types
from sim.live.redaction import redacted
from tests.support.builders import CAPACITY, FAMILY, A, B, apart, one_of, pool, scenario, workload
from tests.support.stories import manifest

AMD64 = [one_of("kubernetes.io/arch", "amd64")]
STATUS = {
    "amis": [{"id": "ami-1", "name": "amazon-eks-node-al2023-x86_64-1.33-v20260101", "requirements": AMD64}],
    "subnets": [{"id": "subnet-a", "zone": A}, {"id": "subnet-b", "zone": B}],
    "securityGroups": [{"id": "sg-1"}],
}
TAGGED = {"tags": {"cluster": "demo"}}
POOL = pool("general", one_of(CAPACITY, "on-demand", "reserved"), one_of(FAMILY, "m5"))
EITHER_ARCH = pool("general", one_of(FAMILY, "m5", "m6g"))


def node_class(status=STATUS, **changes):
    spec = {
        "amiSelectorTerms": [{"alias": "al2023@v20260101"}],
        "subnetSelectorTerms": [TAGGED],
        "securityGroupSelectorTerms": [TAGGED],
    }
    return manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec=spec | changes, status=status)


def run(*inputs, timeline=(), **spec):
    return sim.run(sim.load(*inputs, scenario(*timeline, **spec)), db=None)


def payloads(result, kind):
    return [json.loads(record.payload) for record in result.records() if record.kind == kind]


@pytest.mark.parametrize("status", [{}, STATUS], ids=["manifest", "edited dump"])
@pytest.mark.parametrize(
    ("change", "reason", "is_assumed"),
    [
        ({}, None, False),
        ({"amiSelectorTerms": [{"alias": "al2023@latest"}]}, "AMIDrift", True),
        ({"amiSelectorTerms": [{"alias": "al2023@v2026010"}]}, "AMIDrift", True),
        ({"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-1"}]}, None, False),
        ({"subnetSelectorTerms": [{"tags": {"cluster": "other"}}]}, "SubnetDrift", True),
        ({"subnetSelectorTerms": [TAGGED, {"id": "subnet-c"}]}, None, False),
        ({"securityGroupSelectorTerms": [TAGGED, {"id": "sg-1"}]}, None, False),
        ({"securityGroupSelectorTerms": [TAGGED, {"name": "more"}]}, "SecurityGroupDrift", True),
    ],
)
def test_a_launched_node_drifts_once_if_its_class_may_no_longer_select_what_it_has(status, change, reason, is_assumed):
    timeline = [{"at": "5m", "apply": [node_class(status, **change)]}]
    result = run(node_class(), POOL, workload(), timeline=timeline)
    assert [event["reason"] for event in payloads(result, "NodeDrifted")] == ([reason] if reason else [])
    assert any("does not show" in line for line in result.summary["assumptions"]) == is_assumed
    assert result.verdict == "converged"


def test_a_recording_of_a_class_reads_as_the_class_does():
    interfaces = [{"networkCardIndex": 0, "deviceIndex": n, "interfaceType": "interface"} for n in (1, 0)]
    whole = node_class(userData="secret", tags={"empty": ""}, networkInterfaces=interfaces, detailedMonitoring=False)
    assert sim.load(redacted(whole)).initial.objects == sim.load(whole).initial.objects


def test_reservations_that_a_manifest_selects_by_tag_come_from_the_described_ones():
    common = {"InstanceType": "m5.large", "AvailabilityZone": A, "AvailableInstanceCount": 1, "State": "active"}
    described = [
        common | {"CapacityReservationId": f"cr-{team}", "Tags": [{"Key": "team", "Value": team}]} for team in "ab"
    ]
    selecting = node_class({}, capacityReservationSelectorTerms=[{"tags": {"team": "b"}}])
    result = run(selecting, {"CapacityReservations": described}, POOL, workload(replicas=2, **apart()))
    assert sorted(event.get("reservation", "") for event in payloads(result, "InstanceLaunched")) == ["", "cr-b"]


def test_a_pod_that_no_image_suits_is_stuck_on_the_image_selector():
    result = run(node_class(), EITHER_ARCH, workload(nodeSelector={"kubernetes.io/arch": "arm64"}), settle="30m")
    [finding] = result.summary["findings"]
    assert (result.verdict, finding["cause"], finding["field"]) == ("stuck", "no-image", "spec.amiSelectorTerms")


def test_a_cheaper_replacement_that_no_image_suits_gets_a_finding():
    findings = run(node_class(), EITHER_ARCH, workload(), duration="4m").summary["findings"]
    assert ("failing-launch", "no-image") in [(one["code"], one["cause"]) for one in findings]


def test_another_error_keeps_the_claim_until_it_launches():
    timeline = [{"at": "0s", "outage": {"error": "RequestLimitExceeded", "for": "2m"}}]
    result = run(node_class(), POOL, workload(), timeline=timeline)
    assert (result.verdict, len(payloads(result, "NodeClaimCreated"))) == ("converged", 1)


def test_a_lasting_error_is_named():
    timeline = [{"at": "0s", "outage": {"error": "UnauthorizedOperation"}}]
    [finding] = run(node_class(), POOL, workload(), timeline=timeline, settle="30m").summary["findings"]
    assert finding["evidence"]["errors"] == ["UnauthorizedOperation"]


def test_a_zone_that_loses_its_subnet_no_longer_sets_the_listed_price():
    narrowed = node_class({"subnets": STATUS["subnets"][:1]})
    wide, narrow = (
        list_types(sim.load(one, POOL, scenario(cloud={"zones": zones}))).instance_types
        for one, zones in ((narrowed, [A, B]), (narrowed, [A]))
    )
    assert wide == narrow
