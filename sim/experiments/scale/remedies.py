"""Changes to a cluster's NodePools that give Karpenter less to compute."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sim.analysis.phrases import pools_called
from sim.analysis.plan import cluster_as_given
from sim.cloud.provider import Provider
from sim.experiments.node_sizes import cpu_label, cpus_of, types_of_any_size
from sim.model.labels import ARCH, CAPACITY_TYPE
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.scenario import Scenario
from sim.model.selectors import Expression


def remedies_for(scenario: Scenario, run: Json) -> Iterator[tuple[str, Scenario]]:
    """Each remedy that applies, with the scenario that has it. `run` is the summary of the scenario without."""
    provider = cluster_as_given(scenario)
    pools = [pool for pool in provider.cluster.pools.values() if pool.usable]
    if running := run["nodes"]["running"]:
        cpus = 2 ** math.ceil(math.log2(max(1, 2 * run["nodes"]["cpu"] / running)))
        if larger := [changed for pool in pools if (changed := _with_larger_nodes(provider, pool, cpus))]:
            names = pools_called(pool.name for pool in larger)
            yield f"nodes of at least {cpus} CPUs in {names}", _with_pools(scenario, larger)
    if spare := _spare(pools):
        names = pools_called(pool.name for pool in spare)
        yield f"fewer pools (no launches from {names})", _with_pools(scenario, spare)


def _with_larger_nodes(provider: Provider, pool: NodePool, cpus: int) -> NodePool | None:
    """None if the pool's other requirements leave it no such type. Its own bounds on CPUs give way."""
    key = cpu_label(pool)
    if all(cpus_of(one) < cpus for one in types_of_any_size(provider, pool)):
        return None
    kept = (one for one in pool.requirements if one.key != key)
    return replace(pool, requirements=(*kept, Expression(key, "Gt", (str(cpus - 1),))))


def _spare(pools: Sequence[NodePool]) -> list[NodePool]:
    """All but the heaviest of each set of pools that offer pods the same kind of node, switched off."""
    alike: dict[object, list[NodePool]] = {}
    for pool in sorted(pools, key=lambda pool: (-pool.weight, pool.name)):
        kind = (pool.taints, pool.labels, pool.node_requirements[CAPACITY_TYPE], pool.node_requirements[ARCH])
        alike.setdefault(kind, []).append(pool)
    return [replace(pool, ready=False) for same in alike.values() for pool in same[1:]]


def _with_pools(scenario: Scenario, pools: Sequence[NodePool]) -> Scenario:
    by_key = {pool.key: pool for pool in pools}
    objects = tuple(by_key.get(one.key, one) for one in scenario.initial.objects)
    return replace(scenario, initial=replace(scenario.initial, objects=objects))
