"""Spot's feeds, discounts, imported catalogs, and Fargate."""

import json

import pytest

import sim
from sim.importing import import_files
from sim.inputs import load
from sim.model.units import DOLLAR

START = "2026-01-05T00:00:00Z"
ZONE = "us-east-1a"
M5 = {
    "InstanceType": "m5.large",
    "SupportedUsageClasses": ["on-demand", "spot"],
    "ProcessorInfo": {"SupportedArchitectures": ["x86_64"], "SustainedClockSpeedInGhz": 3.1},
    "VCpuInfo": {"DefaultVCpus": 2},
    "MemoryInfo": {"SizeInMiB": 8192},
    "NetworkInfo": {"MaximumNetworkInterfaces": 3, "Ipv4AddressesPerInterface": 10},
}


@pytest.fixture
def run(pool, deployment, scenario):
    """One pod on one spot m5.large, for a day."""
    wanted = {"karpenter.sh/capacity-type": "spot", "node.kubernetes.io/instance-type": "m5.large"}
    spot = pool(node={"requirements": [{"key": k, "operator": "In", "values": [v]} for k, v in wanted.items()]})
    base = spot, deployment(replicas=1), scenario(start=START, duration="24h", cloud={"zones": [ZONE]})
    return lambda *more, **changes: sim.run(load(*base, *more, set=changes), db=None).to_dict()


def price(at, dollars, **more):
    return {"AvailabilityZone": ZONE, "InstanceType": "m5.large", "SpotPrice": str(dollars), "Timestamp": at, **more}


def message(minute, detail_type, instance, **detail):
    time = f"2026-01-05T00:{minute}:00Z"
    return {
        "source": "aws.ec2",
        "detail-type": detail_type,
        "time": time,
        "detail": {"instance-id": instance, **detail},
    }


def test_a_discount_changes_the_bill_and_nothing_else(run):
    full, discounted = run(), run(**{"cloud.discount": "25%"})
    assert discounted["digest"] == full["digest"]
    assert discounted["cost"]["total"] == pytest.approx(0.75 * full["cost"]["total"], abs=1e-5)


def test_recorded_messages_interrupt_another_instance_once(run, write_lines):
    warning = message(10, "EC2 Spot Instance Interruption Warning", "i-1")
    ended = message(12, "EC2 Instance State-change Notification", "i-1", state="terminated")
    queue = {"Messages": [{"Body": json.dumps(event)} for event in (warning, warning, ended)]}
    summary = run(write_lines("messages.json", queue))
    assert (summary["disruptions"]["interrupted"], summary["nodes"]["launched"]) == (1, 2)
    assert any("repeated messages (1)" in line for line in summary["assumptions"])


def test_the_bill_follows_recorded_prices(run, write_lines):
    history = [price("2026-01-05T12:00:00Z", 0.03), price(START, 0.01), price(START, 9, ProductDescription="Windows")]
    cost = run(write_lines("prices.json", {"SpotPriceHistory": history}))["cost"]
    assert (cost["hourly"], cost["total"]) == (0.03, pytest.approx(12 * 0.01 + 12 * 0.03, abs=0.001))


def test_the_advisor_sets_each_types_discount_and_rate(run, write_lines):
    figures = {
        "us-east-1": {"Linux": {"m5.large": {"s": 90, "r": 1}}},
        "us-east-2": {"Linux": {"m5.large": {"s": 0, "r": 4}}},
    }
    feed = write_lines("advisor.json", {"spot_advisor": figures})
    assert [rate.interruptions_per_month for rate in load(feed).cloud.spot_rates] == [0.075]
    assert run(feed)["cost"]["hourly"] == pytest.approx(0.0096, rel=0.04)


def test_a_bad_feed_is_refused_with_its_line(write_lines, refusal):
    feed = {"spot_advisor": {"us-east-1": {"Linux": {"m5.large": {"s": 90, "r": 9}}}}}
    assert refusal(write_lines("advisor.json", feed)).line == 1


@pytest.mark.parametrize("name", ["catalog.yaml", "catalog.json"])
def test_a_catalog_from_the_aws_cli(name, write_lines, tmp_path, deployment):
    terms = {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": "0.1070000000"}}}}}}
    product = {"product": {"attributes": {"instanceType": "m5.large", "operatingSystem": "Linux"}}, "terms": terms}
    answers = [
        {"InstanceTypes": [M5, M5 | {"InstanceType": "m5.huge"}]},
        {"InstanceTypeOfferings": [{"InstanceType": "m5.large", "Location": ZONE}]},
        {"PriceList": [json.dumps(product)]},
        {"SpotPriceHistory": [price("2026-01-06T00:00:00Z", 0.04), price(START, 0.05)]},
    ]
    imported = import_files([write_lines(f"{n}.json", a) for n, a in enumerate(answers)], tmp_path / name, {})
    assert imported.figures["dropped"]["types that no zone offers"] == 1
    loaded = load(tmp_path / name, deployment(replicas=1))
    [kind] = loaded.catalogs[0].instance_types
    assert (kind.allocatable["cpu"], kind.allocatable["pods"]) == (1930, 29)
    assert {o.capacity_type: o.price / DOLLAR for o in kind.offerings} == {"on-demand": 0.107, "spot": 0.04}
    assert sim.run(loaded, db=None).to_dict()["cost"]["hourly"] == 0.107


def test_a_catalog_from_kwok(write_lines, tmp_path, deployment):
    place = {"karpenter.sh/capacity-type": "on-demand", "topology.kubernetes.io/zone": "test-zone-a"}
    offering = {"Price": 0.5, "Requirements": [{"key": key, "values": [value]} for key, value in place.items()]}
    kind = {"name": "c-4x-amd64-linux", "offerings": [offering], "resources": {"cpu": "4", "memory": "8Gi"}}
    import_files([write_lines("types.json", [kind])], tmp_path / "catalog.yaml", {})
    assert sim.run(load(tmp_path / "catalog.yaml", deployment()), db=None).to_dict()["cost"]["hourly"] == 0.5


def test_bad_input_leaves_no_file_behind(write, tmp_path):
    with pytest.raises(sim.InputError):
        import_files([write("pods.csv", "start,cpu\n1,1\n2,many\n")], tmp_path / "out.yaml", {})
    assert [file.name for file in tmp_path.iterdir()] == ["pods.csv"]


def test_fargate_pods_stay_and_get_no_nodes(deployment, pool, scenario):
    web, size = deployment(replicas=1), {"cpu": "2", "pods": "1"}
    labels = {"eks.amazonaws.com/compute-type": "fargate"}
    node = {"kind": "Node", "metadata": {"name": "fargate-1", "labels": labels}, "status": {"capacity": size}}
    metadata = {"name": "web-abc-1", "ownerReferences": [{"kind": "ReplicaSet", "name": "web-abc"}]}
    spec = web["spec"]["template"]["spec"] | {"nodeName": "fargate-1"}
    pod = {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}
    timeline = [{"at": "1m", "scale": {"target": "deployment/web", "replicas": 5}}]
    loaded = load(pool(), web, node, pod, deployment(cpu="2", replicas=2), scenario(timeline=timeline))
    summary = sim.run(loaded, db=None).to_dict()
    assert (summary["pods"]["running"], summary["pods"]["created"], summary["nodes"]["launched"]) == (1, 1, 0)
    assert any("Fargate" in line for line in summary["assumptions"]) and not summary["warnings"][1:]


def node_class(**spec):
    return {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": spec}


def test_selectors_whose_result_is_not_known_are_reported():
    before, after = (node_class(subnetSelectorTerms=[{"tags": {"tier": name}}]) for name in ("a", "b"))
    assert "subnetSelectorTerms" in " ".join(load(before, after).assumptions)
    assert "subnetSelectorTerms" not in " ".join(load(before, before).assumptions)


@pytest.mark.parametrize(
    "spec",
    [
        {"amiFamily": "Debian"},
        {"amiSelectorTerms": [{"alias": "debian@latest"}]},
        *({"kubelet": {"evictionHard": {"memory.available": text}}} for text in ("lots", "5 %", "150%", "-1Mi", None)),
    ],
)
def test_what_the_catalog_cannot_use_is_refused(spec, refusal):
    refusal(node_class(**spec))
