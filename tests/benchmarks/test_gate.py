"""How often `check` is wrong about changes to realistic clusters, and how long it takes on a mid-sized one.

Whether a change is harmless or harmful is model-labelled, by its kind.
"""

import json
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import sim
from sim.experiments.check import check, pair_of
from sim.export import state_manifests
from tests.benchmarks.measure import python
from tests.support import realistic

pytestmark = pytest.mark.benchmark

MIDSIZE = Path(__file__).parents[3] / "shared" / "data" / "midsize"
CLUSTERS = range(1, 11)
POD = "spec.template.spec"
ZONE, CAPACITY_TYPE = "topology.kubernetes.io/zone", "karpenter.sh/capacity-type"
CHECK = """
import contextlib, sys
from sim.cli import main
with contextlib.suppress(SystemExit):
    main()
"""


class Cluster:
    """A small realistic cluster: its manifests for an odd seed, and a dump of it for an even one."""

    def __init__(self, seed):
        options = Namespace(pods=30, workloads=8, hours=0.5, seed=seed, pools=3, pdbs=None, without=())
        documents = list(realistic.documents(options))
        run = sim.run(sim.load(*documents))
        state = run.state_at()
        self.base = documents if seed % 2 else list(state_manifests(run.provider(state)))
        self.random = Random(seed)
        self.apps = [one for one in documents if one["kind"] == "Deployment"]
        self.used = sorted({node.pool for node in state.nodes if node.claim})

    def pool(self):
        return f"nodepool/{self.random.choice(self.used)}"

    def app(self):
        metadata = self.random.choice(self.apps)["metadata"]
        return f"deployment/{metadata['namespace']}/{metadata['name']}"

    def pdb(self, name, **rule):
        app = self.random.choice(self.apps)
        spec = {"selector": app["spec"]["selector"], **rule}
        own = app["metadata"]
        return realistic.document("policy/v1", "PodDisruptionBudget", name or own["name"], spec, own["namespace"])

    def pick(self, *values):
        return self.random.choice(values)


def overlapping_pdbs(cluster):
    first = cluster.pdb("", maxUnavailable=1)
    return [first, first | {"metadata": first["metadata"] | {"name": "second"}}]


def other_zone(cluster):
    """Every pool loses a zone that a workload is then pinned to."""
    zones = [{"key": ZONE, "operator": "In", "values": ["us-east-1a", "us-east-1b"]}]
    return {f"nodepool/*:{POD}.requirements[5]": zones[0], f"{cluster.app()}:{POD}.nodeSelector.{ZONE}": "us-east-1c"}


HARMLESS = {
    "consolidateAfter": lambda c: {f"{c.pool()}:spec.disruption.consolidateAfter": c.pick("45s", "2m", "6m", "15m")},
    "expireAfter": lambda c: {f"{c.pool()}:{POD}.expireAfter": c.pick("336h", "1000h", "Never")},
    "weight": lambda c: {f"{c.pool()}:spec.weight": c.pick(2, 5, 20, 50)},
    "node label": lambda c: {f"{c.pool()}:spec.template.metadata.labels.owner": "platform"},
    "pod annotation": lambda c: {f"{c.app()}:spec.template.metadata.annotations.example.com/scrape": "yes please"},
    "open budget": lambda c: {f"{c.pool()}:spec.disruption.budgets": [{"nodes": c.pick("1", "2", "20%", "50%")}]},
    "replicas": lambda c: {f"{c.app()}:spec.replicas": c.pick(2, 3, 5, 8)},
    "image": lambda c: {f"{c.app()}:{POD}.containers[0].image": "example.com/app:2"},
    "ample limit": lambda c: {f"{c.pool()}:spec.limits.cpu": c.pick(500, 2000)},
    "AMI": lambda c: {"ec2nodeclass/default:spec.amiSelectorTerms": [{"alias": "al2023@v20260301"}]},
}
HARMFUL = {
    "strict PDB": lambda c: [c.pdb("", **c.pick({"maxUnavailable": 0}, {"minAvailable": "100%"}))],
    "overlapping PDBs": overlapping_pdbs,
    "budget of 0": lambda c: {f"{c.pool()}:spec.disruption.budgets": [{"nodes": c.pick("0", "0%")}]},
    "limit below use": lambda c: {"nodepool/*:spec.limits.cpu": c.pick(1, 2, 3)},
    "selector": lambda c: {f"{c.app()}:{POD}.nodeSelector.{c.pick('disk', CAPACITY_TYPE)}": "fast"},
    "taint": lambda c: {f"nodepool/*:{POD}.taints": [{"key": "dedicated", "effect": "NoSchedule"}]},
    "zone": other_zone,
    "do-not-disrupt": lambda c: {f"{c.app()}:spec.template.metadata.annotations.karpenter.sh/do-not-disrupt": '"true"'},
    "oversized request": lambda c: {f"{c.app()}:{POD}.containers[0].resources.requests.cpu": c.pick(40, 64)},
    "node class": lambda c: {f"{c.pool()}:{POD}.nodeClassRef.name": "defualt"},
}


def outcomes(seed):
    """Each cluster meets every harmless kind, and five harmful ones. Each harmful kind meets both forms of base."""
    cluster = Cluster(seed)
    harmful = list(HARMFUL.items())[seed % 4 // 2 :: 2] if seed <= 8 else list(HARMFUL.items())[seed % 2 :: 2]
    for kind, make in (*HARMLESS.items(), *harmful):
        change = make(cluster)
        documents, settings = (change, {}) if isinstance(change, list) else ([], change)
        found = check(pair_of(cluster.base, documents, change_set=settings))
        if found["ok"] != (kind in HARMLESS):
            print(f"wrong: cluster {seed}, {change}:", [one["message"] for one in found["findings"] if one["fails"]])
        yield kind in HARMLESS, found["ok"]


def test_false_alarms_and_missed_harm():
    began = time.process_time()
    counts = Counter(outcome for seed in CLUSTERS for outcome in outcomes(seed))
    print(f"\n{counts[True, False]} of {counts[True, False] + counts[True, True]} harmless changes fail")
    print(f"{counts[False, True]} of {counts[False, True] + counts[False, False]} harmful changes pass")
    print(f"{time.process_time() - began:.0f} s of CPU")
    assert (counts[True, True] + counts[True, False], counts[False, True] + counts[False, False]) == (100, 50)
    assert counts[True, False] <= 1 and not counts[False, True]


@pytest.mark.skipif(not MIDSIZE.exists(), reason="needs the mid-sized cluster")
@pytest.mark.parametrize(("change", "seed"), [("new-ami", 1), *(("consolidate-after-6m", n) for n in range(1, 11))])
def test_a_mid_sized_cluster(change, seed, tmp_path):
    inputs = [MIDSIZE / "dump.json.gz", MIDSIZE / "values.yaml", "--change", MIDSIZE / "changes" / f"{change}.yaml"]
    measured = python("-c", CHECK, "check", *inputs, "--seed", str(seed), "--db", tmp_path / "runs.db", "--json")
    found = json.loads(measured.output)
    print(f"\n{change}, seed {seed}: {measured}, {found['seeds']} seeds")
    blockers = [one for one in found["findings"] if one["fails"]]
    assert (found["ok"], len(blockers)) == ((False, 3) if change == "new-ami" else (True, 0))
