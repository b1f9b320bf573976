"""How many random clusters stay stuck under each value of `topologyDomains`."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from msgspec.structs import replace

from sim import inputs
from sim.engine import Outcome, simulate
from sim.experiments.scale.experiment import Column, Experiment, View, examined_a_call
from sim.experiments.scale.pinned_clusters import MOST_WORKLOADS, PINNINGS, PinnedCluster, pinned_cluster
from sim.model.labels import ZONE
from sim.model.plain import Json

RULES = ("all-pools", "reachable", "launchable")
_CLUSTERS = 20


def outcomes_of(cluster: PinnedCluster) -> dict[str, Outcome]:
    """One run under each rule. Shortcuts are off, so that the counters show the plain algorithm's work."""
    scenario = replace(inputs.load(*cluster.manifests), shortcuts=False)
    settings = {rule: replace(scenario.karpenter, topology_domains=rule) for rule in RULES}
    return {rule: simulate(replace(scenario, karpenter=settings[rule]), lambda _: None) for rule in RULES}


def _figures(cluster: PinnedCluster, outcome: Outcome) -> Json:
    placed = Counter(
        (pod.shape.labels["app"], pod.node.labels[ZONE]) for pod in outcome.cluster.pods.values() if pod.node
    )
    counts = [[placed[app, zone] for zone in zones] for app, zones in cluster.usable_zones.items()]
    return {
        "stuck": outcome.ending.verdict != "converged",
        "skew": max(max(by_zone) - min(by_zone) for by_zone in counts),
        "calls": outcome.counters.domain_calls,
        "examined": outcome.counters.domains_examined,
    }


def _measure(pools: int) -> Iterator[tuple[Json, Json]]:
    for pinning in PINNINGS:
        runs: dict[str, list[Json]] = {rule: [] for rule in RULES}
        for seed in range(_CLUSTERS):
            cluster = pinned_cluster(pinning, pools, seed)
            for rule, outcome in outcomes_of(cluster).items():
                runs[rule].append(_figures(cluster, outcome))
        for rule, figures in runs.items():
            totals = {name: sum(run[name] for run in figures) for name in ("stuck", "calls", "examined")}
            skew = round(fmean(run["skew"] for run in figures), 3)
            yield {"rule": pinning, "variant": rule}, {"clusters": _CLUSTERS, **totals, "skew": skew}


def _conclude(every: list[Json]) -> Iterator[str]:
    for pinning in PINNINGS:
        points = {series["variant"]: series["points"] for series in every if series["rule"] == pinning}
        stuck = (f"{sum(point['stuck'] for point in points[rule])} under {rule}" for rule in RULES)
        clusters = sum(point["clusters"] for point in points[RULES[0]])
        yield f"Of {clusters:,} clusters with pods {pinning}, these stay stuck: {', '.join(stuck)}."


EXPERIMENT = Experiment(
    "convergence",
    f"For each number of pools and kind of pinning, the same {_CLUSTERS} random clusters are run to their verdict "
    f"under each rule. A pool lists two or three of four zones. Up to {MOST_WORKLOADS} workloads of 2 to 8 pods have "
    "a hard zone spread, and some have a PDB. Each of a scaling, a drift and a zone outage of five minutes happens "
    "in 40% of the clusters. Stuck means any verdict but converged. Skew is the mean over the clusters of the worst "
    "workload's at the end, among the zones that it can use. Pending pods add none, so a stuck cluster has little. "
    "Counts are with shortcuts off, and under launchable they include each test of whether a pool can launch in a "
    "domain. No rule helps where kube-scheduler itself counts a tainted node in a zone that the pod cannot use.",
    sizes=(1, 2, 4, 8, 16),
    largest=100,
    measure=_measure,
    conclude=_conclude,
    view=View(
        "Which rule ends the stuck spread",
        "topologyDomains",
        "pools",
        [
            Column("% stuck", lambda point: 100 * point["stuck"] / point["clusters"], drawn=True, top=100),
            Column("skew", lambda point: point["skew"], "{:.2f}", drawn=True),
            Column("domains examined a lookup", examined_a_call, "{:.1f}", drawn=True),
        ],
        draws_fit=False,
        is_logarithmic=False,
    ),
)
