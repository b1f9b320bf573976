"""Histories that hold only a part of what was asked for, nothing at all, or another cluster's records."""

import json

import pytest

import sim
from sim.importing import import_files
from sim.inputs import load
from sim.model.timeline import Interrupt
from sim.model.units import DOLLAR
from tests.support.histories import audit, matrix, node, pod, scaling, stamp, watched

REPLY = matrix(({"deployment": "web"}, [(0, 2), (1, 2)]))
PAGE = {"events": [{"message": json.dumps(scaling(0, 3, 4))}]}
RESULTS = {"results": [[{"field": "@message", "value": json.dumps(scaling(0, 3, 4))}]], "status": "Complete"}
PRICE = {"AvailabilityZone": "us-east-1a", "InstanceType": "m5.large", "SpotPrice": "0.04", "Timestamp": stamp(0)}
TYPE = {
    "InstanceType": "m5.large",
    "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
    "VCpuInfo": {"DefaultVCpus": 2},
    "MemoryInfo": {"SizeInMiB": 8192},
    "NetworkInfo": {"MaximumNetworkInterfaces": 3, "Ipv4AddressesPerInterface": 10},
}
INCOMPLETE = {
    "`warnings`": {"warnings": ["store a.internal is down"]} | REPLY,
    "`isPartial`": REPLY | {"isPartial": True},
    "matched 48,211": RESULTS | {"statistics": {"recordsMatched": 48211.0}},
    "was Running": RESULTS | {"status": "Running"},
    "has a NextToken": PAGE | {"NextToken": "abc"},
    "later pages": {"SpotPriceHistory": [PRICE], "NextToken": "abc"},
    "pages are missing": {"InstanceTypes": [TYPE], "NextToken": "abc"},
    "without their bodies": [scaling(0, 3, 4), scaling(9, 4, 5) | {"level": "Metadata", "responseObject": None}],
}
COMPLETE = [
    [REPLY | {"isPartial": False, "warnings": ["PromQL info: metric might not be a counter"]}],
    [RESULTS | {"statistics": {"recordsMatched": 1.0}}],
    [PAGE | {"nextToken": "abc"}, PAGE],
    [{"SpotPriceHistory": [PRICE], "NextToken": ""}],
]


@pytest.mark.parametrize("sign", INCOMPLETE)
def test_an_incomplete_response_is_named_even_after_import(sign, deployment, write_lines, tmp_path):
    file = write_lines("saved.json", INCOMPLETE[sign])
    imported = import_files([file], tmp_path / "out.yaml", {})
    [sentence] = load(deployment(), imported.written[0]).incomplete
    assert sentence.startswith("saved.json is incomplete") and sign in sentence and "a.internal" not in sentence
    if "InstanceTypes" not in INCOMPLETE[sign]:
        loaded = load(deployment(), file)
        assert loaded.incomplete == (sentence,) and sentence in loaded.warnings


@pytest.mark.parametrize("pages", COMPLETE)
def test_a_complete_response_is_not(pages, deployment, write_lines):
    assert not load(deployment(), write_lines("all.json", *pages)).incomplete
    assert not load(deployment(), *(write_lines(f"{n}.json", page) for n, page in enumerate(pages))).incomplete


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,start,end,cpu\na,60,0,1\n", "pods that end before they start (1)"),
        (json.dumps(audit(0, "get", {"kind": "Pod"})), "reads (1)"),
        (json.dumps(matrix()), "it has no rows"),
        (json.dumps(scaling(0, 1, 2, name="other")), "none of its workloads (deployment/default/other)"),
        (json.dumps({"SpotPriceHistory": [PRICE | {"AvailabilityZone": "eu-west-1a"}]}), "--region"),
    ],
)
def test_a_trace_of_which_nothing_is_replayed_is_refused(content, cause, deployment, write, refusal):
    error = refusal(deployment(), write("trace.txt", content))
    assert error.file.endswith("trace.txt") and cause in error.cause


def test_a_refused_import_keeps_the_earlier_one(write, tmp_path):
    written = import_files([write("a.csv", "start,end,cpu\n0,60,1\n")], tmp_path / "out.yaml", {}).written
    before = [path.read_bytes() for path in written]
    with pytest.raises(sim.InputError, match="every row was dropped"):
        import_files([write("a.csv", "start,end,cpu\n60,0,1\n")], tmp_path / "out.yaml", {})
    assert [path.read_bytes() for path in written] == before


def test_import_accepts_an_empty_watch_file_beside_others(write, write_lines):
    pods, empty = write_lines("h/pods.json", *watched((pod("a", 0), 0, 60))), write("h/statefulsets.json", "")
    assert import_files([pods.parent], None, {}).figures["rows"] == 2
    with pytest.raises(sim.InputError, match="is empty"):
        import_files([empty], None, {})


def test_prices_in_yuan_are_imported_and_not_mixed_with_dollars(write_lines, tmp_path, deployment):
    terms = {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"CNY": "0.678"}}}}}}
    product = {"product": {"attributes": {"instanceType": "m5.large"}}, "terms": terms}
    types = {"InstanceTypes": [TYPE, TYPE | {"InstanceType": "c5.large"}]}
    imported = import_files(
        [write_lines("a.json", types, {"PriceList": [json.dumps(product)]})], tmp_path / "c.yaml", {}
    )
    assert imported.figures["dropped"] == {"types with no price": 1} and "CNY" in imported.notes.warnings.lines()[0]
    found = sim.run(load(tmp_path / "c.yaml", deployment(replicas=1)), db=None).to_dict()
    assert found["cost"]["hourly"] == 0.678 and any("read every $ as CNY" in line for line in found["warnings"])


def test_bare_metal_has_its_dedicated_price_and_other_types_do_not(write_lines, tmp_path):
    def product(name, family):
        terms = {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": "7"}}}}}}
        attributes = {"instanceType": name, "tenancy": "Dedicated"}
        return {"product": {"productFamily": family, "attributes": attributes}, "terms": terms}

    prices = [product("m5.metal", "Compute Instance (bare metal)"), product("m5.large", "Compute Instance")]
    file = write_lines("a.json", {"InstanceTypes": [TYPE, TYPE | {"InstanceType": "m5.metal"}]}, {"PriceList": prices})
    [catalog] = load(import_files([file], tmp_path / "c.yaml", {}).written[0], pod("p", 0)).catalogs
    found = {kind.name: kind.offerings[0].price / DOLLAR for kind in catalog.instance_types}
    assert found == {"m5.large": 0.096, "m5.metal": 7}


def interruption(second, instance, region="us-east-1"):
    kind = {"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning"}
    return kind | {"time": stamp(second), "region": region, "detail": {"instance-id": instance}}


def interrupted_at(loaded):
    return [action.at_ms // 1000 for action in loaded.traces[0].actions() if isinstance(action, Interrupt)]


@pytest.mark.parametrize("source", ["audit", "prometheus"])
def test_a_history_of_nodes_shows_which_messages_are_ours(source, deployment, write_lines):
    provider = "aws:///us-east-1a/i-ours"
    ours = node("a", 0) | {"spec": {"providerID": provider}}
    nodes = {
        "audit": [audit(0, "create", ours), audit(600, "delete", ours)],
        "prometheus": [matrix(({"node": "a", "provider_id": provider}, [(minute, 1) for minute in range(11)]))],
    }
    messages = write_lines("spot.json", interruption(100, "i-theirs"), interruption(200, "i-ours"))
    assert interrupted_at(load(deployment(), write_lines("nodes.json", *nodes[source]), messages)) == [200]


def test_a_dump_excludes_other_regions_and_nodes_that_are_not_karpenters(deployment, write_lines):
    managed = node("a", 0) | {"spec": {"providerID": "aws:///us-east-1a/i-managed"}}
    managed["metadata"] |= {"uid": "1", "labels": {"topology.kubernetes.io/zone": "us-east-1a"}}
    messages = interruption(0, "i-managed"), interruption(100, "i-far", "eu-west-1"), interruption(200, "i-new")
    loaded = load(deployment(), managed, write_lines("spot.json", *messages))
    assert interrupted_at(loaded) == [200] and any("another cluster's" in line for line in loaded.warnings)


@pytest.mark.parametrize(
    ("page", "sign"),
    [
        ({"events": [], "searchedLogStreams": [], "NextToken": "abc"}, "has a NextToken"),
        ({"results": [], "statistics": {"recordsMatched": 0}, "status": "Running"}, "was Running"),
    ],
)
def test_a_page_with_no_records_can_still_show_that_some_are_missing(page, sign, deployment, write, refusal):
    empty = write("logs/1.json", json.dumps(page, indent=4))
    assert "response has no records" in refusal(empty).cause
    write("logs/2.json", json.dumps(scaling(0, 3, 4)))
    [sentence] = load(deployment(), empty.parent).incomplete
    assert sign in sentence
