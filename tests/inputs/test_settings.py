"""A Scenario's settings, `--set`, and what Karpenter's own manifests give."""

from datetime import UTC, datetime

import pytest

from sim.inputs import load, parse_assignments
from sim.model.errors import InputError
from sim.model.scenario import Expectation


def test_settings(scenario):
    loaded = load(
        scenario(
            seed=4,
            start="2026-01-05T00:00:00Z",
            duration="1d2h",
            karpenter={"topologyDomains": "reachable", "featureGates": {"SpotToSpotConsolidation": True}},
            cloud={"zones": ["a", "b"], "spot": {"discount": "55%"}},
            timing={"register": "1s..2s", "launch": "3s"},
            expect={"verdict": "stuck", "pods": {"pending": 0}, "cost.hourly": "<= 2", "findings": []},
        )
    )
    assert (loaded.name, loaded.seed, loaded.start_ms, loaded.duration_ms) == ("test", 4, 1767571200000, 93_600_000)
    assert (loaded.karpenter.topology_domains, loaded.karpenter.spot_to_spot) == ("reachable", True)
    assert (loaded.cloud.zones, loaded.cloud.spot_discount) == (("a", "b"), 0.55)
    assert (loaded.timing.register, loaded.timing.launch) == ((1000, 2000), (3000, 3000))
    wanted = {"verdict": "stuck", "pods.pending": "0", "cost.hourly": "<= 2", "findings": ()}
    assert loaded.expect == tuple(Expectation(*pair) for pair in wanted.items())


def test_without_a_dump_the_run_starts_on_monday(pool):
    start = datetime.fromtimestamp(load(pool()).start_ms / 1000, UTC)
    assert (start.weekday(), start.hour, start.minute) == (0, 0, 0)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"karpenter": {"topologyDomain": "reachable"}}, "did you mean topologyDomains?"),
        ({"domainLookup": "scan"}, "did you mean karpenter.domainLookup?"),
        ({"karpenter": {"domainLookup": "scann"}}, "did you mean scan?"),
        ({"karpenter": {"version": 1.10}}, "quotes"),
        ({"duration": 5}, "not a duration"),
        ({"timing": {"ready": "9s..1s"}}, "shorter end first"),
        ({"cloud": {"spot": {"discount": 60}}}, "must be a share"),
    ],
)
def test_bad_settings(spec, cause, scenario, refusal):
    assert cause in refusal(scenario(**spec)).cause


def test_set_changes_the_scenario_and_objects(scenario, pool, deployment):
    assignments = [
        "karpenter.version=1.10",
        "cloud.zones=[a, b]",
        "timeline[0].at=2m",
        "expect.pods.pending=<=3",
        "nodepool/*:spec.disruption.consolidateAfter=5m",
        "nodepool/a:spec.limits.nvidia.com/gpu=4",
        "deploy/web:spec.template.spec.containers.0.resources.requests.cpu=0.5",
    ]
    timeline = [{"at": "1m", "drift": {}}]
    loaded = load(scenario(timeline=timeline), pool("a"), pool("b"), deployment(), set=parse_assignments(assignments))
    _, a, b, web = loaded.initial.objects
    assert (loaded.karpenter.version, loaded.cloud.zones, loaded.timeline[0].at_ms) == ("1.10", ("a", "b"), 120_000)
    assert loaded.expect == (Expectation("pods.pending", "<=3"),)
    assert (a.consolidate_after_ms, b.consolidate_after_ms, a.limits) == (300_000, 300_000, {"nvidia.com/gpu": 4})
    assert web.template.requests["cpu"] == 500


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("sead", "did you mean seed?"),
        ("karpenter.domainLookup", "must be one of"),
        ("nodepool/genral:spec.weight", "did you mean nodepool/general?"),
        ("nodepool/general:spec.wieght", "did you mean weight?"),
        ("nodepool/general:metadata.name", "cannot be changed"),
        ("nodepool/general.spec.weight", "colon"),
    ],
)
def test_a_bad_set_is_blamed_on_the_option(path, cause, refusal, write, pool, scenario):
    error = refusal(write("a.yaml", pool(), scenario(karpenter={})), set={path: "5"})
    assert (error.file, error.line) == (f"--set {path}", None)
    assert cause in error.cause


def test_an_assignment_needs_an_equals_sign():
    with pytest.raises(InputError):
        parse_assignments(["seed"])


def test_karpenters_deployment_gives_its_settings_and_version(deployment):
    karpenter = deployment("karpenter")
    karpenter["spec"]["template"]["spec"]["containers"][0] |= {
        "image": "public.ecr.aws/karpenter/controller:1.0.8@sha256:abc",
        "env": [
            {"name": "BATCH_MAX_DURATION", "value": "30s"},
            {"name": "FEATURE_GATES", "value": "SpotToSpotConsolidation=true,NodeRepair=true"},
        ],
    }
    loaded = load(karpenter, set={"karpenter.domainLookup": "node-first"})
    settings = loaded.karpenter
    assert (settings.version, settings.batch_max_ms, settings.spot_to_spot) == ("1.0.8", 30_000, True)
    assert (settings.interruption_lookup, settings.domain_lookup) == ("list", "node-first")
    assert "deployment/default/karpenter" not in [o.key for o in loaded.initial.objects]


def test_so_do_its_helm_values():
    settings = {"clusterName": "${NAME}", "vmMemoryOverheadPercent": 0.06, "featureGates": {"reservedCapacity": False}}
    loaded = load({"settings": settings, "controller": {"image": {"tag": "1.8.2"}}})
    assert (loaded.karpenter.version, loaded.karpenter.reserved_capacity) == ("1.8.2", False)
    assert loaded.cloud.vm_memory_overhead == 0.06


def test_zones_that_a_catalog_offers_beyond_the_scenarios_are_named(pool):
    offerings = [{"zone": zone, "capacityType": "spot", "price": 1} for zone in ("east", "west")]
    types = [{"name": "one", "capacity": {"cpu": 1}, "offerings": offerings}]
    catalog = {"apiVersion": "karpsim/v1", "kind": "InstanceCatalog", "metadata": {"name": "own"}}
    catalog["spec"] = {"instanceTypes": types}
    (warning,) = load(pool(), catalog, set={"cloud.zones": ["east"]}).warnings
    assert warning.endswith("may also launch in: west")
    assert load(pool(), catalog).warnings == ()


def test_zones_come_from_nodes_then_pools_then_the_default(pool):
    key = "topology.kubernetes.io/zone"
    pinned = pool(node={"requirements": [{"key": key, "operator": "In", "values": ["eu-west-1b", "made-up"]}]})
    node = {"kind": "Node", "metadata": {"name": "a", "labels": {key: "us-west-2a"}}}
    assert load(pinned, node).cloud.zones == ("us-west-2a",)
    assert load(pinned).cloud.zones == ("eu-west-1b",)
    assert load(pool()).cloud.zones == ("us-east-1a", "us-east-1b", "us-east-1c")
