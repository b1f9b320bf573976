"""What a hostname lookup costs as nodes are added: `scan` against `node-first`."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from sim.experiments.scale.clusters import empty_nodes, pending, ready_to_solve, selector_of, shape_of
from sim.experiments.scale.experiment import (
    Column,
    Experiment,
    View,
    by_rule,
    cpu_seconds,
    examined_a_call,
    with_exponent,
)
from sim.karpenter import provision
from sim.model.labels import HOSTNAME
from sim.model.plain import Json
from sim.model.pods import PodAffinityTerm, TopologySpreadConstraint
from sim.model.scenario import KarpenterSettings, Scenario

_PODS = 10
_WEB = selector_of("web")
_SHAPES = {
    "spread": shape_of("web", spreads=(TopologySpreadConstraint(HOSTNAME, 1, _WEB),)),
    "affinity": shape_of("web", pod_terms=(PodAffinityTerm(HOSTNAME, _WEB, namespaces=("default",)),)),
    "anti-affinity": shape_of("web", pod_terms=(PodAffinityTerm(HOSTNAME, _WEB, anti=True, namespaces=("default",)),)),
}
_SETTINGS = (KarpenterSettings(domain_lookup="scan"), KarpenterSettings(domain_lookup="node-first"))


def _measure(size: int) -> Iterator[tuple[Json, Json]]:
    nodes = empty_nodes(size)
    for rule, shape in _SHAPES.items():
        initial = replace(nodes, pods=pending([shape], _PODS))
        for settings in _SETTINGS:
            scenario = Scenario("topology", 0, initial, karpenter=settings, shortcuts=False, shapes=(shape,))
            karpenter = ready_to_solve(scenario)
            seconds = cpu_seconds(partial(provision, karpenter))
            counters = karpenter.counters
            point = {"calls": counters.domain_calls, "examined": counters.domains_examined, "seconds": seconds}
            yield {"variant": settings.domain_lookup, "rule": rule}, point


def _conclude(every: list[Json]) -> Iterator[str]:
    for rule, both in by_rule(every).items():
        work = (f"{examined_a_call(series['points'][-1]):,.0f} with {with_exponent(series)}" for series in both)
        nodes = both[0]["points"][-1]["size"]
        yield f"Hostname {rule}, domains examined a lookup at {nodes:,} nodes: {'; '.join(work)}."
    yield "Karpenter scans up to 1.0 and is node-first from 1.1."


EXPERIMENT = Experiment(
    "topology",
    f"One provisioning pass over {_PODS} pods with one hostname rule, among nodes that all have room and hold no "
    "matching pod. Counts are the solver's own, with shortcuts off. CPU time is karpsim's, not Karpenter's.",
    sizes=(100, 300, 1000, 3000, 10_000),
    largest=100_000,
    measure=_measure,
    conclude=_conclude,
    view=View(
        "How a domain lookup scales",
        "domainLookup",
        "nodes",
        [
            Column("lookups", lambda point: point["calls"]),
            Column("examined", lambda point: point["examined"]),
            Column("examined a lookup", examined_a_call, "{:,.1f}", drawn=True),
            Column("CPU ms", lambda point: point["seconds"] * 1000, "{:,.1f}", drawn=True),
        ],
    ),
)
