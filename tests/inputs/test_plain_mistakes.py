"""Mistakes that a cluster would accept in silence get a warning."""

import pytest

import sim


def warnings_of(*inputs, **options):
    return sim.run(sim.load(*inputs, **options)).to_dict()["warnings"]


@pytest.mark.parametrize(("memory", "warned"), [("512m", True), ("512", True), ("512Mi", False), ("0", False)])
def test_memory_in_the_wrong_unit(memory, warned, deployment):
    change = {"deployment/web:spec.template.spec.containers[0].resources.requests.memory": memory}
    assert any("under 1Mi of memory" in line for line in warnings_of(deployment(), set=change)) == warned


@pytest.mark.parametrize("key", ["kubernetes.io/arch", "node.kubernetes.io/instance-type"])
def test_a_pool_that_matches_nothing_beside_one_that_works(key, pool, deployment):
    unlaunchable = pool("unlaunchable", node={"requirements": [{"key": key, "operator": "In", "values": ["none"]}]})
    [warning] = warnings_of(pool(), unlaunchable, deployment())
    assert warning.startswith("nodepool/unlaunchable matches no instance type")


def test_an_outage_of_no_instance_type(deployment, scenario):
    timeline = [{"outage": {"instanceType": name}} for name in ("m5.large", "m5.huge")]
    [warning] = warnings_of(deployment(), scenario(timeline=timeline))
    assert warning.startswith("m5.huge is no instance type")
