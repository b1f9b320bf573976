"""Small random clusters that mix every feature, as plain manifests that a failure can print.

They are drawn from one seeded Random, so that every feature is as likely in the first example as in the last.
"""

from random import Random

from tests.support.builders import (
    CAPACITY,
    HOSTNAME,
    ZONE,
    A,
    B,
    C,
    affinity,
    apart,
    one_of,
    pdb,
    pool,
    spread,
    workload,
)
from tests.support.random_autoscalers import add_autoscalers
from tests.support.random_faults import add_faults
from tests.support.random_overlays import add_overlays
from tests.support.random_reserves import add_reserves
from tests.support.stories import (
    SIZES,
    TYPE,
    catalog,
    instance_type,
    managed,
    manifest,
    node,
    pod,
    reserved_offering,
    with_spec,
)

TAINT = {"key": "team", "effect": "NoSchedule"}
MESSAGES = ["spot", "spot", "rebalance", "stopped", "terminated", "scheduled-change", "reservation", "no-op"]


def random_scenario(chance):
    """Manifests, and the Scenario's spec."""
    pools = [_pool(chance, name) for name in ("general", "other")[: chance.randint(1, 2)]]
    names = ["web", "api", "db", "etl"][: chance.randint(1, 4)]
    workloads = [_workload(chance, name, names) for name in names]
    pdbs = [_pdb(chance, name) for name in names if chance.random() < 0.35]
    minutes = sorted(chance.randint(0, 12) * 60 + chance.choice([0, 0, 7, 40]) for _ in range(chance.randint(0, 6)))
    spec = {
        "seed": chance.randint(1, 99),
        "timeline": [{"at": f"{at}s", **_action(chance, workloads)} for at in minutes],
        "kubeScheduler": {"scoring": chance.choice(["LeastAllocated", "MostAllocated"])},
        "karpenter": {
            "topologyDomains": chance.choice(["all-pools", "reachable"]),
            "featureGates": {"SpotToSpotConsolidation": chance.random() < 0.5},
        },
        **chance.choice([{"settle": "40m"}, {"settle": "40m"}, {"duration": f"{chance.randint(13, 30)}m"}]),
    }
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)
    manifests = [_catalog(chance), priority, *pools, *workloads, *pdbs, *_dump(chance)]
    add_reserves(manifests, spec)
    add_faults(manifests, spec)
    add_overlays(manifests, spec)
    if Random(f"domains {spec['seed']} {len(manifests)}").random() < 0.3:  # this leaves the other draws as they are
        spec["karpenter"]["topologyDomains"] = "launchable"
    add_autoscalers(manifests, spec)
    return manifests, spec


def _some(chance, share, *options):
    """Each option's fields, that often."""
    return {key: value for option in options if chance.random() < share for key, value in option.items()}


def _catalog(chance):
    reserved = reserved_offering(1)
    extras = {"medium": [reserved]} if chance.random() < 0.3 else {}
    return catalog(*(instance_type(name, *size, *extras.get(name, [])) for name, size in SIZES.items()))


def _pool(chance, name):
    capacity = chance.choice([["on-demand"], ["spot", "on-demand"], ["spot"], ["reserved", "spot", "on-demand"]])
    narrowed = [one_of(ZONE, A, B), one_of(TYPE, "small", "medium"), one_of(TYPE, *SIZES, minValues=2)]
    budgets = [
        [{"nodes": "100%"}],
        [{"nodes": "1"}],
        [{"nodes": "50%"}, {"nodes": "0", "reasons": ["Drifted"], "schedule": "*/10 * * * *", "duration": "5m"}],
    ]
    template = _some(
        chance,
        0.15,
        {"expireAfter": "11m"},
        {"terminationGracePeriod": "3m"},
        {"startupTaints": [{"key": "cni", "effect": "NoSchedule"}]},
        {"taints": [TAINT]} if name == "other" else {},
    )
    return pool(
        name,
        one_of(CAPACITY, *capacity),
        *(requirement for requirement in narrowed if chance.random() < 0.25),
        limits=_some(chance, 0.2, {"cpu": chance.choice([4, 12])}),
        template=template,
        consolidateAfter=chance.choice(["0s", "0s", "30s", "2m", "Never"]),
        consolidationPolicy=chance.choice(["WhenEmptyOrUnderutilized"] * 3 + ["WhenEmpty", "Balanced"]),
        budgets=chance.choice(budgets),
    )


def _workload(chance, name, names):
    kind = chance.choice(["Deployment"] * 5 + ["StatefulSet", "StatefulSet", "DaemonSet", "Job", "CronJob"])
    rules = _some(
        chance,
        0.12,
        spread(name),
        spread(name, chance.choice([ZONE, HOSTNAME, CAPACITY]), whenUnsatisfiable="ScheduleAnyway"),
        spread(name, chance.choice([ZONE, HOSTNAME]), nodeTaintsPolicy="Honor"),
        apart(chance.choice([name, *names]), chance.choice([HOSTNAME, HOSTNAME, ZONE])),
        affinity("podAffinity", chance.choice(names), chance.choice([HOSTNAME, ZONE])),
        {"nodeSelector": chance.choice([{ZONE: B}, {"karpenter.sh/nodepool": "general"}, {CAPACITY: "on-demand"}])},
        {"tolerations": [chance.choice([TAINT | {"operator": "Exists"}, {"operator": "Exists"}])]},
        {"priorityClassName": "high"},
    )
    annotations = _some(chance, 0.1, {"karpenter.sh/do-not-disrupt": chance.choice(["true", "4m"])})
    cpu = "200m" if kind == "DaemonSet" else chance.choice(["300m", "700m", 1, "1500m", 3])
    made = workload(name, chance.randint(1, 7), cpu, "Job" if kind == "CronJob" else kind, annotations, **rules)
    return _with_options(chance, made, kind)


def _with_options(chance, made, kind):
    if kind == "CronJob":
        policy = chance.choice(["Allow", "Forbid", "Replace"])
        spec = {"schedule": "*/4 * * * *", "concurrencyPolicy": policy, "jobTemplate": {"spec": made["spec"]}}
        return made | {"kind": kind, "spec": spec}
    surging = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    options = {
        "Deployment": [{"strategy": chance.choice([{"type": "Recreate"}, surging])}, {"minReadySeconds": 20}],
        "StatefulSet": [{"podManagementPolicy": "Parallel"}, {"volumeClaimTemplates": [{"metadata": {"name": "d"}}]}],
        "DaemonSet": [{"updateStrategy": surging}],
        "Job": [{"parallelism": 3, "completions": 4}, {"backoffLimit": 1}],
    }
    return with_spec(made, **_some(chance, 0.4, *options[kind]))


def _pdb(chance, name):
    rules = [{"maxUnavailable": 1}, {"maxUnavailable": "30%"}, {"minAvailable": 1}, {"maxUnavailable": 0}]
    return pdb(name, **chance.choice(rules))


def _dump(chance):
    found = [node(cpu=2)] if chance.random() < 0.25 else []
    for name in ["n1", "n2", "n3"][: chance.choice([0, 0, 1, 3])]:
        found += managed(name, chance.choice(list(SIZES)), chance.choice([A, B, C]))
        found.append(pod(f"old-{name}", name, "500m", owner=chance.choice([None, "Rollout"])))
    return found


def _action(chance, workloads):
    chosen = chance.choice(workloads)
    target, zone = f"{chosen['kind'].lower()}/{chosen['metadata']['name']}", chance.choice([A, B, C])
    actions = [
        {"drift": {}},
        {"drift": {"nodePool": "general"}},
        {"interrupt": {"kind": chance.choice(MESSAGES), "count": chance.randint(1, 3)}},
        {"interrupt": {"kind": chance.choice(MESSAGES), "share": "100%"}},
        {"outage": {"zone": zone, **_some(chance, 0.6, {"for": "4m"}, {"kill": True})}},
        {"outage": {"capacityType": "spot", "for": "5m"}},
        {chance.choice(["cordon", "uncordon", "drain", "drain"]): {"count": 1}},
        {"taint": {"count": 1, "add": [{"key": "ill", "effect": chance.choice(["NoSchedule", "NoExecute"])}]}},
        {"label": {"count": 1, "add": {"rack": "a"}}},
        {"neverRegister": {}},
        {
            "patch": {
                "target": "nodepool/general",
                "merge": {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}},
            }
        },
    ]
    if chosen["kind"] in ("Deployment", "StatefulSet"):
        actions += [{"scale": {"target": target, "replicas": chance.randint(0, 10)}}] * 5
    if chosen["kind"] in ("Deployment", "StatefulSet", "DaemonSet"):
        actions += [{"restart": {"target": target}}, {"deletePod": {"target": target}}]
    return chance.choice(actions)
