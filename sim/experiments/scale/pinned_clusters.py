"""Small random clusters whose workloads spread over zones, but can use only some of the NodePools."""

from random import Random
from typing import NamedTuple

from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, ON_DEMAND, ZONE
from sim.model.plain import Json

PINNINGS = (
    "pinned by NodePool name",
    "pinned by a label that other pools lack",
    "kept out of other pools by taints",
    "pinned to an instance type that some zones lack",
    "not pinned, but a pool may list a zone with no subnet",
)
_BY_NAME, _BY_LABEL, _BY_TAINT, _BY_TYPE, _BY_SUBNET = PINNINGS
_ZONES = ("zone-a", "zone-b", "zone-c", "zone-d")
_NO_SUBNET = "zone-e"
_CPUS_AND_ZONES = {"small": (2, _ZONES), "large": (8, _ZONES), "rare": (4, _ZONES[:3])}
MOST_WORKLOADS = 3


class PinnedCluster(NamedTuple):
    """The manifests of one cluster, with its Scenario."""

    manifests: list[Json]
    usable_zones: dict[str, set[str]]
    """The zones in which each workload's pods can run."""


def pinned_cluster(pinning: str, pools: int, seed: int) -> PinnedCluster:
    """Each NodePool lists two or three of four zones. A workload may then scale or drift, or a zone may fail."""
    chance = Random(f"{pinning} {pools} {seed}")
    zones = {f"team-{number}": sorted(chance.sample(_ZONES, chance.randint(2, 3))) for number in range(pools)}
    teams = list(zones)[: chance.randint(1, MOST_WORKLOADS)]
    manifests = [
        _catalog(),
        *(_pool(chance, pinning, team, listed) for team, listed in zones.items()),
        *(_deployment(chance, pinning, team) for team in teams),
        *(_pdb(team) for team in teams if chance.random() < 0.3),
        _manifest(
            "karpsim/v1", "Scenario", "pinned", {"seed": seed, "settle": "1h", "timeline": _timeline(chance, teams)}
        ),
    ]
    offered = set(_CPUS_AND_ZONES["rare" if pinning == _BY_TYPE else "small"][1])
    of_any_pool = offered & {zone for listed in zones.values() for zone in listed}
    uses_any_pool = pinning in (_BY_TYPE, _BY_SUBNET)
    return PinnedCluster(manifests, {team: of_any_pool if uses_any_pool else set(zones[team]) for team in teams})


def _manifest(api_version: str, kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _catalog() -> Json:
    types = [
        {
            "name": name,
            "capacity": {"cpu": cpus, "memory": f"{4 * cpus}Gi", "pods": 30},
            "offerings": [{"zone": zone, "capacityType": ON_DEMAND, "price": cpus / 20} for zone in zones],
        }
        for name, (cpus, zones) in _CPUS_AND_ZONES.items()
    ]
    return _manifest("karpsim/v1", "InstanceCatalog", "three-types", {"instanceTypes": types})


def _pool(chance: Random, pinning: str, team: str, zones: list[str]) -> Json:
    listed = [*zones, _NO_SUBNET] if pinning == _BY_SUBNET and chance.random() < 0.25 else zones
    template = {
        "metadata": {"labels": {f"example.com/{team}": "true"}},
        "spec": {
            "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
            "requirements": [
                {"key": ZONE, "operator": "In", "values": listed},
                {"key": CAPACITY_TYPE, "operator": "In", "values": [ON_DEMAND]},
            ],
            "taints": [{"key": team, "effect": "NoSchedule"}] if pinning == _BY_TAINT else [],
        },
    }
    return _manifest(
        "karpenter.sh/v1", "NodePool", team, {"template": template, "disruption": {"consolidateAfter": "1m"}}
    )


def _deployment(chance: Random, pinning: str, team: str) -> Json:
    labels = {"app": team}
    spread = {
        "topologyKey": ZONE,
        "maxSkew": chance.choice([1, 1, 2]),
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": labels},
        "nodeTaintsPolicy": chance.choice(["Ignore", "Ignore", "Ignore", "Honor"]),
        "minDomains": chance.choice([1, 1, 1, 2]),
    }
    selectors = {
        _BY_NAME: {NODE_POOL: team},
        _BY_LABEL: {f"example.com/{team}": "true"},
        _BY_TYPE: {INSTANCE_TYPE: "rare"},
    }
    pod = {
        "containers": [{"name": "main", "image": team, "resources": {"requests": {"cpu": chance.randint(1, 3)}}}],
        "nodeSelector": selectors.get(pinning, {}),
        "tolerations": [{"key": team, "operator": "Exists"}],
        "topologySpreadConstraints": [spread],
    }
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": chance.randint(2, 8), "selector": {"matchLabels": labels}, "template": template}
    return _manifest("apps/v1", "Deployment", team, spec)


def _pdb(team: str) -> Json:
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": team}}}
    return _manifest("policy/v1", "PodDisruptionBudget", team, spec)


def _timeline(chance: Random, teams: list[str]) -> list[Json]:
    actions: list[Json] = [
        {"outage": {"zone": chance.choice(_ZONES), "for": "5m"}},
        {"scale": {"target": f"deployment/{chance.choice(teams)}", "replicas": chance.randint(1, 10)}},
        {"drift": {"nodePool": chance.choice(teams)}},
    ]
    return [{"at": f"{chance.randint(3, 6)}m", **action} for action in actions if chance.random() < 0.4]
