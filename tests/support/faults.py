"""Ways for a cluster to fail that the gallery lacks: the inputs, the top finding's code and cause, and a few words."""

from typing import NamedTuple

from tests.support.builders import (
    CAPACITY,
    DRIFT,
    FAMILY,
    HOSTNAME,
    PROTECTED,
    RUNS,
    ZONE,
    A,
    B,
    C,
    affinity,
    apart,
    one_of,
    pdb,
    pool,
    scale,
    scenario,
    spread,
    workload,
)


class Fault(NamedTuple):
    code: str
    cause: str
    words: str
    inputs: list
    mendable: bool = True


TAINT = {"taints": [{"key": "team", "value": "ml", "effect": "NoSchedule"}]}
TWO_ZONES, THIRD_ZONE = one_of(ZONE, A, B), one_of(ZONE, C)
ARCH, SIZE = "kubernetes.io/arch", "karpenter.k8s.aws/instance-size"
LONELY = workload("web", 3, **apart())
WHEN_EMPTY = {"consolidationPolicy": "WhenEmpty"}
SHRINKING = [
    scenario(scale("10m", "filler", 0)),
    workload("filler", 1, 14),
    workload("web", 2, "200m"),
    pdb(maxUnavailable=1),
]
LATE_AGENT = workload(
    "agent",
    cpu="1200m",
    kind="DaemonSet",
    priorityClassName="system-node-critical",
    tolerations=[{"operator": "Exists"}],
    affinity={
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "Exists"}]}]
            }
        }
    },
)


def patch(at, target, merge):
    return {"at": at, "patch": {"target": target, "merge": merge}}


def requirements(*some):
    return {"spec": {"template": {"spec": {"requirements": list(some)}}}}


def on_port(manifest):
    manifest["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return manifest


def every_minute(annotations):
    job = workload("tick", cpu="100m", kind="Job", annotations=annotations)
    return job | {"kind": "CronJob", "spec": {"schedule": "* * * * *", "jobTemplate": {"spec": job["spec"]}}}


FAULTS = {
    "pinned by a label that the other pool lacks": Fault(
        "unreachable-domain",
        "unreachable-domain",
        "a label that NodePool other lacks",
        [
            scenario(),
            pool("general", TWO_ZONES, labels={"team": "a"}),
            pool("other", THIRD_ZONE),
            workload("web", 6, 3, nodeSelector={"team": "a"}, **spread()),
        ],
    ),
    "pinned by what only instance types define": Fault(
        "unreachable-domain",
        "unreachable-domain",
        "no instance type of NodePool other has kubernetes.io/arch",
        [
            scenario(),
            pool("general", TWO_ZONES, one_of(FAMILY, "m7g")),
            pool("other", THIRD_ZONE),
            workload("web", 6, 3, nodeSelector={ARCH: "arm64"}, **spread()),
        ],
    ),
    "a spread over capacity types, pinned to an on-demand pool": Fault(
        "unreachable-domain",
        "unreachable-domain",
        "capacity type spot has no web pods",
        [
            scenario(),
            pool(),
            pool("other", one_of(CAPACITY, "spot")),
            workload("web", 4, 3, nodeSelector={"karpenter.sh/nodepool": "general"}, **spread(key=CAPACITY)),
        ],
    ),
    "one zone's pool at its limit": Fault(
        "phantom-domain",
        "phantom-domain",
        "has reached its limits",
        [
            scenario(),
            pool("general", TWO_ZONES),
            pool("small", THIRD_ZONE, limits={"cpu": 4}),
            workload("web", 9, 3, **spread()),
        ],
    ),
    "a drift behind a zone that the pool has dropped": Fault(
        "blocked-drift",
        "min-domains",
        "minDomains: 3",
        [
            scenario(patch("10m", "nodepool/general", requirements(TWO_ZONES, one_of(FAMILY, "c6i")))),
            pool(),
            workload("web", 3, 3, **spread(minDomains=3)),
        ],
    ),
    "more domains asked for than exist": Fault(
        "unschedulable-pod",
        "min-domains",
        "minDomains: 4",
        [scenario(), pool(), workload("web", 6, **spread(minDomains=4))],
    ),
    "a spread over a label that no pool defines": Fault(
        "unschedulable-pod", "undefined-key", "topologyKey rack", [scenario(), pool(), workload(**spread(key="rack"))]
    ),
    "more replicas than zones under anti-affinity": Fault(
        "unschedulable-pod",
        "anti-affinity",
        "must not share a zone",
        [scenario(), pool(), workload("web", 4, **apart(key=ZONE))],
    ),
    "an affinity to nothing": Fault(
        "unschedulable-pod",
        "affinity",
        "no such pod is running",
        [scenario(), pool(), workload(**affinity("podAffinity", "db"))],
    ),
    "an affinity to a pod on a full node": Fault(
        "unschedulable-pod",
        "affinity",
        "must share a node with db",
        [
            scenario(scale("5m", "web", 1)),
            pool(),
            workload("db", 1, "1500m"),
            workload("web", 0, **affinity("podAffinity", "db")),
        ],
    ),
    "a taint": Fault(
        "unschedulable-pod", "taint", "team=ml:NoSchedule", [scenario(), pool(template=TAINT), workload()]
    ),
    "a label that nothing supplies": Fault(
        "unschedulable-pod", "selector", "disk In [ssd]", [scenario(), pool(), workload(nodeSelector={"disk": "ssd"})]
    ),
    "a pod larger than any node": Fault(
        "unschedulable-pod",
        "too-large",
        "cpu=12",
        [scenario(), pool("general", one_of(SIZE, "large")), workload(cpu=12)],
    ),
    "no room beside the daemons": Fault(
        "unschedulable-pod",
        "resources",
        "beside the DaemonSets",
        [scenario(), pool("general", one_of(SIZE, "large")), workload(cpu="1500m"), workload("logs", kind="DaemonSet")],
    ),
    "a pool that can launch nothing": Fault(
        "unschedulable-pod",
        "empty-pool",
        "can launch nothing",
        [scenario(), pool("general", one_of(ARCH, "arm64")), workload()],
    ),
    "minValues that a selector cannot meet": Fault(
        "unschedulable-pod",
        "min-values",
        "minValues",
        [
            scenario(),
            pool("general", one_of(FAMILY, "c6i", "m6i", minValues=2)),
            workload(nodeSelector={FAMILY: "c6i"}),
        ],
    ),
    "a limit below the pod's size": Fault(
        "unschedulable-pod", "limits", "cpu limit of 4", [scenario(), pool(limits={"cpu": 4}), workload(cpu=6)]
    ),
    "an outage of the only capacity type": Fault(
        "unschedulable-pod",
        "no-capacity",
        "out of capacity",
        [
            scenario({"at": "0s", "outage": {"capacityType": "spot"}}),
            pool("general", one_of(CAPACITY, "spot")),
            workload(),
        ],
    ),
    "a pool filled with nodes that a daemon has taken": Fault(
        "unschedulable-pod",
        "uncounted-daemonset",
        "DaemonSet agent",
        [scenario(), pool(limits={"cpu": 12}, consolidateAfter="Never"), LATE_AGENT, workload(cpu="3200m")],
    ),
    "a loop with no limit": Fault(
        "launch-loop", "uncounted-daemonset", "DaemonSet agent", [scenario(), pool(), LATE_AGENT, workload(cpu="3200m")]
    ),
    "nodes that are born drifted": Fault(
        "launch-loop",
        "born-drifted",
        "drifted at once",
        [
            scenario(),
            pool("general", {"key": "topology.kubernetes.io/region", "operator": "Exists"}),
            workload(),
            RUNS / "catalog.yaml",
        ],
    ),
    "pods so cheap that their node is empty": Fault(
        "launch-loop",
        "false-emptiness",
        "counts as empty",
        [scenario(), pool(), workload(annotations={"controller.kubernetes.io/pod-deletion-cost": "-2000000000"})],
    ),
    "instances that never join": Fault(
        "launch-loop",
        "never-registers",
        "never join",
        [scenario({"at": "0s", "neverRegister": {"count": 1000}}), pool(), workload()],
        mendable=False,
    ),
    "a drift behind do-not-disrupt": Fault(
        "blocked-drift",
        "do-not-disrupt",
        "karpenter.sh/do-not-disrupt",
        [scenario(DRIFT), pool(), workload(annotations=PROTECTED)],
    ),
    "a drift behind a PDB that never allows": Fault(
        "blocked-drift", "strict-pdb", "maxUnavailable: 0", [scenario(DRIFT), pool(), LONELY, pdb(maxUnavailable=0)]
    ),
    "a drift behind minAvailable at the replica count": Fault(
        "blocked-drift",
        "strict-pdb",
        "minAvailable: 3 and selects 3",
        [scenario(DRIFT), pool(), LONELY, pdb(minAvailable=3)],
    ),
    "a drift behind a zero budget": Fault(
        "blocked-drift", "zero-budget", "never allow more", [scenario(DRIFT), pool(budgets=[{"nodes": "0"}]), LONELY]
    ),
    "a drift behind a window that opens after the run": Fault(
        "blocked-drift",
        "zero-budget",
        "until Mon 2026-01-05 12:00",
        [
            scenario(DRIFT, duration="1h", start="2026-01-05T00:00:00Z"),
            LONELY,
            pool(budgets=[{"nodes": "1"}, {"nodes": "0", "schedule": "@daily", "duration": "12h"}]),
        ],
    ),
    "a drift behind a lowered limit": Fault(
        "blocked-drift",
        "limits",
        "cpu limit of 2",
        [scenario(patch("5m", "nodepool/general", {"spec": {"limits": {"cpu": 2}}}), DRIFT), pool(), LONELY],
    ),
    "a drift that adds a taint": Fault(
        "blocked-drift",
        "taint",
        "does not tolerate",
        [scenario(patch("10m", "nodepool/general", {"spec": {"template": {"spec": TAINT}}})), pool(), LONELY],
    ),
    "a drift in an outage": Fault(
        "blocked-drift",
        "no-capacity",
        "out of capacity",
        [scenario({"at": "5m", "outage": {"capacityType": "on-demand"}}, DRIFT), pool(), LONELY],
    ),
    "an expiry behind do-not-disrupt": Fault(
        "blocked-drain",
        "do-not-disrupt",
        "cannot finish draining",
        [scenario(duration="90m"), pool(template={"expireAfter": "1h"}), workload(annotations=PROTECTED)],
    ),
    "a grace period that overrides a PDB": Fault(
        "below-pdb",
        "grace-period",
        "terminationGracePeriod",
        [scenario(DRIFT), pool(template={"terminationGracePeriod": "5m"}), workload("web", 3), pdb(maxUnavailable=0)],
        mendable=False,
    ),
    "a zone that fails with all the replicas": Fault(
        "workload-down",
        "failure",
        "none of its 2 pods",
        [
            scenario({"at": "10m", "outage": {"zone": A, "for": "5m", "kill": True}}),
            pool("general", one_of(ZONE, A)),
            workload("web", 2),
        ],
        mendable=False,
    ),
    "a Job on spot": Fault(
        "work-lost",
        "interruption",
        "wasted",
        [scenario({"at": "5m", "interrupt": {}}), pool("general", one_of(CAPACITY, "spot")), workload(kind="Job")],
    ),
    "a scale-down that skews": Fault(
        "skewed-spread",
        "not-rebalanced",
        "nothing evens it out",
        [
            scenario(
                patch("5m", "nodepool/general", requirements(one_of(FAMILY, "c6i"), one_of(CAPACITY, "on-demand"))),
                scale("6m", "other", 3),
            ),
            pool("general", TWO_ZONES, **WHEN_EMPTY),
            workload("web", 4, 3, **spread()),
            workload("other", 0, 3, **spread("other")),
        ],
        mendable=False,
    ),
    "a rollout with no zone for its extra pod": Fault(
        "unschedulable-pod",
        "anti-affinity",
        "cannot remove an old pod",
        [
            scenario({"at": "5m", "restart": {"target": "deployment/web"}}),
            pool(),
            workload("web", 3, **apart(key=ZONE)),
        ],
    ),
    "nodes that expire before they are ready": Fault(
        "launch-loop",
        "short-expiry",
        "expireAfter",
        [scenario(duration="10m"), pool(template={"expireAfter": "20s"}), workload()],
    ),
    "a daemon that an anti-affinity repels": Fault(
        "daemonset-no-room",
        "anti-affinity",
        "the anti-affinity of web",
        [scenario({"at": "5m", "apply": [workload("logs", 1, "10m", "DaemonSet")]}), pool(), workload(**apart("logs"))],
    ),
    "a host port that a daemon takes": Fault(
        "unschedulable-pod",
        "ports",
        "host port 80, which DaemonSet proxy already uses",
        [scenario(), pool(), on_port(workload("proxy", kind="DaemonSet")), on_port(workload())],
        mendable=False,
    ),
    "pods that tolerate every taint": Fault(
        "workload-down",
        "undrained",
        "never evicted",
        [
            scenario(DRIFT),
            pool(),
            workload("web", 2, "100m", tolerations=[{"operator": "Exists"}]),
            pdb(minAvailable=0),
        ],
        mendable=False,
    ),
    "a pool that is deleted": Fault(
        "workload-down",
        "no-pdb",
        "NodePool general was deleted",
        [
            scenario({"at": "5m", "apply": [pool("next")]}, {"at": "9m", "delete": {"target": "nodepool/general"}}),
            pool(),
            workload("web", 2),
        ],
    ),
    "protected runs that overlap": Fault(
        "blocked-drift",
        "do-not-disrupt",
        "one is always running",
        [scenario(DRIFT, duration="30m30s"), pool(), workload(), every_minute(PROTECTED | {"karpsim/run-time": "90s"})],
        mendable=False,
    ),
    "a saving behind WhenEmpty": Fault("missed-saving", "policy", "WhenEmpty", [*SHRINKING, pool(**WHEN_EMPTY)]),
    "a saving behind a zero budget": Fault(
        "missed-saving",
        "zero-budget",
        "Underutilized",
        [*SHRINKING, pool(budgets=[{"nodes": "0", "reasons": ["Underutilized"]}])],
    ),
    "a saving behind do-not-disrupt": Fault(
        "missed-saving",
        "do-not-disrupt",
        "would fit on",
        [*SHRINKING, pool(), workload("web", 2, "200m", annotations=PROTECTED)],
    ),
    "a saving behind the spot gate": Fault(
        "missed-saving",
        "spot-gate",
        "SpotToSpotConsolidation",
        [
            *SHRINKING,
            pool(
                "general", one_of(CAPACITY, "spot"), one_of(FAMILY, "c5", "c6i", "c6a", "m5", "m6i", "m6a", "r5", "r6i")
            ),
        ],
    ),
    "a merge behind a budget of one": Fault(
        "missed-saving",
        "small-budget",
        "only 1 node",
        [scenario(scale("5m", "web", 2)), pool(), workload("web", 1, 18), pdb(maxUnavailable=1)],
    ),
}
