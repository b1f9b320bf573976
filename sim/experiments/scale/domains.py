"""The time and memory that `reachable` adds to a solve with `all-pools`."""

import itertools
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from msgspec.structs import replace

from sim.cloud import aws
from sim.experiments.scale.clusters import pending, ready_to_solve, selector_of, shape_of
from sim.experiments.scale.experiment import Column, Experiment, View, cpu_seconds
from sim.karpenter import KarpenterContext, provision
from sim.model.catalog import Catalog
from sim.model.labels import ZONE
from sim.model.plain import Json
from sim.model.pods import RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import CloudSettings, KarpenterSettings, Scenario
from sim.model.timeline import Apply
from sim.model.units import MIB
from sim.model.values import Labels

_TYPES_A_POOL = 8
_WORKLOADS_A_POOL = 2
_REPLICAS = 6
_TIMINGS = 5
_SETTINGS = (KarpenterSettings(topology_domains="all-pools"), KarpenterSettings(topology_domains="reachable"))
_serials = itertools.count()


def _catalog(types: int) -> Catalog:
    """An even sample of EC2's types, or all of them."""
    whole = aws.build_catalog(aws.built_in(), NodeClass("default"), CloudSettings())
    every, count = whole.instance_types, min(types, len(whole.instance_types))
    return replace(whole, instance_types=tuple(every[index * len(every) // count] for index in range(count)))


def _karpenter(
    pools: int, catalog: Catalog, settings: KarpenterSettings, *, shortcuts: bool = True
) -> KarpenterContext:
    """Each call names its teams afresh. Answers about requirements are remembered, and would make a repeat cheap."""
    serial = next(_serials)
    teams = [Labels({"example.com/team": f"team-{number}-{serial}"}) for number in range(pools)]
    apps = {f"app-{number}": team for number, team in enumerate(teams * _WORKLOADS_A_POOL)}
    shapes = tuple(
        shape_of(
            app, node_rule=RequiredNodeAffinity(team), spreads=(TopologySpreadConstraint(ZONE, 1, selector_of(app)),)
        )
        for app, team in apps.items()
    )
    objects = tuple(NodePool(f"pool-{number}", labels=team) for number, team in enumerate(teams))
    initial = Apply(0, objects, pods=pending(shapes, _REPLICAS))
    scenario = Scenario("domains", 0, initial, karpenter=settings, shortcuts=shortcuts, catalogs=(catalog,))
    return ready_to_solve(replace(scenario, shapes=shapes))


def _peak_bytes(karpenter: KarpenterContext) -> int:
    tracemalloc.start()
    try:
        provision(karpenter)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _table_seconds(karpenter: KarpenterContext) -> float:
    """The CPU time of the one step in which the settings differ: finding each topology group's domains."""
    rules = [
        rule for shape in karpenter.cluster.shapes.values() for rule in karpenter.pod_data[shape].topology_constraints
    ]
    return cpu_seconds(lambda: list(map(karpenter.domains.known_to, rules)))


def _point(fresh: Callable[..., KarpenterContext]) -> Json:
    """Each measurement gets a Karpenter of its own from `fresh`, which has solved nothing yet."""
    plain = fresh(shortcuts=False)
    claims = len(provision(plain).claims)
    return {
        "calls": plain.counters.domain_calls,
        "examined": plain.counters.domains_examined,
        "seconds": median(cpu_seconds(partial(provision, fresh())) for _ in range(_TIMINGS)),
        "tableSeconds": median(_table_seconds(fresh()) for _ in range(_TIMINGS)),
        "peakBytes": _peak_bytes(fresh()),
        "nodeClaims": claims,
    }


def _measure(pools: int) -> Iterator[tuple[Json, Json]]:
    """The time added is taken from the step that differs. Between two whole solves, noise would hide it."""
    catalog = _catalog(pools * _TYPES_A_POOL)
    sizes = {"types": len(catalog.instance_types), "workloads": pools * _WORKLOADS_A_POOL}
    points = [_point(partial(_karpenter, pools, catalog, settings)) for settings in _SETTINGS]
    for settings, point in zip(_SETTINGS, points, strict=True):
        added = (point["tableSeconds"] - points[0]["tableSeconds"]) / (points[0]["seconds"] or 1)
        yield {"variant": settings.topology_domains}, {**point, **sizes, "addedTime": round(added, 4)}


def _conclude(every: list[Json]) -> Iterator[str]:
    before, after = (series["points"][-1] for series in every)
    yield (
        f"At {after['size']:,} pools of {after['types']:,} types, reachable changes a solve's time by "
        f"{after['addedTime']:+.1%} and its peak memory by {after['peakBytes'] / before['peakBytes'] - 1:+.1%}."
    )


EXPERIMENT = Experiment(
    "domains",
    f"One provisioning pass. For each pool there are {_TYPES_A_POOL} instance types, which all pools share, and "
    f"{_WORKLOADS_A_POOL} workloads of {_REPLICAS} pods, pinned to that pool and spread over zones. Every pool offers "
    "every zone, so both settings place the same pods and only the filter differs. CPU time is karpsim's, with "
    f"shortcuts on, the median of {_TIMINGS}. The time added is that of finding each group's domains, timed on its "
    "own, as a share of a solve with all-pools. Counts are with shortcuts off.",
    sizes=(10, 25, 50, 100),
    largest=1000,
    measure=_measure,
    conclude=_conclude,
    view=View(
        "What reachable domains cost",
        "topologyDomains",
        "pools",
        [
            Column("types", lambda point: point["types"]),
            Column("workloads", lambda point: point["workloads"]),
            Column("claims", lambda point: point["nodeClaims"]),
            Column("solve ms", lambda point: point["seconds"] * 1000, "{:,.1f}", drawn=True),
            Column("domains ms", lambda point: point["tableSeconds"] * 1000, "{:,.1f}", drawn=True),
            Column("time added", lambda point: point["addedTime"], "{:+.1%}"),
            Column("peak MiB", lambda point: point["peakBytes"] / MIB, "{:,.2f}", drawn=True),
        ],
        draws_fit=False,
    ),
)
