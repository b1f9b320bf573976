"""One decision of Karpenter's on a small cluster, as short literal values.

The catalog has three instance types, in three zones: small (2 CPUs, $0.10), medium (4, $0.18) and large (8, $0.32).
"""

import sim
from tests.support.builders import PROTECTED, pool
from tests.support.stories import load, managed, pod

UNSCHEDULABLE = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
CONSOLIDATABLE = ("Initialized", "Consolidatable")
DRIFTED = ("Initialized", "Drifted")


def pending(name, cpu=1, **spec):
    return pod(name, cpu=cpu, **spec) | {"status": UNSCHEDULABLE}


def running(name, *cpus, size="small", conditions=CONSOLIDATABLE, protected=False, **on_node):
    """One of Karpenter's nodes, with a pod of each size."""
    metadata = {"annotations": PROTECTED} if protected else None
    pods = [pod(f"web-{name}-{number}", name, cpu, "Thing", metadata) for number, cpu in enumerate(cpus)]
    return [*managed(name, size, conditions=conditions, **on_node), *pods]


def unlimited_pool(*requirements, **disruption):
    return pool("general", *requirements, **{"budgets": [{"nodes": "100%"}]} | disruption)


def _plan(part, inputs, settings):
    return sim.plan(load(*inputs, **settings), expand=False).to_dict()[part]


def _short(key):
    return key.removeprefix("default/")


class Provisioned:
    """The outcome of one provisioning pass."""

    def __init__(self, *inputs, **settings):
        plan = _plan("provision", inputs, settings)
        self._claims = plan["nodeClaims"]
        self.claims = [(list(map(_short, claim["pods"])), claim["instanceTypes"]) for claim in self._claims]
        self.pools = [claim["nodePool"] for claim in self._claims]
        self.existing = {_short(key): node for key, node in plan["existing"].items()}
        self.failures = {_short(key): reason for key, reason in plan["unschedulable"].items()}

    def values_of(self, key):
        """The values that each NodeClaim allows for a label."""
        return [next(one["values"] for one in claim["requirements"] if one["key"] == key) for claim in self._claims]


class Disrupted:
    """The outcome of one disruption pass. `command` is its reason, its nodes and each replacement's instance types."""

    def __init__(self, *inputs, **settings):
        plan = _plan("disrupt", inputs, settings)
        self.blocked, self.command = plan["blocked"], None
        for found in plan["commands"]:
            replacements = [claim["instanceTypes"] for claim in found["replacements"]]
            self.command = (found["reason"], sorted(found["nodes"]), replacements)
