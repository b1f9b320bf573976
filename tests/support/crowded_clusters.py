"""Random clusters that keep disruption busy, with nodes starting and leaving."""

from tests.support.builders import (
    CAPACITY,
    HOSTNAME,
    PROTECTED,
    ZONE,
    A,
    B,
    affinity,
    apart,
    one_of,
    pdb,
    pool,
    scale,
    spread,
    workload,
)
from tests.support.stories import SIZES, TYPE, catalog, instance_type, load, node, reserved_offering, with_spec

APPS = [f"app{number}" for number in range(8)]


def node_terms(when, *expressions):
    term = {"matchExpressions": list(expressions)}
    terms = {"nodeSelectorTerms": [term]} if when == "required" else [{"weight": 1, "preference": term}]
    return {"affinity": {"nodeAffinity": {f"{when}DuringSchedulingIgnoredDuringExecution": terms}}}


def random_rules(chance, app):
    """Some spreads count another app's pods, so that unlike rules share a group."""
    counted = chance.choice([app, app, app, APPS[0]])
    options = chance.choice([{}, {}, {"maxSkew": 2}, {"whenUnsatisfiable": "ScheduleAnyway"}, {"minDomains": 4}])
    spreads = spread(counted, chance.choice([ZONE, ZONE, ZONE, HOSTNAME, CAPACITY]), **options)
    others = [
        apart(counted),
        apart(counted, ZONE),
        affinity("podAffinity", counted, ZONE),
        {"nodeSelector": chance.choice([{ZONE: A}, {CAPACITY: "spot"}, {"team": "a"}])},
        node_terms("required", one_of(ZONE, A, B)),
        node_terms("required", {"key": "team", "operator": "NotIn", "values": ["b"]}),
        node_terms("preferred", one_of(ZONE, B)),
    ]
    return (spreads if chance.random() < 0.6 else {}) | (chance.choice(others) if chance.random() < 0.25 else {})


def crowded_cluster(chance):
    zones = [one_of(ZONE, A, B)] * (chance.random() < 0.2)
    pools = [pool("general", *zones, limits=chance.choice([{}, {}, {"cpu": 60}]), budgets=[{"nodes": "30%"}])]
    if chance.random() < 0.5:
        pools.append(
            with_spec(pool("spot", one_of(CAPACITY, "spot"), labels={"team": "a"}, limits={"cpu": 24}), weight=9)
        )
    apps = [
        workload(app, chance.randint(3, 12), chance.choice(["200m", "500m", "700m", 1, 2]), **random_rules(chance, app))
        for app in APPS
    ]
    timeline = [scale(f"{20 * step}s", chance.choice(APPS), chance.randint(1, 14)) for step in range(1, 18)]
    timeline.append({"at": "350s", "drift": {}})
    unmanaged = [node(cpu=2, zone=chance.choice([A, "elsewhere"]))] * (chance.random() < 0.3)
    settings = {"topologyDomains": chance.choice(["all-pools", "reachable", "launchable"])}
    return load(pools, apps, unmanaged, timeline=timeline, duration="8m", karpenter=settings)


TAINT = {"key": "own", "effect": "NoSchedule"}
RESERVED = reserved_offering(2)


def odd_rules(chance, app):
    counted, key = chance.choice([app, app, chance.choice(APPS)]), chance.choice([ZONE, ZONE, HOSTNAME])
    policies = [{"nodeTaintsPolicy": "Honor"}, {"nodeAffinityPolicy": "Ignore"}, {"minDomains": 3}, {}]
    spreads = spread(counted, key, **chance.choice([*policies, {"matchLabelKeys": ["pod-template-hash"]}]))
    null = {"topologySpreadConstraints": [{"topologyKey": key, "maxSkew": 3, "whenUnsatisfiable": "DoNotSchedule"}]}
    term = {"weight": 1, "podAffinityTerm": {"topologyKey": key, "labelSelector": {"matchLabels": {"app": counted}}}}
    soft = {"preferredDuringSchedulingIgnoredDuringExecution": [term]}
    either = {"nodeSelectorTerms": [{"matchExpressions": [one_of(ZONE, zone)]} for zone in (B, A)]}
    others = [
        {"affinity": {chance.choice(["podAffinity", "podAntiAffinity"]): soft}},
        {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": either}}},
        {"tolerations": [{"key": "own", "operator": "Exists"}]},
        apart(counted, key),
        *[{}] * 3,
    ]
    return random_rules(chance, app) | chance.choice([spreads, spreads, null, {}, {}]) | chance.choice(others)


def odd_workload(chance, app):
    kind = chance.choice(["Deployment"] * 4 + ["StatefulSet"])
    guard = chance.choice([None] * 14 + [PROTECTED, dict.fromkeys(PROTECTED, "2m")])
    cpu = chance.choice(["200m", "500m", "700m", 1, 2])
    made = workload(app, chance.randint(2, 8), cpu, kind, guard, **odd_rules(chance, app))
    if chance.random() < 0.1:
        made["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    if kind == "StatefulSet":
        disks = [{"metadata": {"name": "data"}}] * (chance.random() < 0.5)
        return with_spec(made, podManagementPolicy="Parallel", volumeClaimTemplates=disks)
    return made


def odd_change(chance, apps):
    app = chance.choice(apps)
    name = app["metadata"]["name"]
    target = f"{app['kind'].lower()}/{name}"
    changes = [
        *[{"scale": {"target": target, "replicas": chance.randint(0, 10)}}] * 8,
        {"restart": {"target": target}},
        {"apply": [pdb(name, maxUnavailable=chance.choice([0, 1, 1, "50%"]))]},
        {"taint": {"count": 1, "add": [TAINT]}},
        {"label": {"count": 1, "remove": [ZONE]}},
        {"drain": {"count": 1}},
        {"outage": {"zone": chance.choice([A, B]), "for": "1m"}},
        {"drift": {}},
    ]
    return chance.choice(changes)


def odd_cluster(chance):
    """Volumes, ports, taints, PDBs, rollouts, minValues, reservations, nodes with no zone, and `scan`."""
    types = catalog(*(instance_type(name, *size, *[RESERVED] * (name == "medium")) for name, size in SIZES.items()))
    capacity = one_of(CAPACITY, "on-demand", *chance.choice([[], [], ["reserved"], ["spot"]]))
    varied = [one_of(TYPE, *SIZES, minValues=2)] * (chance.random() < 0.2)
    limits = chance.choice([{}, {}, {"cpu": 48}, {"nodes": 8}])
    quiet = chance.choice(["0s", "30s"])
    pools = [pool("general", capacity, *varied, limits=limits, budgets=[{"nodes": "30%"}], consolidateAfter=quiet)]
    if chance.random() < 0.5:
        taints = [TAINT | {"effect": chance.choice(["NoSchedule", "PreferNoSchedule"])}]
        pools.append(
            with_spec(pool("own", one_of(ZONE, B), labels={"team": "a"}, template={"taints": taints}), weight=9)
        )
    apps = [odd_workload(chance, app) for app in APPS]
    timeline = [{"at": f"{20 * step}s", **odd_change(chance, apps)} for step in range(3, 20)]
    settings = {
        "topologyDomains": chance.choice(["all-pools", "reachable", "launchable"]),
        "domainLookup": chance.choice(["node-first", "scan"]),
        "minValuesPolicy": chance.choice(["Strict", "BestEffort"]),
    }
    return load(types, pools, apps, timeline=timeline, duration="8m", karpenter=settings)
