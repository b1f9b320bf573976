"""NodeOverlays in a whole run. The recordings of the AWS provider cover how they match and combine."""

import pytest

import sim
from sim.shipped import folder
from tests.support.builders import CAPACITY, one_of, pool, scenario, summary, workload
from tests.support.stories import TYPE, catalog, manifest

POOL = pool("general", one_of(CAPACITY, "on-demand"))
GATE = {"karpenter": {"featureGates": {"NodeOverlay": True}}}


def overlay(name="cheap", **spec):
    spec = {"requirements": [one_of(TYPE, "large")]} | spec
    return manifest("karpenter.sh/v1alpha1", "NodeOverlay", name, spec=spec)


def test_an_overlay_changes_the_choice_but_not_the_bill():
    assert summary(catalog(), POOL, workload(), overlay(price="0.01"), scenario(**GATE))["cost"]["hourly"] == 0.32


def test_deleting_an_overlay_reopens_consolidation():
    later = scenario({"at": "10m", "delete": {"target": "nodeoverlay/cheap"}}, **GATE)
    assert summary(catalog(), POOL, workload(), overlay(price="0.01"), later)["cost"]["hourly"] == 0.1


def test_with_the_gate_off_it_does_nothing_and_gets_a_finding():
    found = summary(catalog(), POOL, workload(), overlay(price="0.01"))
    assert (found["cost"]["hourly"], [one["code"] for one in found["findings"]]) == (0.1, ["feature-gate-off"])


def test_a_restricted_resource_gets_a_finding():
    [finding] = summary(catalog(), POOL, overlay(capacity={"memory": "1Gi"}), scenario(**GATE))["findings"]
    assert (finding["code"], finding["field"]) == ("ignored-overlay", "spec.capacity")


@pytest.mark.parametrize(
    "spec",
    [
        {"price": "-1"},
        {"priceAdjustment": "10%"},
        {"priceAdjustment": 0.1},
        {"priceAdjustment": "-101%"},
        {"price": "1", "priceAdjustment": "+1"},
        {"priceAdjustement": "+1"},
    ],
)
def test_a_price_that_the_api_server_would_refuse_is_refused(spec):
    with pytest.raises(sim.InputError, match=r"spec\.price"):
        sim.load(overlay(**spec))


def test_the_commands_show_what_an_overlay_does(karpsim):
    karpsim("run", folder("scenarios") / "node-overlay.yaml")
    node = karpsim("state", "--json").json["nodes"][0]
    assert (node["instanceType"], node["price"]) == ("m5.xlarge", 0.192)
    assert "NodeOverlay savings-plan" in karpsim("explain", f"node/{node['name']}").out
    assert "m5.xlarge" in karpsim("explain", "nodeoverlay/savings-plan").out
    assert "same weight" in " ".join(karpsim("explain", "nodeoverlay/licence").out.split())
    assert "priceAdjustment" in karpsim("state", "-o", "yaml").out
