"""NodeOverlays and EC2's launch errors for the random scenarios."""

import random

from tests.support.builders import CAPACITY, ZONE, A, B, one_of
from tests.support.stories import SIZES, TYPE, manifest

ERRORS = [
    "InsufficientFreeAddressesInSubnet",
    "AuthFailure.ServiceLinkedRoleCreationNotPermitted",
    "VcpuLimitExceeded",
    "RequestLimitExceeded",
]


def add_overlays(manifests, spec):
    """Adds to both. It draws from a Random of its own, so that the other draws stay as they are."""
    chance = random.Random(f"overlays {spec['seed']} {len(manifests)} {len(spec['timeline'])}")
    if chance.random() < 0.1:
        where = chance.choice([{"zone": A}, {"capacityType": "spot"}, {}])
        outage = where | {"for": chance.choice(["2m", "7m"]), "error": chance.choice(ERRORS)}
        spec["timeline"].append({"at": f"{chance.choice([0, 0, 5])}m", "outage": outage})
    if chance.random() < 0.25:
        spec["karpenter"]["featureGates"]["NodeOverlay"] = chance.random() < 0.9
        manifests += [_overlay(chance, name) for name in ("first", "second")[: chance.randint(1, 2)]]
        for minute in sorted(chance.sample(range(13), chance.randint(0, 2))):
            spec["timeline"].append({"at": f"{minute}m", "apply": [_overlay(chance, chance.choice(["first", "late"]))]})


def _overlay(chance, name):
    narrowed = [
        one_of(TYPE, chance.choice(list(SIZES))),
        one_of(ZONE, A, B),
        one_of(CAPACITY, chance.choice(["spot", "on-demand"])),
        one_of("karpenter.sh/nodepool", "general"),
    ]
    effects = [
        {"price": chance.choice(["0", "0.01", "2"])},
        {"priceAdjustment": chance.choice(["-70%", "+150%", "+0.05", "-0.05"])},
        {"capacity": {"hugepages-2Mi": "1Gi"}},
    ]
    spec = {"requirements": chance.sample(narrowed, chance.randint(0, 2)), "weight": chance.randint(1, 2)}
    return manifest("karpenter.sh/v1alpha1", "NodeOverlay", name, spec=spec | chance.choice(effects))
