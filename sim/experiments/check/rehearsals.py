"""Most harm shows only at the next roll, lost node or peak, so these are rehearsed on both sides of a change."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile

from msgspec.structs import replace

from sim.analysis.cluster_view import owner_of
from sim.experiments.check.edits import SETTINGS
from sim.experiments.check.pair import CheckScenarios, with_actions
from sim.experiments.paired import PairedRuns, SeededRuns
from sim.model.scenario import Scenario
from sim.model.timeline import AnyAction, Drift, Interrupt, NodePick, Trace
from sim.state.cluster import Cluster

DRIFT = "drift"
NODE_LOSS = "node-loss"
REPLAY = "replay"

_ACTIONS: dict[str, Callable[[int, str], AnyAction]] = {
    DRIFT: Drift,
    NODE_LOSS: lambda at_ms, pool: Interrupt(at_ms, "terminated", NodePick(node_pool=pool, count=1)),
}
"""What each rehearsal does, at a time, to a pool."""


def rehearsals_of(pair: CheckScenarios, pools: list[str], at_ms: int) -> dict[str, PairedRuns]:
    """Each starts at `at_ms`, when the change has played out, and runs to a verdict."""

    def runs(scenario: Scenario, name: str) -> SeededRuns:
        rehearsed = with_actions(_until(at_ms, scenario), (_ACTIONS[name](at_ms, pool) for pool in pools))
        return SeededRuns(replace(rehearsed, name=f"{scenario.name}-{name}", duration_ms=None))

    return {name: PairedRuns(runs(pair.base, name), runs(pair.changed, name)) for name in _ACTIONS if pools}


def replay_of(pair: CheckScenarios) -> dict[str, PairedRuns]:
    """Manifests take the change only after their own load and actions, so those are played again with it in place."""
    given = pair.original
    has_inputs = given.timeline or given.traces or given.duration_ms  # Schedules run for as long as the duration.
    if not (pair.at_ms and has_inputs and (pair.applied or pair.deleted or pair.edits)):
        return {}
    sides = (replace(scenario, name=f"{scenario.name}-{REPLAY}") for scenario in (given, pair.configured))
    return {REPLAY: PairedRuns(*map(SeededRuns, sides))}


def _until(end_ms: int, scenario: Scenario) -> Scenario:
    """Without the inputs that its duration would have cut off."""

    def due(actions: Iterable[AnyAction]) -> Iterable[AnyAction]:
        return takewhile(lambda action: action.at_ms <= end_ms, actions)

    traces = (one if one.end_ms <= end_ms else Trace.pack(one.name, due(one.actions())) for one in scenario.traces)
    return replace(scenario, timeline=tuple(due(scenario.timeline)), traces=tuple(traces))


def pools_by_owner(cluster: Cluster) -> dict[str, set[str]]:
    pools: defaultdict[str, set[str]] = defaultdict(set)
    for pod in cluster.pods.values():
        if pod.node and pod.node.claim:
            pools[owner_of(pod)].add(pod.node.pool)
    return dict(pools)


def touched_pools(pair: CheckScenarios, cluster: Cluster) -> list[str]:
    """The pools with nodes that the change bears on. `cluster` is as the change leaves it."""
    in_use = {node.pool for node in cluster.nodes if node.claim}
    by_owner = pools_by_owner(cluster)
    keys = {*pair.applied, *pair.deleted, *(edit.object for edit in pair.edits if edit.object == SETTINGS)}
    # An object with no nodes of its own, such as a setting or a new pool, may bear on any pool.
    return sorted({pool for key in keys for pool in _pools_of(key, cluster, by_owner) & in_use or in_use})


def _pools_of(key: str, cluster: Cluster, by_owner: dict[str, set[str]]) -> set[str]:
    kind, _, name = key.partition("/")
    if kind == "nodepool":
        return {name}
    if kind == "ec2nodeclass":
        return {pool.name for pool in cluster.pools.values() if pool.node_class == name}
    if kind == "pdb" and name in cluster.pdbs:
        return {pod.node.pool for pod in cluster.pdbs[name].pods.values() if pod.node}
    return by_owner.get(key, set())
