"""Nodes that start badly or become unhealthy, for the random scenarios."""

import random

from tests.support.stories import manifest


def add_faults(manifests, spec):
    """Adds to both. It draws from a Random of its own, so that the other draws stay as they are."""
    chance = random.Random(f"faults {spec['seed']} {len(manifests)} {len(spec['timeline'])}")
    if chance.random() < 0.3:
        spec["karpenter"]["featureGates"]["NodeRepair"] = chance.random() < 0.7
        for second in chance.sample(range(0, 720, 20), chance.randint(1, 3)):
            spec["timeline"].append({"at": f"{second}s", **_fault(chance)})
    if chance.random() < 0.5:
        manifests += [_attach_limit(chance, one) for one in manifests if one["kind"] == "Node"]


def _fault(chance):
    nodes = {"count": chance.choice([1, 1, 3]), **chance.choice([{}, {}, {"for": "90s"}, {"for": "12m"}])}
    return chance.choice(
        [
            {"neverInitialize": {"count": chance.randint(1, 2)}},
            {"unhealthy": {"status": chance.choice(["False", "Unknown"]), **nodes}},
            {"unhealthy": {"condition": "AcceleratedHardwareReady", **nodes}},
            {"failStatusCheck": nodes},
        ]
    )


def _attach_limit(chance, node):
    drivers = [{"name": "ebs.csi.aws.com", "allocatable": {"count": chance.randint(1, 2)}}]
    return manifest("storage.k8s.io/v1", "CSINode", node["metadata"]["name"], spec={"drivers": drivers})
